# Programs that make, move and delete files.
- {names: rm grm, does: deletes, recursive: -r -R --recursive, long: --recursive --force --verbose --dir}
- {names: rmdir unlink, does: removes}
- {names: shred, does: creates, valued: -n -s --iterations --size, modes: {-u --remove: deletes}}
- {names: trash trash-put, does: removes, recursive: always}
- {names: rimraf del-cli srm, does: deletes, recursive: always, modes: {--dry-run: nothing}}
- names: cp gcp
  does: copies
  recursive: -r -R -a --recursive --archive
  valued: -t --target-directory -S --suffix
  long: --recursive --archive --force --parents
- {names: mv gmv, does: moves, valued: -t --target-directory -S --suffix, long: --force --no-target-directory}
- {names: ln link, does: links, valued: -t --target-directory -S --suffix}
- {names: install, does: copies, valued: -t --target-directory -S --suffix -m -o -g --mode --owner --group, modes: {-d --directory: touches}}
- {names: ditto, does: copies, recursive: always}
- {names: mkdir mkfifo, does: touches, valued: -m --mode}
- {names: touch, does: touches, valued: -d -t -r --date --reference}
- {names: chmod, does: touches, lead: 1, recursive: -R --recursive, script: --reference, follow: chmod}
- {names: chattr, does: touches, recursive: -R, follow: chattr}
- {names: chown chgrp chflags, does: touches, lead: 1, recursive: -R --recursive, script: --reference}
- {names: xattr, does: nothing, recursive: -r, one_dash: true, valued: -d -p, pairs: -w, modes: {-w -d -c: touches}}
- names: gio
  subcommands:
    - {names: trash remove, does: removes, recursive: always}
- {names: setfacl, does: touches, recursive: -R --recursive, valued: -m -x -M -X}
- {names: truncate fallocate, does: creates, valued: -s -r -l --size --reference --length}
- {names: rename prename, does: moves, modes: {-n --no-act: nothing}, follow: rename}
- {names: tee sponge, does: creates, modes: {-a --append: appends}, follow: tee}
- {names: dd, does: nothing, follow: dd}
- {names: ls dir exa eza, does: nothing, prints: entries, valued: -I -w --ignore}
- {names: tree, does: nothing, valued: -L -I -P, writes: -o}
- {names: stat du file getfacl lsattr sync, does: nothing}
- {names: find gfind, does: nothing, one_dash: true, follow: find}
- {names: fd fdfind, does: nothing, valued: -e -t -d -E --extension --type --max-depth --exclude, follow: fd}
- {names: patch, does: edits, valued: -p -F -B -z --strip, reads: -i --input, writes: -o --output -r, chdir: -d --directory, follow: patch}
- {names: apply_patch applypatch, does: nothing, follow: apply_patch}
- {names: vi vim nvim ex ed nano emacs pico, does: edits, valued: -c -u -S --cmd --eval, modes: {-R: reads}}
- {names: dos2unix unix2dos, does: edits, modes: {-n: converts, -i: reads}}
# These open no file that a rule could be about.
- names: >-
    unalias bg fg jobs wait disown hash help history type ulimit umask shopt times caller dirs sleep date seq yes id whoami
    groups hostname uname uptime ps pgrep top free df lsof nproc printenv tty clear expr bc cal whereis man getent locale tput kill
    pkill killall
  does: nothing
