# Git, package managers, and the tools of containers and clouds. A registry is known by one name, though its files may come from others.
- names: git
  valued: >-
    -b -c -C -j -m -o -X --branch --config --config-env --deepen --depth --exec --filter --git-dir --jobs --name --namespace --origin --push-option
    --receive-pack --reference --remote --repo --shallow-exclude --shallow-since --strategy --template --upload-pack --work-tree
  proxied: true
  follow: git
- names: gh
  valued: -b -c -d -f -F -H -m -n -q -R -S -t --body --comment --description --field --header --homepage --jq --notes --raw-field --repo --search --title
  not_under: alias completion config help version
  default: github.com
  instead: --hostname gh_host
  proxied: true
  follow: gh
- names: docker podman nerdctl
  valued: -f -l -p -t -u --build-arg --config --file --label --log-level --password --platform --tag --tlscacert --tlscert --tlskey --username
  not_under: context help version
  also: -H --host docker_host
  hidden: --context docker_context
  follow: docker
- names: npm pnpm yarn bun
  valued: -C -w --prefix --workspace --filter --cwd --dir --tag
  under: >-
    - install i in add ci clean-install update up upgrade dlx create publish unpublish deprecate view info show search audit outdated
    login adduser whoami ping fetch global/add
  offline: --offline
  operands: packages
  default: registry.npmjs.org
  instead: --registry npm_config_registry yarn_registry yarn_npm_registry_server bun_config_registry
  also: --proxy --https-proxy npm_config_proxy npm_config_https_proxy
  hidden: --userconfig npm_config_userconfig
  proxied: true
- {names: npx bunx pnpx, valued: -c -p -w --call --package, after: 1, offline: --no --no-install --offline, default: registry.npmjs.org, instead: --registry npm_config_registry, proxied: true, follow: npx}
- names: pip pipx pipenv poetry pdm uv
  valued: -p -t -d --python --target --dest --prefix --root --group --extra --directory --project --trusted-host
  under: install download wheel index add lock sync update upgrade inject publish pip/install pip/sync pip/compile pip/download tool/install
  offline: --offline
  operands: packages
  default: pypi.org
  instead: -i --index-url --default-index --publish-url pip_index_url uv_index_url uv_default_index
  no_default: --no-index
  also: --extra-index-url --proxy pip_extra_index_url pip_proxy uv_extra_index_url
  maybe: -c -e -f -r --constraint --editable --find-links --index --requirement pip_find_links uv_index
  hidden: pip_config_file
  proxied: true
- {names: uvx, valued: -p --python, after: 1, offline: --offline, default: pypi.org, instead: -i --index-url --default-index uv_index_url uv_default_index, also: --extra-index-url, maybe: --from --with --index, proxied: true}
- {names: twine, under: upload, default: upload.pypi.org, instead: --repository-url twine_repository_url, hidden: -r --repository, proxied: true}
- {names: conda mamba micromamba, valued: -n -p --name --prefix, under: install create update search env/create env/update, offline: --offline, operands: some_urls, default: conda.anaconda.org, maybe: -c --channel, proxied: true}
- {names: go, one_dash: true, valued: -C -tags -ldflags, under: get install run mod/download mod/tidy mod/vendor, default: proxy.golang.org, proxied: true, follow: go}
- {names: cargo, under: install add fetch update publish search yank vendor, offline: --offline --frozen, default: crates.io, instead: --git --index, hidden: --registry, no_default: --registry, proxied: true}
- {names: gem, under: install update fetch push search yank, offline: --local, default: rubygems.org, instead: --host, also: -s --source -p --http-proxy, no_default: --clear-sources, proxied: true}
- {names: bundle bundler, under: "- install update add outdated", offline: --local, default: rubygems.org, also: --source --git, proxied: true}
- {names: composer, under: install require update create-project outdated, default: packagist.org, maybe: --repository, proxied: true}
- {names: dotnet, under: restore add/package tool/install nuget/push, default: api.nuget.org, maybe: -s --source --add-source, proxied: true}
- {names: brew, under: install reinstall upgrade update fetch tap, operands: some_urls, default: ghcr.io, proxied: true}
# These take their hosts from files of settings.
- {names: apt apt-get dnf yum apk zypper, under: install reinstall add update upgrade dist-upgrade full-upgrade download source, operands: some_urls, default: "?"}
- {names: docker-compose podman-compose, valued: -f -p --file --project-name, under: pull push, default: "?"}
- {names: kubectl oc, valued: -n --namespace, not_under: completion config help kustomize, default: "?", instead: -s --server, maybe: -f -k --filename --kustomize}
- {names: helm, not_under: completion create env help lint package template version, operands: some_urls, default: "?", also: --repo --kube-apiserver}
- {names: aws, not_under: configure help, default: "?", instead: --endpoint-url aws_endpoint_url, proxied: true}
- {names: gcloud gsutil bq az rclone, not_under: config help version, default: "?"}
- {names: terraform tofu, one_dash: true, under: init plan apply destroy import refresh, default: "?"}
