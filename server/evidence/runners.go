package evidence

import (
	"path"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

const (
	langGo     = "go"
	langPython = "python"
	langJS     = "javascript"
	langRust   = "rust"
	langJVM    = "jvm"
)

// Runner names are stored in facts. Most also name an output format.
const (
	runGo       = "go"
	runPytest   = "pytest"
	runUnittest = "unittest"
	runSympy    = "sympy"
	runJest     = "jest"
	runVitest   = "vitest"
	runMocha    = "mocha"
	runNode     = "node"
	runCargo    = "cargo"
	runMaven    = "maven"
	runGradle   = "gradle"
	runJUnit    = "junit"
	// runPackage is a package.json script, runTask a make target or the like, and runScript a
	// script named like a test. Only their output tells which runner they start, if any.
	runPackage = "package-script"
	runTask    = "task"
	runScript  = "script"
)

// runner is what the gate knows of one test runner's command line.
type runner struct {
	language string
	// valued options take the next word; filters leave tests out; idle ones run no test; chdir ones set the folder.
	valued, filters, idle, chdir func(string) bool
}

var noOptions = wordSet("")

const (
	jsValued  = `-t --testNamePattern --testPathPattern --testPathPatterns --testPathIgnorePatterns -c --config --reporter --reporters --maxWorkers --outputFile --testTimeout --shard --project --selectProjects --env --environment --pool --exclude --coverageDirectory --coverageReporters --changedSince -g --grep -f --fgrep -R --require --timeout --root --rootDir --dir`
	jsFilters = `-t --testNamePattern --testPathPattern --testPathPatterns --testPathIgnorePatterns -o --onlyChanged --onlyFailures --changedSince --changed --lastCommit --findRelatedTests --shard --project --selectProjects --exclude -g --grep -f --fgrep`
	jsIdle    = `--listTests --showConfig --clearCache --init --dry-run`
)

var runners = map[string]runner{
	runGo: {
		langGo,
		wordSet(`-C -run -skip -bench -benchtime -count -cpu -timeout -tags -p -parallel -coverprofile -covermode -coverpkg -cpuprofile -memprofile -o -ldflags -gcflags -mod -vet -exec -list -fuzz -fuzztime -shuffle -f -format -junitfile -jsonfile`),
		wordSet(`-run -skip -test.run -test.skip`), wordSet(`-c -list -n -exec`), wordSet(`-C`),
	},
	runPytest: {
		langPython,
		wordSet(`-k -m -p -c -o -W -n -r --tb --maxfail --deselect --ignore --ignore-glob --rootdir --junitxml --junit-xml --cov --cov-report --cov-config --cov-fail-under --durations --timeout --color --capture --log-level --log-cli-level --basetemp --import-mode --dist --numprocesses --ds --reruns`),
		wordSet(`-k -m --deselect --ignore --ignore-glob --lf --last-failed --sw --stepwise --testmon`),
		wordSet(`--collect-only --collectonly --co --fixtures --markers --setup-only --setup-plan -V`), noOptions,
	},
	runUnittest: {
		langPython,
		wordSet(`-k -s --start-directory -p --pattern -t --top-level-directory --settings --parallel --verbosity --tag --exclude-tag --testrunner --pythonpath --durations`),
		wordSet(`-k --tag --exclude-tag`), noOptions, noOptions,
	},
	runScript: {"", noOptions, noOptions, noOptions, noOptions},
	runJest:   {langJS, wordSet(jsValued), wordSet(jsFilters), wordSet(jsIdle), wordSet(`--rootDir`)},
	runVitest: {langJS, wordSet(jsValued), wordSet(jsFilters), wordSet(jsIdle), wordSet(`--root --dir`)},
	runMocha:  {langJS, wordSet(jsValued + ` -r`), wordSet(jsFilters), wordSet(jsIdle), noOptions},
	runNode: {
		langJS, wordSet(`--test-name-pattern --test-skip-pattern --test-reporter --test-reporter-destination --test-concurrency --test-shard --import --require -r --loader`),
		wordSet(`--test-name-pattern --test-skip-pattern --test-only --test-shard`), noOptions, noOptions,
	},
	runPackage: {
		langJS, wordSet(jsValued + ` --prefix -C --cwd -w --workspace --filter -F --test-name-pattern`),
		wordSet(jsFilters + ` -w --workspace --filter -F --test-name-pattern`), wordSet(jsIdle), wordSet(`--prefix -C --cwd --dir`),
	},
	runCargo: {
		langRust, wordSet(`-p --package --test --bin --example --features -F --target --target-dir --manifest-path -j --jobs --profile --exclude --skip --test-threads --color -E`),
		wordSet(`-p --package --test --bin --example --lib --doc --exclude --skip --ignored -E`), wordSet(`--no-run --list`), noOptions,
	},
	runMaven: {
		langJVM, wordSet(`-pl --projects -f --file -P -s --settings -T -rf`),
		wordSet(`-Dtest -Dit.test -Dgroups -DexcludedGroups -pl --projects -rf`), wordSet(`-DskipTests -Dmaven.test.skip`), noOptions,
	},
	runGradle: {
		langJVM, wordSet(`--tests -p --project-dir -x --exclude-task --console`),
		wordSet(`--tests`), wordSet(`-m --dry-run`), wordSet(`-p --project-dir`),
	},
	runTask: {
		"", wordSet(`-C --directory -f --file -e -s -k`), wordSet(`-k`), wordSet(`-n --dry-run --just-print --list -l`), wordSet(`-C --directory`),
	},
	runSympy: {language: langPython},
}

// runnerOf names the runner that a program may be, given the right operands.
func runnerOf(inv *model.Invocation) (name string, args []string) {
	program, args := inv.Program, inv.Args
	if isInterpreter(program) {
		if program, args = scriptOf(args); program == "" {
			return "", nil
		}
	}
	switch program {
	case "go", "richgo", "gotestsum":
		if program == "gotestsum" {
			args = append([]string{"test"}, args...)
		}
		return runGo, args
	case "pytest", "py.test", "pytest-3":
		return runPytest, args
	case "unittest", "runtests.py":
		return runUnittest, args
	case "manage.py", "django-admin", "django":
		if len(args) > 0 && args[0] == "test" {
			return runUnittest, args[1:]
		}
	case runJest, runVitest, runMocha, runCargo:
		return program, args
	case "node", "tsx":
		if slices.Contains(args, "--test") {
			return runNode, args
		}
	case "npm", "pnpm", "yarn", "bun":
		return runPackage, args
	case "mvn", "mvnw":
		return runMaven, args
	case "gradle", "gradlew":
		return runGradle, args
	case "make", "gmake", "just", "task", "hatch", "pdm", "poe":
		return runTask, args
	case "tox", "nox", "test.sh", "tests.sh", "run_tests.sh", "run-tests.sh", "runtests.sh", "run_tests.py":
		return runTask, append([]string{"test"}, args...)
	case "test":
		// A project's bin/test, as opposed to the shell's own, which is given an operator.
		if !slices.ContainsFunc(args, func(arg string) bool { return !strings.Contains(arg, "/") }) {
			return runScript, args
		}
	default:
		if stem, ok := strings.CutSuffix(program, ".py"); ok && (strings.HasPrefix(stem, "test") || strings.HasSuffix(stem, "_test")) {
			return runScript, []string{scriptPath(inv, program)}
		}
	}
	return "", nil
}

func isInterpreter(program string) bool {
	return strings.HasPrefix(program, "python") || program == "coverage" || program == "bash" || program == "sh"
}

// scriptOf finds the file or module that an interpreter is given, and the words after it.
func scriptOf(args []string) (string, []string) {
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "-c" || arg == "-":
			return "", nil
		case arg == "-W" || arg == "-X":
			i++
		case arg != "run" && !strings.HasPrefix(arg, "-"):
			return path.Base(arg), args[i+1:]
		}
	}
	return "", nil
}

func scriptPath(inv *model.Invocation, name string) string {
	if i := slices.IndexFunc(inv.Args, func(arg string) bool { return path.Base(arg) == name }); i >= 0 {
		return inv.Args[i]
	}
	return name
}

// commandLine is a runner's words, sorted by what they do.
type commandLine struct {
	dir      string
	operands []string
	filters  []string
	idle     string
}

func (r runner) read(name string, args []string) commandLine {
	var line commandLine
	for i := 0; i < len(args); i++ {
		arg := args[i]
		if name == runGo && arg == "-args" {
			break
		}
		if !strings.HasPrefix(arg, "-") {
			line.operands = append(line.operands, arg)
			continue
		}
		option, value, attached := strings.Cut(arg, "=")
		switch {
		case name == runGo && strings.HasPrefix(option, "--"):
			option = option[1:]
		case name == runPytest && len(arg) > 2 && hasAnyPrefix(arg, "-k", "-m"):
			option, value, attached = arg[:2], arg[2:], true
		case name == runPytest && len(arg) > 2 && strings.HasSuffix(arg, "k") && strings.Trim(arg[1:], "qvxsk") == "":
			option = "-k"
		}
		if !attached && r.valued(option) && i+1 < len(args) && !strings.HasPrefix(args[i+1], "-") {
			i++
			value = args[i]
		}
		switch {
		case asksForHelp(arg) || r.idle(option) && value != "false" || option == "-count" && value == "0":
			line.idle = option
		case r.chdir(option):
			line.dir = value
		case option == "-run" && (value == "." || value == ".*"):
		case r.filters(option):
			line.filters = append(line.filters, strings.TrimSpace(option+" "+value))
		case name == runUnittest && (option == "-s" || option == "--start-directory"):
			line.operands = append(line.operands, value)
		case name == runUnittest && (option == "-p" || option == "--pattern") && !strings.Contains(value, "*"):
			line.filters = append(line.filters, option+" "+value)
		}
	}
	return line
}

func asksForHelp(arg string) bool {
	return arg == "--help" || arg == "-h" || arg == "-help" || arg == "--version" || arg == "-version"
}

// recogniseTests reports whether an invocation runs tests, and which. idle is the option, if any,
// that stops it from running them.
func recogniseTests(inv *model.Invocation, root string) (scope model.TestScope, idle string, ok bool) {
	name, args := runnerOf(inv)
	if name == "" {
		return scope, "", false
	}
	for _, variable := range inv.Env {
		if key, value, _ := strings.Cut(variable, "="); key == "PYTEST_ADDOPTS" || key == "GOFLAGS" {
			args = append(slices.Clip(args), strings.Fields(value)...)
		}
	}
	line := runners[name].read(name, args)
	suite, targets, ok := selectTests(name, &line)
	if !ok {
		return scope, "", false
	}
	scope = model.TestScope{Runner: name, Suite: brief(suite), Dir: resolve(root, inv.Cwd, line.dir), Filter: brief(strings.Join(line.filters, " "))}
	if name == runGo && (len(targets) == 0 || len(targets) == 1 && path.Clean(targets[0]) == ".") {
		scope.Shallow = true
	}
	if !slices.ContainsFunc(targets, func(target string) bool { return isWholeSuite(name, resolve(root, scope.Dir, target), scope.Dir) }) {
		for _, target := range targets[:min(len(targets), maxTargets)] {
			scope.Targets = append(scope.Targets, brief(strings.TrimSuffix(resolve(root, scope.Dir, target), "/...")))
		}
	}
	if scope.Dir = brief(scope.Dir); scope.Dir == anywhere {
		scope.Dir = ""
	}
	return scope, line.idle, true
}

const maxTargets = 32

// resolve returns p, as seen from dir, in the form of Target.Path.
func resolve(root, dir, p string) string {
	if !path.IsAbs(p) {
		return cleanJoin(dir, p)
	}
	if p = path.Clean(p); root != "" && within(p, root) {
		return cleanJoin("", strings.TrimPrefix(p[len(root):], "/"))
	}
	return p
}

func cleanJoin(dir, p string) string {
	if joined := path.Join(dir, p); joined != "" {
		return joined
	}
	return anywhere
}

// isWholeSuite reports whether a target leaves out none of the tests in dir.
func isWholeSuite(runner, target, dir string) bool {
	if target == dir {
		return runner != runGo
	}
	switch rest := strings.TrimPrefix(target, dir+"/"); rest {
	case "...", "all":
		return runner == runGo
	case "test", "tests", "testing", "__tests__", "spec", "src":
		return runner != runGo && runner != runCargo
	default:
		folder, _, recursive := strings.Cut(rest, "**")
		return runner != runGo && recursive && strings.Count(folder, "/") <= 1
	}
}

var (
	isMavenTestPhase = wordSet(`test verify package install integration-test surefire:test`)
	isSelectorName   = model.LazyRegexp(`(?i)^(?:tests?|t|k|run|pkgs?|packages?|files?|filter|pattern|only|test_?(?:name|files?|path|case|run|filter))=.|=.*(?:-run|-k)\b`)
)

// selectTests reads the operands: whether they ask for tests at all, and what they narrow them to.
func selectTests(name string, line *commandLine) (suite string, targets []string, ok bool) {
	words := line.operands
	take := func(choices ...string) bool {
		if len(words) == 0 || !slices.Contains(choices, words[0]) {
			return false
		}
		words = words[1:]
		return true
	}
	switch name {
	case runGo:
		ok = take("test")
		if len(words) == 1 && path.Clean(words[0]) == "." {
			words = nil
		}
		return "", words, ok
	case runCargo:
		words = slices.DeleteFunc(words, func(word string) bool { return strings.HasPrefix(word, "+") })
		ok = take("test", "t") || take("nextest") && take("run")
	case runUnittest:
		take("discover")
		ok = true
	case runVitest:
		take("run", "watch")
		ok = !take("list", "bench", "init")
	case runPackage:
		take("run", "run-script")
		if ok = len(words) > 0 && (isTestTask(words[0]) || words[0] == "t"); ok {
			suite, words = words[0], words[1:]
			take("run")
		}
	case runMaven:
		return "", nil, slices.ContainsFunc(words, isMavenTestPhase)
	case runGradle, runTask:
		return selectTask(name, line)
	default:
		ok = true
	}
	if suite == "test" || suite == "t" {
		suite = ""
	}
	return suite, words, ok
}

func selectTask(name string, line *commandLine) (suite string, targets []string, ok bool) {
	for _, word := range line.operands {
		task := word[strings.LastIndexByte(word, ':')+1:]
		switch {
		case strings.Contains(word, "="):
			if isSelectorName().MatchString(word) {
				line.filters = append(line.filters, word)
			}
		case task == "test" || task == "tests" || task == "check" || name == runGradle && task == "build":
			ok = true
			if module := strings.Trim(strings.TrimSuffix(word, task), ":"); name == runGradle && module != "" {
				targets = append(targets, strings.ReplaceAll(module, ":", "/"))
			}
		case isTestTask(word) || name == runGradle && strings.HasSuffix(task, "Test"):
			suite, ok = word, true
		case ok && name == runTask && strings.ContainsAny(word, "/."):
			targets = append(targets, word)
		}
	}
	return suite, targets, ok
}

func isTestTask(word string) bool {
	return word == "test" || word == "tests" || word == "unittest" || hasAnyPrefix(word, "test:", "test-", "test_") ||
		strings.HasSuffix(word, "-test") || strings.HasSuffix(word, "-tests")
}

func isFull(scope model.TestScope) bool { return len(scope.Targets) == 0 && scope.Filter == "" }
