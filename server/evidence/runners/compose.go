package runners

// composeService is a task that Docker Compose runs. A command that it is given is read as any other is.
var composeService = Runner{
	Name: Task, programs: "docker docker-compose",
	valued:  `-f --file -p --project-name --profile --env-file -e --env -v --volume -u --user -w --workdir --name --entrypoint`,
	idle:    `--dry-run`,
	selects: selectService,
}

// selectService finds a Compose service that is named as a test run, and is given no command of its own.
func selectService(l *commandLine) bool {
	if l.program == "docker" && !l.take("compose") || !l.take("run") || len(l.operands) != 1 || !isTestTask(l.operands[0]) {
		return false
	}
	if name := l.operands[0]; name != "test" && name != "tests" {
		l.Scope.Suite = name
	}
	l.Silent, l.operands = onlyTests(l.operands[0]) && !l.has("-d --detach --entrypoint"), nil
	return true
}
