# Programs that fetch, copy or connect. The columns are those of clientRow.
- names: curl
  valued: >-
    -A -b -c -C -D -e -E -H -m -o -P -Q -r -t -u -U -w -X -y -Y -z --url --resolve --connect-to --abstract-unix-socket --alt-svc --aws-sigv4
    --cacert --capath --cert --cert-type --ciphers --connect-timeout --continue-at --cookie --cookie-jar --create-file-mode --crlfile --curves
    --dump-header --etag-compare --etag-save --expect100-timeout --ftp-method --ftp-port --happy-eyeballs-timeout-ms --header --hostpubmd5
    --hostpubsha256 --hsts --interface --keepalive-time --key --key-type --limit-rate --local-port --login-options --mail-auth --mail-from
    --mail-rcpt --max-filesize --max-redirs --max-time --netrc-file --noproxy --oauth2-bearer --output --output-dir --parallel-max --pass
    --pinnedpubkey --proto --proto-default --proto-redir --proxy-cacert --proxy-cert --proxy-header --proxy-key --proxy-user --pubkey --quote
    --range --rate --referer --request --request-target --retry --retry-delay --retry-max-time --speed-limit --speed-time --stderr --time-cond
    --tls-max --tls13-ciphers --trace --trace-ascii --unix-socket --url-query --user --user-agent --variable --write-out --expand-header
  offline: -h -V -M --manual
  operands: urls
  also: -x --proxy --preproxy --proxy1.0 --socks4 --socks4a --socks5 --socks5-hostname --doh-url --dns-servers
  hidden: -K --config --expand-url
  sends: -d -F --data --data-ascii --data-binary --data-raw --data-urlencode --form --form-string --json
  sends_file: -T --upload-file --expand-data --expand-json
  proxied: true
  follow: curl
- names: wget wget2
  valued: >-
    -a -A -B -D -e -I -l -o -O -P -Q -R -t -T -U -w -X --accept --accept-regex --append-output --base --bind-address --ca-certificate --certificate
    --connect-timeout --cut-dirs --directory-prefix --dns-timeout --domains --exclude-directories --exclude-domains --execute --header
    --http-password --http-user --include-directories --level --limit-rate --load-cookies --max-redirect --method --output-document
    --output-file --password --private-key --progress --quota --read-timeout --referer --reject --reject-regex --save-cookies --timeout
    --tries --user --user-agent --wait --waitretry -n
  operands: urls
  hidden: -i --input-file --config wgetrc
  sends: --post-data --body-data
  sends_file: --post-file --body-file
  proxied: true
  follow: wget
- names: http https xh xhs
  valued: >-
    -a -A -o -p -P -s --auth --auth-type --boundary --cert --cert-key --ciphers --default-scheme --format-options --max-redirects --output
    --pretty --print --proxy --response-charset --response-mime --session --session-read-only --ssl --style --timeout --verify
  offline: --offline
  sends: --raw
  proxied: true
  follow: httpie
- names: aria2c
  valued: -d -j -k -o -s -x --dir --header --out --referer --user-agent
  operands: urls
  also: --all-proxy --http-proxy --https-proxy
  hidden: -i --input-file --conf-path
  proxied: true
- {names: lynx w3m links elinks, one_dash: true, valued: -width -cols -T -useragent, operands: some_urls, proxied: true}
- {names: open xdg-open start, operands: some_urls}
- names: iwr irm Invoke-WebRequest Invoke-RestMethod
  one_dash: true
  valued: -ContentType -Credential -ErrorAction -Headers -MaximumRedirection -Method -OutFile -TimeoutSec -UserAgent
  operands: urls
  also: -Uri -Proxy
  sends: -Body -Form
  sends_file: -InFile
- names: grpcurl
  one_dash: true
  valued: -H -authority -cacert -cert -connect-timeout -format -import-path -key -max-time -proto -protoset -rpc-header -servername
  offline: -unix
  operands: host
  sends: -d
- {names: ssh autossh, valued: -b -B -c -D -e -E -i -I -J -l -L -m -o -O -p -P -R -S -w -W, after: 2, offline: -G -V -Q, operands: host, hidden: -F, sends: input, follow: ssh}
- {names: mosh ssh-copy-id, valued: -i -o -p --ssh --port, operands: host, hidden: -F, follow: ssh}
- {names: ssh-keyscan, valued: -p -t -T, operands: names, hidden: -f}
- {names: scp, valued: -c -D -i -J -l -o -P -X, operands: copies, hidden: -F -S, sends: operands, follow: ssh}
- {names: sftp, valued: -B -c -D -i -J -l -o -P -R -s -X, operands: host, hidden: -F -S, sends: input, sends_file: -b, follow: ssh}
- names: rsync
  valued: >-
    -B -e -f -M -T --backup-dir --bwlimit --chmod --chown --compare-dest --exclude --exclude-from --files-from --filter --include --include-from
    --link-dest --log-file --max-size --min-size --out-format --password-file --port --rsh --rsync-path --suffix --temp-dir --timeout
  operands: copies
  sends: operands
  follow: rsync
- {names: nc ncat netcat, valued: -c -e -G -i -I -m -M -o -O -p -P -q -s -T -V -w -W -X --exec --sh-exec --proxy-type --proxy-auth --wait, also: -x --proxy, sends: input, follow: netcat}
- {names: socat, one_dash: true, valued: -b -t -T -L -W -lf -lp, sends: operands, follow: socat}
- {names: telnet, valued: -b -e -l -n, operands: host, sends: input}
- {names: ftp lftp tftp, valued: -P -u -e, operands: host, hidden: -c -f, sends: input}
- {names: openssl, one_dash: true, under: s_client s_time ocsp, also: -connect -host -proxy -url, valued: -servername -CAfile -CApath -cert -key -starttls -alpn -cipher -port -verify -name -issuer, sends: input, follow: openssl}
- {names: dig drill kdig delv, valued: -b -c -k -p -t -y, operands: names, also: -q -x, hidden: -f}
- {names: nslookup, one_dash: true, operands: names}
- {names: host, valued: -c -m -N -p -R -t -W, operands: names}
- {names: whois, valued: -p, operands: names, also: -h --host}
- {names: ping ping6, valued: -c -i -I -l -m -M -p -Q -s -S -t -w -W, operands: names}
- {names: traceroute traceroute6 tracepath mtr, valued: -c -f -i -m -p -q -s -w -z, operands: host}
