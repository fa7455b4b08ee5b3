package shell

import (
	"embed"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
)

//go:embed programs/*.yaml
var tableFiles embed.FS

// programs returns every row by each of its names.
var programs func() map[string]*program

// followers holds the functions that a row may name under follow.
var followers map[string]func(*call)

// Both are assigned here because the functions that the tables name look programs up in turn.
func init() {
	programs = sync.OnceValue(indexPrograms)
	followers = map[string]func(*call){
		"apply_patch": followApplyPatch, "awk": followAwk, "bun": followBun, "chattr": followChattr, "checkout": followCheckout,
		"chmod": followChmod, "clone": followClone, "code_operand": followCodeOperand, "command": followCommand, "container": followContainer, "curl": followCurl,
		"database_client": followDatabaseClient, "dd": followDd, "deno_eval": followDenoEval, "each_operand": followEachOperand,
		"env": followEnv, "exec": followExec, "fd": followFd, "filling": followFilling, "filter": followFilter, "find": followFind,
		"get_content": followGetContent, "git_alias": followGitAlias, "git_apply": followGitApply, "git_config": followGitConfig,
		"git_list": followGitList, "git_rm": followGitRm, "git_show": followGitShow, "git_spelling": followGitSpelling,
		"go_run": followGoRun, "grep": followGrep, "heroku": followHeroku, "httpie": followHTTPie, "invoke_expression": followInvokeExpression,
		"kubectl": followKubectl, "merge_file": followMergeFile, "mise_exec": followMiseExec, "nix_shell": followNixShell,
		"package_binary": followPackageBinary, "package_change": followPackageChange, "parallel": followParallel,
		"patch": followPatch, "rebase": followRebase, "remove_item": followRemoveItem, "rename": followRename,
		"restore": followRestore, "restore_operands": restoreOperands, "rev_parse": followRevParse, "rsync": followRsync,
		"rtk": followRtk, "sed": followSed, "ssh": followSSH, "switch": followSwitch, "tar": followTar, "tee": followTee,
		"tree_rewrite": followTreeRewrite, "unzip": followUnzip, "wget": followWget, "windows_shell": followWindowsShell,
		"worktree_add": followWorktreeAdd, "xargs": followXargs, "yq": followYq, "zip": followZip,
	}
}

func indexPrograms() map[string]*program {
	rows, err := readTables()
	if err != nil {
		panic(err) // The files are part of the binary, and every test reads them.
	}
	index := map[string]*program{}
	for i := range rows {
		rows[i].indexSubcommands()
		for name := range strings.FieldsSeq(rows[i].names) {
			index[name] = &rows[i]
		}
	}
	for subcommand := range index["git"].byName {
		index["git-"+subcommand] = index["hub"]
	}
	return index
}

func readTables() ([]program, error) {
	rows := builtins()
	err := fs.WalkDir(tableFiles, "programs", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() {
			return nil
		}
		var table []program
		data, _ := tableFiles.ReadFile(name) // The walk has just found it.
		if err := yaml.Unmarshal(data, &table); err != nil {
			return fmt.Errorf("reading %s: %w", name, err)
		}
		rows = append(rows, table...)
		return nil
	})
	return rows, err
}

// UnmarshalYAML reads a row. Its keys are the fields of program, in snake case.
func (p *program) UnmarshalYAML(row *yaml.Node) error {
	columns := map[string]any{
		"names": &p.names, "valued": &p.valued, "attached": &p.attached, "pairs": &p.pairs, "long": &p.long, "one_dash": &p.oneDash, "stops": &p.stops,
		"reads": &p.reads, "loads": &p.loads, "writes": &p.writes, "fills": &p.fills, "chdir": &p.chdir, "script": &p.script,
		"lead": &p.lead, "recursive": &p.recursive, "here": &p.here, "code": &p.code, "subcommands": &p.subcommands,
		"rewrites_tree": &p.rewritesTree, "changes": &p.changes, "language": &p.language, "sends_under": &p.sendsUnder,
	}
	for pair := range slices.Chunk(row.Content, 2) {
		var err error
		switch key, value := pair[0].Value, pair[1]; {
		case columns[key] != nil:
			err = value.Decode(columns[key])
		case key == "does":
			p.does, err = oneOf[use](value, useNames)
		case key == "prints":
			p.prints, err = oneOf[printing](value, "other input lines entries tree")
		case key == "runs":
			p.runs, err = oneOf[running](value, "nothing operands detached joined shell code")
		case key == "modes":
			p.modes, err = readModes(value)
		case key == "follow" && followers[value.Value] != nil:
			p.follow = followers[value.Value]
		default:
			err = fmt.Errorf("line %d: %s: %s is not known", value.Line, key, value.Value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// useNames are the values of use, in order.
const useNames = "opaque nothing reads inspects creates appends edits touches removes deletes replaces copies moves links converts packs formats rewrites"

func readModes(node *yaml.Node) (modes []mode, _ error) {
	for pair := range slices.Chunk(node.Content, 2) {
		does, err := oneOf[use](pair[1], useNames)
		if err != nil {
			return nil, err
		}
		modes = append(modes, mode{pair[0].Value, does})
	}
	return modes, nil
}

func oneOf[T ~uint8](node *yaml.Node, names string) (T, error) {
	i := slices.Index(strings.Fields(names), node.Value)
	if i < 0 {
		return 0, fmt.Errorf("line %d: %q is not one of: %s", node.Line, node.Value, names)
	}
	return T(i), nil
}
