# Interpreters of other languages.
- {names: python pypy py, runs: code, stops: true, valued: -m -W -X, code: -c}
- names: node nodejs tsx ts-node
  runs: code
  valued: -r --require --import --loader --test-name-pattern --test-reporter --run
  code: -e -p --eval --print
- {names: perl, runs: code, attached: -i -I -M -m -F -x -C, code: -e -E, modes: {-i: edits}}
- {names: ruby, runs: code, valued: -r -I, attached: -i -F, code: -e, modes: {-i: edits}}
- {names: php, runs: code, valued: -d, code: -r}
- {names: Rscript lua julia, runs: code, code: -e}
- names: deno
  subcommands:
    - {names: fmt, does: formats, here: true, modes: {--check: reads}}
    - {names: run, follow: code_operand}
    - {names: eval, follow: deno_eval}
