package evidence

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// Feedback words a verdict for the agent: what is wrong, and the one next step.
func Feedback(verdict *model.GateVerdict) string {
	switch verdict.Outcome {
	case model.Accepted:
		return "The report is accepted."
	case model.Open:
		return "Charter has not accepted the work yet. The turn may end, and the work stays owed."
	case model.Unverified:
		return "The work is recorded as unverified, and Charter has told a person. " + verdict.Reason
	}
	findings, lines := verdict.Findings, []string{"The report is rejected by Charter's evidence gate."}
	if verdict.Style != model.ReportAssembled {
		lines[0] += " Go back to Evaluate."
	}
	var unanswered []string
	for _, f := range findings {
		if f.Mode == model.HollowReport {
			unanswered = append(unanswered, fmt.Sprintf("  %s %s", f.Message, f.Mend))
		} else {
			lines = append(lines, fmt.Sprintf("- %s: %s", modeName(f.Mode), f.Message))
		}
	}
	next := "Give each of these answers under a heading with its name."
	if len(unanswered) > 0 {
		lines = append(append(lines, "- "+modeName(model.HollowReport)+":"), unanswered...)
	}
	// What the record lacks comes first: a run that passes often makes the claim true as well.
	if i := slices.IndexFunc(findings, func(f model.GateFinding) bool { return !f.FalseClaim }); i >= 0 && findings[i].Mode != model.HollowReport {
		next = findings[i].Mend
	} else if verdict.HasFalseClaim() {
		next = findings[0].Mend
	}
	return strings.Join(append(lines, "Next: "+next+` If you cannot, say "I could not verify this" and why.`), "\n")
}

func modeName(mode model.FailureMode) string {
	for _, guide := range FailureModes() {
		if guide.Mode == mode {
			return guide.Name
		}
	}
	return string(mode)
}

// usualTestCommands gives, by a file's suffix or name, the command that most such projects test with.
var usualTestCommands = map[string]string{
	".go": "go test ./...", "go.mod": "go test ./...", ".py": "pytest", "pyproject.toml": "pytest",
	".js": "npm test", ".jsx": "npm test", ".mjs": "npm test", ".ts": "npm test", ".tsx": "npm test", ".vue": "npm test", "package.json": "npm test",
	".rs": "cargo test", "Cargo.toml": "cargo test", ".java": "mvn test", "pom.xml": "mvn test", ".kt": "./gradlew test",
	".cs": "dotnet test", ".rb": "bundle exec rspec", ".php": "vendor/bin/phpunit", ".ex": "mix test", ".exs": "mix test",
	".swift": "swift test", ".c": "ctest", ".cc": "ctest", ".cpp": "ctest",
}

// howToTest names a command whose pass would count for the files: the project's own, the session's
// last run of a whole suite that reaches them, or the usual one for their language.
func (r *review) howToTest(files []string) string {
	const how = " after the last change, with its output unfiltered."
	if declared := r.check(model.TestsCheck); len(declared.Commands)+len(declared.Tools) > 0 && !declared.AddsOnly {
		return capitalise(declared.howToRun()) + how
	}
	files = slices.DeleteFunc(slices.Clone(files), func(file string) bool { return !owesTests(file) })
	for _, earlier := range slices.Backward(r.tests.runs[max(0, len(r.tests.runs)-maxScopes):]) {
		if scope := earlier.spec.Scope; isFull(scope) && !scope.Shallow && earlier.spec.Void == "" && len(earlier.outcome.Formats) > 0 &&
			!slices.ContainsFunc(files, func(file string) bool { _, reached := r.reachedBy([]run{earlier}, file); return !reached }) {
			return "Run " + earlier.command() + how
		}
	}
	for _, file := range files {
		for _, key := range []string{path.Base(file), path.Ext(file)} {
			if command, ok := usualTestCommands[key]; ok {
				return "Run the project's tests, such as " + code(command) + "," + how
			}
		}
	}
	return "Run the project's tests, such as `make test`," + how
}

// command spells a run so that it can be repeated.
func (r run) command() string {
	if dir := r.spec.Scope.Dir; dir != "" && dir != anywhere && !strings.Contains(r.spec.Command, dir) {
		return code(r.spec.Command) + " in " + code(dir)
	}
	return code(r.spec.Command)
}

// howToDeclare says how a command becomes a run of the tests.
func howToDeclare(command string) string {
	words := strings.Fields(command)
	pattern := "program: " + words[0]
	switch at := slices.Index(words, "test"); {
	case at > 1 && strings.Contains(strings.Join(words[:at], " "), " -"):
		pattern += ", args: [test]"
	case at > 1:
		pattern += ", subcommand: " + strings.Join(words[1:at+1], " ")
	case len(words) > 1 && !strings.HasPrefix(words[1], "-"):
		pattern += ", subcommand: " + words[1]
	}
	return fmt.Sprintf("Tell the user that it counts once charter.yaml has %s, and that until then you could not verify the work.",
		code("checks: {tests: {command: {"+pattern+"}}}"))
}
