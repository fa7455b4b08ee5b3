# Programs that run a command on another machine or in a container. Most of their options are left unknown, so that
# no word is hidden from a rule; the function that follows each has a grammar of its own.
- {names: ssh, lead: 1, stops: true, valued: -b -c -e -l -m -o -p -w -B -D -E -I -J -L -O -Q -R -S -W, loads: -i -F, follow: ssh}
- names: docker podman nerdctl docker-compose podman-compose
  valued: -H --host --context
  follow: container
  subcommands:
    - {names: cp, does: copies, recursive: always, follow: rsync}
- {names: kubectl oc, valued: -n -l -o --namespace --context --selector --output, loads: --kubeconfig, follow: kubectl}
- {names: heroku, language: sql, sends_under: "pg:psql psql", follow: heroku}
