# Archivers, and programs that copy files to or from other machines.
- names: tar gtar bsdtar jar
  does: nothing
  valued: -f -C -I -b --file --directory --exclude --strip-components --transform --owner --group
  reads: -T -X --files-from --exclude-from
  follow: tar
- {names: zip, does: packs, recursive: -r, valued: -x -i -P, follow: zip}
- {names: zipfile tarfile, does: reads, recursive: always, one_dash: true, pairs: -e --extract, writes: -c --create, fills: -e --extract}
- {names: unzip, does: nothing, valued: -d -x -P, follow: unzip}
- names: 7z 7za 7zz
  does: nothing
  attached: -o -p -t -m -x
  subcommands:
    - {names: a u d, does: packs, recursive: always, attached: -p -t -m -x}
    - {names: x e, does: nothing, attached: -o -p -t -x, follow: unzip}
- names: unrar
  subcommands:
    - {names: x e, does: formats, lead: 1, here: true}
- {names: aria2c, does: rewrites, writes: -o --out, chdir: -d --dir}
- {names: http https xh, does: nothing, valued: -a --auth, writes: -o --output, follow: httpie}
- names: gzip gunzip bzip2 bunzip2 xz unxz pigz compress uncompress
  does: replaces
  recursive: -r --recursive
  valued: -S -T
  modes: {-c -l -t --stdout --to-stdout --list --test: reads, -k --keep: touches}
- {names: zstd unzstd, does: touches, writes: -o, modes: {-c -l -t -o --stdout: reads}}
- {names: cpio, does: nothing, modes: {-t: nothing, -i --extract: rewrites, -p: formats}}
- names: rsync
  does: copies
  recursive: -r -a --recursive --archive
  valued: -e -f --rsh --exclude --include --filter --chmod --link-dest
  reads: --files-from --exclude-from --include-from
  modes: {-n --dry-run --list-only: nothing}
  follow: rsync
- {names: scp, does: copies, recursive: -r, valued: -P -o -J -l -c, loads: -i -F, follow: rsync}
- names: aws
  subcommands:
    - names: s3
      subcommands:
        - names: cp sync
          does: copies
          recursive: always
          valued: --exclude --include --profile --region --endpoint-url --acl --content-type --cache-control --storage-class --config
          modes: {--dryrun --dry-run: nothing}
          follow: rsync
        - names: mv
          does: moves
          recursive: always
          valued: --exclude --include --profile --region --endpoint-url --acl --content-type --cache-control --storage-class --config
          modes: {--dryrun --dry-run: nothing}
          follow: rsync
- names: gcloud
  subcommands:
    - names: storage
      subcommands:
        - names: cp rsync
          does: copies
          recursive: always
          valued: --exclude --include --profile --region --endpoint-url --acl --content-type --cache-control --storage-class --config
          modes: {--dryrun --dry-run: nothing}
          follow: rsync
        - names: mv
          does: moves
          recursive: always
          valued: --exclude --include --profile --region --endpoint-url --acl --content-type --cache-control --storage-class --config
          modes: {--dryrun --dry-run: nothing}
          follow: rsync
- names: gsutil rclone
  subcommands:
    - names: cp rsync copy copyto sync
      does: copies
      recursive: always
      valued: --exclude --include --profile --region --endpoint-url --acl --content-type --cache-control --storage-class --config
      modes: {--dryrun --dry-run: nothing}
      follow: rsync
    - names: mv move moveto
      does: moves
      recursive: always
      valued: --exclude --include --profile --region --endpoint-url --acl --content-type --cache-control --storage-class --config
      modes: {--dryrun --dry-run: nothing}
      follow: rsync
- names: curl
  does: nothing
  valued: -d -F -H --data --data-binary --data-urlencode --json --form --header -o -X -u -A -e -b -m -w -x -r -C --output --output-dir --request --user --user-agent --cookie --max-time --write-out --proxy --retry --connect-timeout --data-raw --url --data-ascii --url-query --variable
  reads: -T --upload-file
  loads: -K -E --config --cert --key --cacert --netrc-file
  writes: -D -c --dump-header --cookie-jar --trace
  follow: curl
- names: wget
  does: nothing
  valued: -P -U -T -t -e -l -A --directory-prefix --header --user-agent --post-data
  reads: -i --input-file --post-file --body-file
  writes: -O -o -a --output-document --output-file
  follow: wget
