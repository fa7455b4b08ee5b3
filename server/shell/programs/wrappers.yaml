# Shells, and programs that run another.
- {names: sh bash zsh dash ksh ash fish, runs: shell, valued: -o -O --rcfile --init-file}
- {names: env, runs: operands, valued: -u --unset -S --split-string, chdir: -C --chdir, follow: env}
- {names: sudo doas, runs: operands, valued: -u -g -h -p -C -r -t -T -U --user --group --host --prompt --role --type, chdir: -D --chdir, follow: env}
- {names: cross-env, runs: operands, follow: env}
- {names: command, runs: operands, follow: command}
- {names: exec, runs: operands, valued: -a, follow: exec}
- {names: builtin nohup busybox chronic unbuffer caffeinate noglob proxychains torsocks fakeroot shx corepack pkexec arch, runs: operands}
- {names: rtk, runs: operands, follow: rtk}
- {names: gosu su-exec, runs: operands, lead: 1}
- {names: concurrently hyperfine, valued: -n -c -p -w -r --names --prefix --warmup --runs, follow: each_operand}
- {names: time, runs: operands, valued: -f --format, writes: -o --output}
- {names: timeout gtimeout, runs: operands, lead: 1, valued: -s --signal -k --kill-after}
- {names: nice ionice, runs: operands, valued: -n -c --adjustment --class --classdata}
- {names: stdbuf, runs: operands, valued: -i -o -e}
- {names: taskset chrt, runs: operands, lead: 1}
- {names: flock, runs: operands, lead: 1, valued: -w -E --timeout, code: -c --command}
- {names: su runuser, runs: operands, lead: 1, valued: -s -g --shell, code: -c --command}
- {names: script, runs: operands, lead: 1, code: -c --command}
- {names: nix-shell, runs: operands, lead: 256, code: --run --command}
- {names: strace ltrace, runs: operands, valued: -e -p -s -u -E -P, writes: -o}
- {names: ssh-agent sshpass retry, runs: operands, valued: -a -d -f -p -t}
- names: nix
  subcommands:
    - {names: develop shell, follow: nix_shell}
- names: tmux
  subcommands:
    - {names: new new-session new-window split-window, runs: joined, valued: -s -n -t -x -y -e, chdir: -c}
- {names: valgrind, runs: operands}
- {names: xvfb-run, runs: operands, valued: -n -s -f -e -p --server-args}
- names: dotenv dotenvx env-cmd
  runs: operands
  valued: -v -c
  loads: -e -f
  subcommands:
    - {names: run, runs: operands, loads: -f --env-file}
- {names: setsid, runs: detached}
- {names: watch, runs: joined, valued: -n --interval}
- {names: npx bunx pnpx, runs: operands, valued: -p --package -w --workspace, code: -c --call}
- {names: uvx, runs: operands, valued: --from --with -p --python}
- names: direnv aws-vault chamber
  subcommands:
    - {names: exec, runs: operands, lead: 1}
- names: rbenv pyenv asdf fnm
  subcommands:
    - {names: exec, runs: operands}
- names: mise
  subcommands:
    - {names: exec x, runs: operands, code: -c --command, follow: mise_exec}
- names: volta railway
  subcommands:
    - {names: run, runs: operands, valued: -e -s --node --environment --service}
- names: xargs
  runs: operands
  valued: -I -J -n -P -L -s -d -E --max-args --max-procs --delimiter --max-chars
  attached: -i -e -l
  reads: -a --arg-file
  follow: xargs
- {names: parallel, runs: operands, valued: -j -n -N -I --jobs, follow: parallel}
