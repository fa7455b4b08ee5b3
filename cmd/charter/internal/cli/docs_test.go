package cli

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/shell"
)

const repositoryRoot = "../../../.."

// readManual returns the README and the pages under docs, by path.
func readManual(t *testing.T) map[string]string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(repositoryRoot, "docs", "*.md"))
	require.NoError(t, err)
	nested, err := filepath.Glob(filepath.Join(repositoryRoot, "docs", "*", "*.md"))
	require.NoError(t, err)
	paths = append(paths, nested...)
	pages := map[string]string{}
	for _, path := range append(paths, filepath.Join(repositoryRoot, "README.md")) {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		pages[path] = string(text)
	}
	return pages
}

func TestTheManualsCommandsAndRequestsExist(t *testing.T) {
	t.Parallel()
	fence := regexp.MustCompile("(?ms)^ *```sh\n(.*?)^ *```")
	checked := map[string]int{}
	for path, text := range readManual(t) {
		for _, script := range fence.FindAllStringSubmatch(text, -1) {
			effects := shell.Analyze(context.Background(), model.Action{Tool: model.ToolBash, Command: script[1]}, "/repo", nil)
			require.Empty(t, effects.Unparsed, "%s:\n%s", path, script[1])
			for _, run := range effects.Invocations {
				checked[run.Program]++
				switch run.Program {
				case "charter":
					cmd, args, err := newRootCommand().Find(run.Args)
					require.NoError(t, err, "%s: %v", path, run.Args)
					assert.False(t, isGroup(cmd), "%s: %v is no command", path, run.Args)
					assert.NoError(t, cmd.ParseFlags(args), "%s: %v", path, run.Args)
				case "grpcurl":
					assertRequestFits(t, path, run.Args)
				}
			}
		}
	}
	assert.Positive(t, checked["charter"])
	assert.Positive(t, checked["grpcurl"])
}

func assertRequestFits(t *testing.T, path string, args []string) {
	t.Helper()
	name := args[len(args)-1]
	if !strings.HasPrefix(name, "charter.v1.") || !strings.Contains(name, "/") {
		return
	}
	found, err := protoregistry.GlobalFiles.FindDescriptorByName(protoreflect.FullName(strings.ReplaceAll(name, "/", ".")))
	require.NoError(t, err, "%s: %s", path, name)
	if data := slices.Index(args, "-d"); data >= 0 && args[data+1] != "@" {
		request := dynamicpb.NewMessage(found.(protoreflect.MethodDescriptor).Input())
		assert.NoError(t, protojson.Unmarshal([]byte(args[data+1]), request), "%s: %v", path, args)
	}
}

func TestTheTestsThatTheManualNamesExist(t *testing.T) {
	t.Parallel()
	var sources strings.Builder
	require.NoError(t, filepath.WalkDir(repositoryRoot, func(path string, _ os.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := os.ReadFile(path)
		sources.Write(source)
		return err
	}))
	named := regexp.MustCompile("`((?:Test|Benchmark)[A-Z]\\w+)`")
	for path, text := range readManual(t) {
		if filepath.Base(path) == "api.md" {
			continue // It names methods, such as TestWebhook.
		}
		for _, match := range named.FindAllStringSubmatch(text, -1) {
			assert.True(t, strings.Contains(sources.String(), "func "+match[1]+"("), "%s names %s", path, match[1])
		}
	}
}
