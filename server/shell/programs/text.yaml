# Programs that read, search and edit text.
- {names: cat, does: reads, prints: input}
- {names: head tail, does: reads, prints: lines, valued: -n -c --lines --bytes}
- {names: sort, does: reads, prints: lines, valued: -k -t -S -T --key, writes: -o --output}
- {names: shuf, does: reads, prints: lines, valued: -n -i, writes: -o --output}
- {names: uniq, does: converts, prints: lines, valued: -f -s -w}
- {names: tac less more bat batcat pv, does: reads, prints: lines}
- {names: cut, does: reads, valued: -d -f -c -b --delimiter --fields, follow: filter}
- {names: tr, does: nothing, follow: filter}
- names: nl wc rev paste join comm cmp column fold fmt expand unexpand pr od hexdump strings zcat bzcat xzcat zless md5sum md5 sha1sum sha256sum sha512sum shasum b2sum cksum base32 envsubst
  does: reads
- {names: base64, does: reads, valued: -w --wrap, writes: -o --output}
- {names: xxd, does: converts, valued: -c -g -l -s}
- {names: iconv, does: reads, valued: -f -t, writes: -o --output}
- {names: diff colordiff sdiff diff3, does: reads, recursive: -r --recursive, valued: -x -I -U --exclude --label}
- {names: split csplit, does: converts, valued: -l -b -n -a -C}
- names: grep egrep fgrep ggrep zgrep
  does: reads
  lead: 1
  recursive: -r -R --recursive --dereference-recursive
  valued: -A -B -C -m --after-context --before-context --context --max-count -d --include --exclude --exclude-dir
  reads: -f --file
  script: -e -f --regexp --file
  follow: grep
- names: rg ag ack
  does: reads
  lead: 1
  recursive: always
  valued: -A -B -C -m --after-context --before-context --context --max-count -g -t -T -r -j -M --glob --iglob --type --type-not --replace --max-depth --sort --color
  reads: -f --file
  script: -e -f --regexp --file
  follow: grep
- names: sed gsed
  does: reads
  lead: 1
  attached: -i -I
  long: --in-place
  reads: -f --file
  script: -e -f --expression --file
  modes: {-i -I --in-place: edits}
  follow: sed
- {names: sd, does: edits, lead: 2, valued: -f -n, modes: {-p --preview: reads}}
- {names: awk gawk mawk nawk, does: reads, lead: 1, valued: -F -v -i --include, reads: -f, script: -f -e, follow: awk}
- {names: jq gojq, does: reads, lead: 1, valued: --indent, pairs: --arg --argjson --slurpfile --rawfile, script: -f --from-file}
- names: yq
  does: reads
  lead: 1
  valued: -o -p -I
  pairs: --arg
  modes: {-i --inplace --in-place: edits}
  follow: yq
  subcommands:
    - {names: e eval ea eval-all, does: reads, lead: 1, valued: -o -p -I, pairs: --arg, modes: {-i --inplace --in-place: edits}, follow: yq}
- names: dasel
  subcommands:
    - {names: put delete, does: nothing, writes: -f --file}
- {names: replace-in-file, does: formats, lead: 2}
- {names: json.tool, does: converts, valued: --indent}
- {names: pandoc, does: reads, valued: -f -t -M -V --from --to, writes: -o --output}
- {names: xmllint, does: reads, valued: --xpath --schema, writes: -o --output}
- {names: convert magick pdftotext, does: converts, one_dash: true, valued: -resize -quality -density}
- {names: openssl, one_dash: true, reads: -in, loads: -key -inkey -signkey -CAkey -CA, writes: -out -keyout}
- {names: gpg age, does: inspects, valued: -r -u --recipient, writes: -o --output}
