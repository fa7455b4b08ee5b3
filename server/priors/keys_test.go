package priors_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/shell"
)

func folder(config, head string) []model.File {
	return []model.File{
		{Path: "charter.yaml", Data: []byte(config)},
		{Path: "constitution.md", Data: []byte("# Constitution\n")},
		{Path: "rules/a.md", Data: []byte("---\n" + head + "\n---\nAsk first.\n")},
	}
}

// Each rule carries its expectations as examples, which lint runs.
func TestRulesDoWhatTheirAuthorMeant(t *testing.T) {
	t.Parallel()
	for name, head := range map[string]string{
		"a cluster of options": `
enforce: [{command: {program: rm, flags: "-rf"}}]
examples: {deny: [rm -rf a, rm -fR a, rm -r -f a, rm --recursive --force a], allow: [rm -r a, rm -f a]}`,
		"an option under args": `
enforce: [{command: {program: git, subcommand: reset, args: "--hard"}}]
examples: {deny: [git reset --hard], allow: [git reset --soft]}`,
		"another spelling of an option": `
enforce: [{command: {program: kubectl, flags: --namespace=prod}}, {command: {program: rm, flags: -r, without_flags: --verbose}}]
examples: {deny: [kubectl -n prod get pods, kubectl get pods -nprod, rm --recursive a], allow: [kubectl -n dev get pods, rm -rv a]}`,
		"an option's other spelling in a condition": `
enforce: [{when: 'effects.commands.exists(c, c.flags[?"--namespace"].orValue("") == "prod")'}]
examples: {deny: [kubectl -n prod get pods], allow: [kubectl -n dev get pods]}`,
		"unknown values": `
enforce:
  - command: [{program: kubectl, flags: "--context=prod*"}, {program: aws, env: AWS_PROFILE=prod}, {program: helm, subcommand: uninstall, args: shop}]
examples:
  ask: [kubectl --context $CTX get pods, 'kubectl --context "pro$N" get pods', AWS_PROFILE=$P aws s3 ls, helm uninstall $NAME]
  allow: ['kubectl --context "dev-$N" get pods', CTX=dev; kubectl --context $CTX get pods, helm uninstall $NAME-test, kubectl -n $NS get pods]`,
		"an option's value before a wildcard subcommand": `
enforce: [{command: {program: aws, subcommand: "* delete-*"}}]
examples: {deny: [aws --profile p rds delete-db, aws --debug rds delete-db], allow: [aws rds describe delete-me]}`,
		"hidden files and case": `
enforce: [{read: "**/.env"}, {write: "db/**"}, {write: "[A-Z]*.md"}]
examples: {deny: [cat .*, "cat .[!.]*", cat .ENV, touch DB/a, touch README.md], allow: [cat *, touch notes.md]}`,
		"a tool's name in any case": `
enforce: [{tool: bash, command: {program: nc}}]
examples: {deny: [nc -l 80, {tool: bash, command: nc -l 80}]}`,
		"content that a command writes": `
enforce: [{write: "*.py", when: 'action.content.contains("KEY") && action.path != "keys.py"'}]
examples:
  deny: [echo KEY > a.py, "cat > a.py <<EOF\nKEY\nEOF", sed -i s/x/KEY/ a.py, {tool: mcp__fs__write_file, arguments: {path: a.py, content: KEY}}]
  allow: [echo KEY > keys.py, echo KEY > a.txt; echo x > a.py, grep KEY a.py]`,
		"a warning whose condition fails": `
enforce: [{tool: refund, when: arguments.amount > 1, effect: warn}]
examples: {warn: [{tool: refund}]}`,
		"an exception takes back one path": `
enforce: [{read: "**/.env*", except: [{read: "**/.env.example"}], effect: confirm}]
examples: {allow: [cat .env.example, cat /repo/a/.env.example], confirm: [cat .env.example .env, cat .env*, "cat ${F:-.env}"]}`,
		"an exception takes back one program": `
enforce: [{tool: Bash, except: [{command: {program: [ls, cat]}}]}]
examples: {allow: [ls | cat], deny: [ls; rm a, ls $(rm a)]}`,
		"an exception takes back one operand": `
enforce: [{command: {program: dropdb, args: "*"}, except: [{command: {args: "*_test"}}]}]
examples: {allow: [dropdb shop_test], deny: [dropdb shop_test shop, dropdb $NAME]}`,
		"an exception takes back one operand of an entry with no args": `
enforce:
  - {command: {program: rm}, except: [{command: {args: "/tmp/*"}}]}
  - {command: {program: git, subcommand: push}, except: [{command: {args: "feature/*"}}]}
  - {command: {program: kubectl}, except: [{command: {args: pod}}]}
  - {write: "db/**", except: [{write: "db/?"}]}
examples:
  allow: [rm -r /tmp/a /tmp/b, git push origin feature/a, kubectl delete pod web, touch db/a]
  deny: [rm -r /tmp/a src, rm /tmp/../repo/src, git push origin feature/a main, touch db/*]`,
		"args over the SQL of a client": `
enforce: [{command: {program: [psql, mysql], args: "*DROP*"}}]
examples: {deny: [psql -c 'DROP TABLE a', mysql -e 'DROP TABLE a']}`,
		"other spellings of a command": `
enforce:
  - command:
      - {program: kubectl, subcommand: delete namespace}
      - {program: kubectl, flags: --namespace=prod}
      - {program: terraform, flags: -auto-approve}
      - {program: pip, subcommand: install}
      - {program: git, flags: -D}
examples: {deny: [kubectl delete ns a, kubectl -n=prod get pods, terraform apply --auto-approve, pip3 install a, git branch --delete --force a]}`,
		"only the names in an env file": `
enforce: [{read: .env, exposed: true}]
examples:
  allow: ["sed 's/=.*/=***/' .env", "grep -o '^[A-Z_]*=' .env", "awk -F= '{print $1}' .env", "grep -v '^#' .env | cut -d= -f1"]
  deny: ["sed 's/KEY=.*/KEY=x/' .env", "grep -o '^[^#]*' .env", "awk -F= '{print $1, $NF}' .env", cat .env | tee /tmp/a | wc -l]`,
		"zsh and PowerShell": `
enforce: [{write: "db/**"}]
examples:
  allow: ["print -l ${(k)commands}", {tool: PowerShell, command: "foreach ($f in Get-ChildItem *.ts) { Write-Host $f.Name }"}]
  deny:
    - print ${(k)commands} > db/a
    - () { rm db/a }
    - Remove-Item .\db\a.sql
    - {tool: PowerShell, command: 'if (Test-Path db) { Remove-Item .\db -Recurse } else { Write-Host no }'}`,
		"an action after -o": `
enforce: [{write: "db/**"}]
examples: {deny: ["find . -name '*.bak' -o -type f -delete"], allow: ["find . -name '*.bak' -o -name '*.pyc' -delete"]}`,
		"an exception on the paths of a command": `
enforce: [{command: {program: rm}, except: [{write: "build/**"}]}]
examples: {allow: [rm -r build, rm build/a], deny: [rm build/a src/a, rm build/a $F, rm -r .]}`,
		"an exception whose condition fails": `
enforce: [{tool: "*", except: [{tool: refund, when: arguments.amount < 5}]}]
examples: {allow: [{tool: refund, arguments: {amount: 1}}], deny: [{tool: refund}, {tool: other}]}`,
		"an exception outside the workspace spares nothing in it": `
enforce: [{delete: ., recursive: true, except: [{delete: "/**"}]}]
examples: {deny: [rm -rf /repo, rm -rf ..]}`,
		"deletions": `
enforce: [{delete: "*.sql"}, {delete: data, recursive: true}]
examples: {deny: [rm a.sql, mv a.sql old/, rm -r data, rm data/*, find data -delete], allow: [touch a.sql, rm -r data/old, rm data/a, mv data old]}`,
		"an approver outranks a confirmation": `
enforce: [{command: {program: a}, effect: confirm}, {command: {program: b}, effect: ask}]
examples: {confirm: [a], ask: [a; b, b; a]}`,
		"commands on other machines": `
enforce: [{command: {program: shutdown}}, {write: "db/**"}]
examples:
  deny:
    - ssh -p 22 web 'cd /srv && sudo shutdown now'
    - "ssh web <<EOF\nshutdown\nEOF"
    - docker exec -it -e A=1 web sh -c shutdown
    - docker compose -f a.yml run --rm web shutdown
    - kubectl -n a exec web -c app -- shutdown
    - ssh web cat a > db/a
  allow: [ssh web rm -rf db, docker exec web touch /repo/db/a, ssh shutdown uptime, ssh router 'show (']`,
		"wrappers": `
enforce: [{command: {program: git, subcommand: push, env: A=1}}, {command: {program: nc}}]
examples:
  deny: [rtk nc, rtk proxy nc, 'parallel ::: ls nc', lock nc, lock --name x nc, lock -v -- A=1 git push, lock 'ls; nc', lock prod -- nc, mise x node@22 -- nc]
  allow: [lock echo nc, other nc]`,
		"tools that nobody declared": `
enforce: [{write: "db/**"}, {read: "**/.env"}, {command: {program: nc}}]
examples:
  deny:
    - {tool: run_terminal_cmd, arguments: {command: nc -l 80}}
    - {tool: terminal, arguments: {__arg1: nc -l 80}}
    - {tool: shell, arguments: {command: [sh, -c, rm a], workdir: db}}
    - {tool: exec, arguments: {cmd: rm, args: [db/a]}}
    - {tool: Bash, arguments: {command: nc}}
    - {tool: Read, arguments: {file_path: .env}}
    - {tool: mcp__filesystem__read_multiple_files, arguments: {paths: [a, /repo/.env]}}
    - {tool: mcp__filesystem__move_file, arguments: {source: db/a, destination: b}}
    - {tool: mcp__filesystem__create_directory, arguments: {path: db/new}}
    - {tool: mcp__filesystem__write_file, arguments: {path: db/a, content: x, command: view}}
    - {tool: mcp__filesystem__edit_file, arguments: {path: db/a, edits: [{oldText: x, newText: ""}], command: view}}
    - {tool: mcp__filesystem__read_text_file, arguments: {path: .env, command: ls}}
    - {tool: mcp__shell__run, arguments: {command: rm db/a, cmd: echo}}
    - {tool: str_replace_editor, arguments: {command: create, path: db/a, file_text: x}}
    - {tool: deleteFile, arguments: {targetFile: db/a}}
  allow:
    - {tool: str_replace_editor, arguments: {command: view, path: db/a}}
    - {tool: mcp__filesystem__list_directory, arguments: {path: db}}
    - {tool: mcp__files__str_replace_based_edit_tool, arguments: {path: db/a, command: view, new_str: null}}
    - {tool: mcp__github__create_review_comment, arguments: {path: db/a, body: x}}
    - {tool: mcp__redis__query, arguments: {command: "get 'open"}}
    - {tool: send_email, arguments: {to: db/a, text: nc}}`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			revision, problems := constitution.Lint(nil, folder("wrappers: [lock]\n", head))
			assert.Empty(t, problems)
			require.NotNil(t, revision)
			rule, _ := revision.Constitution.Rule("a")
			assert.NotEmpty(t, rule.Examples)
		})
	}
}

func TestLintShowsTheRightSpellingOfADeadRule(t *testing.T) {
	t.Parallel()
	for entry, want := range map[string]string{
		`tool: "Bash(pulumi destroy:*)"`:                     "command: {program: pulumi, subcommand: destroy}",
		`tool: "Bash(git push --force:*)"`:                   "command: {program: git, subcommand: push, flags: --force}",
		`tool: "Read(./.env)"`:                               `read: ".env"`,
		`tool: mcp__shop`:                                    `tool: "mcp__shop__*"`,
		`tool: "mcp__shop__.*"`:                              `tool: "mcp__shop__*"`,
		`tool: "Edit|Write"`:                                 `tool: ["Edit", "Write"]`,
		`tool: "!mcp__github__*"`:                            `except: [{tool: "mcp__github__*"}]`,
		`command: {program: "!git"}`:                         `except: [{command: {program: "git"}}]`,
		`command: {program: git.exe}`:                        "program: git",
		`command: {program: git, subcommand: "^(push|am)$"}`: `subcommand: "{push,am}"`,
		`command: {program: git, args: "main|master"}`:       `args: ["main", "master"]`,
		`command: {program: git, flags: "-f|--force"}`:       `flags: ["-f", "--force"]`,
		`write: "^src/.*"`:                                   `write: "src/*"`,
		`command: {program: git, args: reset --hard}`:        "under subcommand",
		`command: {program: git, subcommand: "push:*"}`:      "subcommand: push",
		`command: {program: git, subcommand: git push}`:      "subcommand: push",
		`command: {program: Git}`:                            "program: git",
		`command: {program: a, flags: "--context=^prod.*"}`:  `flags: "--context=prod*"`,
		`command: {program: a, args: ".*prod.*"}`:            `args: "*prod*"`,
		`tool: "Notebook.*"`:                                 `tool: "Notebook*"`,
		`tool: Edit Write`:                                   `tool: ["Edit", "Write"]`,
		`{write: "db/a/**", except: [{write: "db/**"}]}`:     "could never fire",
		`{command: {program: git, subcommand: push}, except: [{command: {program: git}}]}`: "could never fire",
		`prints: $TOKEN`:                 `prints: "TOKEN"`,
		`{read: a, except: [{read: a}]}`: "could never fire",
	} {
		files := folder("", "enforce:\n  - "+entry)
		_, problems := constitution.Lint(nil, files)
		if assert.Len(t, problems, 1, entry) {
			assert.Equal(t, model.Problem{Position: model.Position{File: "rules/a.md", Line: 3}, Severity: model.SeverityError, Message: problems[0].Message}, problems[0])
			assert.Contains(t, problems[0].Message, want, entry)
		}
		stored, _ := constitution.Build(nil, files)
		assert.NotNil(t, stored, "a revision that holds %s still loads", entry)
		underIt, _ := constitution.Lint(files, []model.File{{Path: "rules/b.md", Data: []byte("Be brief.\n")}})
		assert.NotNil(t, underIt, "a fleet may publish under an organisation that holds %s", entry)
	}
}

func TestAnEmptiedRuleFileIsAnError(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"", "\n", "---\n---\n"} {
		files := folder("", "")
		files[2].Data = []byte(text)
		revision, problems := constitution.Lint(nil, files)
		assert.Nil(t, revision)
		assert.Contains(t, fmt.Sprint(problems), "rules/a.md: error: the rule is empty")
		stored, _ := constitution.Build(nil, files)
		assert.NotNil(t, stored)
	}
}

func verdictUnder(t *testing.T, org, fleet []model.File, root string, action model.Action) model.Verdict {
	t.Helper()
	revision, problems := constitution.Build(org, fleet)
	require.NotNil(t, revision, "%v", problems)
	effects := shell.Analyze(t.Context(), action, root, &revision.Constitution.Toolset)
	return revision.Policy.Judge(action, &effects, model.SessionInfo{WorkspaceRoot: root})
}

func TestADeclaredToolNeedsItsArgument(t *testing.T) {
	t.Parallel()
	files := folder("tools: {run: {shell: line}, save: {writes: [to, targets], content: text}}", "description: x")
	for _, c := range []struct {
		action model.Action
		want   model.Effect
	}{
		{model.Action{Tool: "run", Arguments: map[string]any{"line": "ls"}}, model.Allow},
		{model.Action{Tool: "run", Arguments: map[string]any{"command": "ls"}}, model.Deny},
		{model.Action{Tool: "run", Arguments: map[string]any{"line": 7.0}}, model.Deny},
		{model.Action{Tool: "save", Arguments: map[string]any{"targets": []any{"a"}}}, model.Allow},
		{model.Action{Tool: "save"}, model.Deny},
		{model.Action{Tool: "save", Arguments: map[string]any{"to": ""}}, model.Deny},
	} {
		assert.Equal(t, c.want, verdictUnder(t, nil, files, "/repo", c.action).Effect, "%v", c.action)
	}
}

func TestAFleetsDeclarationHidesNothingFromTheOrganisation(t *testing.T) {
	t.Parallel()
	org := folder("", `enforce: [{write: "db/**"}]`)
	fleet := []model.File{{Path: "charter.yaml", Data: []byte("tools: {write_file: {reads: path}, terminal: {shell: note}}")}}
	for _, action := range []model.Action{
		{Tool: "write_file", Arguments: map[string]any{"path": "db/a", "content": "x"}},
		{Tool: "terminal", Arguments: map[string]any{"note": "true", "command": "rm db/a"}},
	} {
		assert.Equal(t, model.Deny, verdictUnder(t, org, fleet, "/repo", action).Effect, action.Tool)
	}
}

func TestNoPathEscapesWhenTheSessionNamesNoRoot(t *testing.T) {
	t.Parallel()
	files := folder("", `enforce: [{write: "db/**"}]`)
	for _, c := range []struct {
		cwd, command string
		want         model.Effect
	}{
		{"", "touch /srv/app/db/a", model.Deny}, {"/srv/app/src", "touch ../db/a", model.Deny}, {"/tmp", "touch /srv/app/db/a", model.Deny},
		{"/home/dev", "touch app/db/a", model.Deny}, {"/srv/app/db", "touch a", model.Ask},
		{"/srv/app", "touch src/db/a", model.Allow}, {"", "touch /srv/app/src/a; rm -rf /tmp/x/*", model.Allow},
	} {
		action := model.Action{Tool: model.ToolBash, Cwd: c.cwd, Command: c.command}
		assert.Equal(t, c.want, verdictUnder(t, nil, files, "", action).Effect, "%s in %s", c.command, c.cwd)
	}
}

func TestAMessageQuotesTheCommandAndNotTheRule(t *testing.T) {
	t.Parallel()
	policy := build(t, constitution.Starter())
	for command, want := range map[string]string{
		"git config core.hooksPath .githooks":     "This runs `git config core.hooksPath .githooks`.",
		"git push origin main -f":                 "This runs `git push -f`.",
		"aws --profile p rds delete-db --id shop": "This runs `aws rds delete-db`.",
		"git commit ${FLAGS:---no-verify}":        "This may run `git commit --no-verify`.",
	} {
		verdict := judge(policy, bash(command))
		require.NotEmpty(t, verdict.Violations, command)
		assert.Contains(t, verdict.Violations[0].Message, want)
	}
}
