# Git. Each subcommand is also known as git-NAME.
- names: git
  valued: -c --git-dir --namespace --config-env
  chdir: -C --work-tree
  follow: git_alias
  subcommands:
    - names: commit
      does: nothing
      valued: -m -c -C --message --author --date --reuse-message --reedit-message --fixup --squash --cleanup --trailer --pathspec-from-file
      attached: -u -S
      long: --no-verify --no-verbose --verify --verbose --amend --all --allow-empty --allow-empty-message --no-edit --edit --signoff --dry-run --no-gpg-sign --quiet
      reads: -F --file -t --template
    - names: push
      does: nothing
      lead: 1
      valued: -o --push-option --repo --receive-pack --exec
      long: --force --force-with-lease --force-if-includes --follow-tags --no-verify --verify --verbose --mirror --delete --dry-run --all --tags --prune --set-upstream --atomic --quiet --porcelain
    - {names: add stage, does: nothing, long: --force --all --update --patch --dry-run}
    - names: status fetch remote rev-list describe reflog ls-remote ls-tree merge-base name-rev show-ref symbolic-ref for-each-ref update-ref update-index gc prune fsck count-objects check-ignore version help shortlog cherry write-tree hash-object
      does: nothing
    - {names: branch, does: nothing, valued: -u --set-upstream-to --sort --format, long: --force --delete --move --copy --list --all --remotes}
    - names: tag notes commit-tree
      does: nothing
      valued: -m -u --message --sort --format
      long: --force --delete --annotate --sign --list
      reads: -F --file
    - names: log diff show whatchanged range-diff diff-tree cat-file
      does: nothing
      valued: -n -S -G -L -O --grep --author --committer --since --until --after --before --max-count --skip
      attached: -U -M -C -B
      writes: --output
      follow: git_show
    - {names: blame annotate, does: reads, valued: -L}
    - {names: grep, does: nothing, lead: 1, valued: -A -B -C -m, script: -e -f, follow: git_list}
    - {names: ls-files, does: nothing, valued: -x --exclude, follow: git_list}
    - {names: rev-parse, does: nothing, follow: rev_parse}
    - {names: config, does: nothing, valued: -f --file --type --default, follow: git_config}
    - names: checkout
      does: nothing
      valued: -b -B --orphan --pathspec-from-file
      long: --force --detach --track --ours --theirs --patch
      follow: checkout
    - {names: switch, does: nothing, valued: -c -C --create --force-create --orphan, long: --force --discard-changes --detach, follow: switch}
    - {names: restore, does: nothing, valued: -s --source, long: --staged --worktree --ours --theirs --patch, follow: restore}
    - {names: reset, does: nothing, long: --hard --soft --mixed --merge --keep, rewrites_tree: --hard --merge --keep, follow: tree_rewrite}
    - names: merge
      does: nothing
      valued: -s -X --strategy --strategy-option -m --message
      attached: -S
      long: --no-verify --no-verify-signatures --no-ff --ff-only --no-edit --no-commit --squash --abort --continue
      reads: -F --file
      rewrites_tree: always
      follow: tree_rewrite
    - names: pull rebase
      does: nothing
      valued: -s -X --strategy --strategy-option --onto --depth
      attached: -S
      long: --no-verify --force --force-rebase --interactive --autostash --autosquash --abort --continue --skip --rebase
      code: -x --exec
      follow: rebase
    - names: cherry-pick revert
      does: nothing
      valued: -X -m --mainline --strategy
      long: --no-commit --no-edit --abort --continue
      rewrites_tree: always
      follow: tree_rewrite
    - {names: bisect filter-branch filter-repo sparse-checkout read-tree mergetool, does: nothing, rewrites_tree: always, follow: tree_rewrite}
    - {names: checkout-index, does: nothing, follow: restore_operands}
    - {names: merge-file, does: reads, valued: -L, follow: merge_file}
    - {names: am, does: nothing, long: --no-verify --abort --continue --skip, rewrites_tree: always, follow: tree_rewrite}
    - {names: apply, does: nothing, valued: -p -C --exclude --include --directory, follow: git_apply}
    - names: stash
      does: nothing
      valued: -m --message
      follow: restore_operands
      subcommands:
        - {names: list show drop clear create store, does: nothing}
        - {names: push, does: nothing, valued: -m --message, follow: restore_operands}
        - {names: pop apply branch save, does: nothing, rewrites_tree: always, follow: tree_rewrite}
    - {names: clean, does: formats, here: true, valued: -e --exclude, long: --force --dry-run, modes: {-n --dry-run: nothing}}
    - {names: rm, does: removes, recursive: -r, long: --cached --force --dry-run, modes: {-n --dry-run --cached: nothing}, follow: git_rm}
    - {names: mv, does: moves, modes: {-n --dry-run: nothing}}
    - {names: clone, does: nothing, valued: -b -o -c -j -u --branch --origin --config --depth --filter --reference --template --jobs, follow: clone}
    - {names: init, does: touches, valued: -b --initial-branch --template}
    - {names: archive, does: nothing, valued: --format --prefix --remote, writes: -o --output}
    - {names: format-patch, does: nothing, fills: -o --output-directory}
    - names: worktree
      does: nothing
      subcommands:
        - {names: add, does: nothing, valued: -b -B --reason, follow: worktree_add}
        - {names: remove, does: removes, recursive: always, long: --force}
        - {names: move, does: moves}
    - names: submodule
      does: nothing
      subcommands:
        - {names: update deinit, does: formats, here: true, valued: --depth -j --jobs}
        - {names: add, does: nothing, valued: -b --branch --name --depth, follow: clone}
        - {names: foreach, runs: joined}
- {names: hub, does: nothing, stops: true, follow: git_spelling}
