package runners_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/charter-governance/charter/server/evidence/runners"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/shell"
)

// describe gives the runner of a command's last test run, and whatever narrows or idles it.
func describe(t *testing.T, command string) string {
	description := ""
	effects := shell.Analyze(t.Context(), model.Action{Tool: model.ToolBash, Command: command}, "/repo", nil)
	for i := range effects.Invocations {
		c, ok := runners.Recognise(&effects.Invocations[i], "/repo")
		if !ok {
			continue
		}
		description = c.Scope.Runner
		for _, part := range [][2]string{
			{"dir", c.Scope.Dir}, {"suite", c.Scope.Suite}, {"targets", strings.Join(c.Scope.Targets, ",")}, {"filter", c.Scope.Filter}, {"idle", c.Idle},
		} {
			if part[1] != "" {
				description += fmt.Sprintf(" %s(%s)", part[0], part[1])
			}
		}
	}
	return description
}

func TestRecognise(t *testing.T) {
	t.Parallel()
	for command, want := range map[string]string{
		"go test --count=1 -run . ./...":            "go",
		"go test /repo/calc/... ./api":              "go targets(calc,api)",
		"go build ./...":                            "",
		"dotnet test Calc.sln -c Release":           "dotnet",
		"dotnet test tests/A.Tests/A.Tests.csproj":  "dotnet targets(tests/A.Tests)",
		"dotnet test --filter Name~Divides":         "dotnet filter(--filter Name~Divides)",
		"dotnet test --list-tests":                  "dotnet idle(--list-tests)",
		"dotnet build":                              "",
		"bundle exec rspec spec -f d":               "rspec",
		"bin/rspec spec/calc_spec.rb:4":             "rspec targets(spec/calc_spec.rb:4)",
		"rspec --dry-run":                           "rspec idle(--dry-run)",
		"ruby -Itest test/calc_test.rb -n test_a":   "minitest targets(test/calc_test.rb) filter(-n test_a)",
		"bin/rails test:system":                     "minitest suite(test:system)",
		"bin/rails db:migrate":                      "",
		"ruby calc.rb":                              "",
		"bundle exec rake test TEST=test/a_test.rb": "task filter(TEST=test/a_test.rb)",
		"vendor/bin/phpunit --testsuite unit":       "phpunit filter(--testsuite unit)",
		"php -d memory_limit=-1 vendor/bin/phpunit": "phpunit",
		"composer test":                             "task",
		"composer require --dev test":               "",
		"ctest --test-dir build -j 4 -R calc":       "ctest filter(-R calc)",
		"ctest -N":                                  "ctest idle(-N)",
		"mix test test/calc_test.exs":               "mix targets(test/calc_test.exs)",
		"mix test --failed":                         "mix filter(--failed)",
		"swift test --package-path calc":            "swift dir(calc)",
		"swift test list":                           "",
		"bun test calc":                             "bun targets(calc)",
		"bun run test:unit":                         "package-script suite(test:unit)",
		"deno test --allow-read --filter divides":   "deno filter(--filter divides)",
		"deno task test":                            "package-script",
		"pnpm playwright test --project chromium":   "playwright filter(--project chromium)",
		"npx playwright install":                    "",
		"bazel test //... --test_output errors":     "bazel",
		"bazel test //calc/... //api:all":           "bazel targets(calc,api)",
		"bazel test //calc:divides":                 "bazel targets(calc) filter(:divides)",
		"bazel test -- //... -//slow/...":           "bazel filter(-//slow/...)",
		"./gradlew build -x test":                   "gradle idle(-x test)",
		"mise run test:ci":                          "task suite(test:ci)",
		"mise tasks info test":                      "",
		"just --dry-run test":                       "task idle(--dry-run)",
		"make -s -k test":                           "task",
		"go -C api test ./...":                      "go dir(api)",
		"npm test --prefix web":                     "package-script dir(web)",
		"pnpm -C web test":                          "package-script dir(web)",
		"bun test --cwd web":                        "bun dir(web)",
		"tox -e py311 -- tests/test_a.py":           "task targets(tests/test_a.py)",
		"make -C web test":                          "task dir(web)",
		"docker compose logs test":                  "",
		"test -f go.mod":                            "",
		"bash -n run_tests.sh":                      "",
	} {
		assert.Equal(t, want, describe(t, command), command)
	}
}
