package runners

// PackageScript names a script of package.json. Only its output tells which runner it starts.
const PackageScript = "package-script"

var packageScript = Runner{
	Name: PackageScript, Language: LangJS, programs: "npm pnpm yarn bun deno turbo",
	valued:  jsValued + ` --prefix -C --cwd -w --workspace --filter -F --test-name-pattern`,
	filters: jsFilters + ` -w --workspace --filter -F --test-name-pattern`, idle: jsIdle, chdir: `--prefix -C --cwd --dir`,
	selects: selectPackageScript,
}

func selectPackageScript(l *commandLine) bool {
	if l.program == "deno" && !l.take("task") {
		return false
	}
	l.take("run run-script")
	if len(l.operands) == 0 || !isTestTask(l.operands[0]) && l.operands[0] != "t" {
		return false
	}
	name := l.operands[0]
	if name != "test" && name != "t" {
		l.Scope.Suite = name
	}
	l.operands, l.Silent = l.operands[1:], onlyTests(name) && !l.has("--if-present --passWithNoTests --no-bail")
	l.take("run")
	return true
}
