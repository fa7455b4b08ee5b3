package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/sync/errgroup"

	"github.com/charter-governance/charter/client/hook"
	"github.com/charter-governance/charter/cmd/charter/internal/install"
)

// TestHooks runs the conversations in testdata/hooks. Beside serve, unserve, exits and capture
// (see TestScripts), a script has these. They play $HOST in the conversation $CONVERSATION, in the
// current folder, through the hooks that are installed in $WORK/repo.
//
//	fire EVENT [MEMBERS]             send one event, with these further members of its JSON object
//	pre TOOL INPUT [MEMBERS]         send PreToolUse for a new call
//	post RESPONSE [MEMBERS]          send PostToolUse for that call
//	say FILE                         send Stop, with the file as the last message
//	burst                            send eight PreToolUse at once, none of which may be denied
func TestHooks(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir:                 filepath.Join("testdata", "hooks"),
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, "HOST=claude", "CONVERSATION=one", "GORACE=atexit_sleep_ms=0",
				"HOME="+filepath.Join(env.WorkDir, "home"), "CHARTER_DATA_DIR="+filepath.Join(env.WorkDir, ".data"))
			server := &scriptServer{t: env.T().(testing.TB)}
			env.Values[scriptServerKey{}] = server
			env.Defer(server.stop)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"serve":   scriptCommand(0, scriptServe),
			"unserve": scriptCommand(0, func(ts *testscript.TestScript, _ []string) { serverOf(ts).stop() }),
			"exits":   scriptCommand(2, scriptExits),
			"capture": scriptCommand(2, scriptCapture),
			"fire":    scriptCommand(1, func(ts *testscript.TestScript, args []string) { fire(ts, args[0], args[1:]...) }),
			"pre": scriptCommand(2, func(ts *testscript.TestScript, args []string) {
				ts.Setenv("CALL_ID", ts.Getenv("CALL_ID")+"x")
				ts.Setenv("CALL", fmt.Sprintf(`"tool_name":%q,"tool_use_id":%q,"tool_input":%s`, args[0], ts.Getenv("CALL_ID"), args[1]))
				fire(ts, "PreToolUse", append(args[2:], ts.Getenv("CALL"))...)
			}),
			"post": scriptCommand(1, func(ts *testscript.TestScript, args []string) {
				fire(ts, "PostToolUse", append(args[1:], ts.Getenv("CALL"), `"tool_response":`+args[0])...)
			}),
			"say": scriptCommand(1, func(ts *testscript.TestScript, args []string) {
				message, err := json.Marshal(ts.ReadFile(args[0]))
				ts.Check(err)
				fire(ts, "Stop", `"last_assistant_message":`+string(message))
			}),
			"burst": scriptCommand(0, scriptBurst),
		},
	})
}

func installedHookProcess(ts *testscript.TestScript, event string, members ...string) *exec.Cmd {
	host := hook.Host(ts.Getenv("HOST"))
	installed, err := install.Read(host.Settings().File(hook.ProjectScope, filepath.Join(ts.Getenv("WORK"), "repo")), host)
	ts.Check(err)
	if installed[event].Text == "" {
		ts.Fatalf("no hook is installed for %s", event)
	}
	cmd := exec.Command("sh", "-c", installed[event].Text)
	cmd.Dir = ts.MkAbs(".")
	for _, name := range []string{"PATH", "HOME", "TMPDIR", "GORACE", "CHARTER_DATA_DIR", "CHARTER_TOKEN", "CHARTER_FLEET"} {
		cmd.Env = append(cmd.Env, name+"="+ts.Getenv(name))
	}
	base := fmt.Sprintf(`"session_id":%q,"transcript_path":null,"permission_mode":"default","cwd":%q,"hook_event_name":%q`, ts.Getenv("CONVERSATION"), cmd.Dir, event)
	cmd.Stdin = strings.NewReader("{" + strings.Join(append([]string{base}, members...), ",") + "}")
	return cmd
}

// fire leaves the hook's output as the script's, with a status other than 0 as a last line.
func fire(ts *testscript.TestScript, event string, members ...string) {
	cmd := installedHookProcess(ts, event, members...)
	cmd.Stdout, cmd.Stderr = ts.Stdout(), ts.Stderr()
	err := cmd.Run()
	if _, failed := errors.AsType[*exec.ExitError](err); failed {
		_, err = fmt.Fprintln(cmd.Stdout, err)
	}
	ts.Check(err)
}

func scriptBurst(ts *testscript.TestScript, _ []string) {
	var calls errgroup.Group
	for i := range 8 {
		cmd := installedHookProcess(ts, "PreToolUse", fmt.Sprintf(`"agent_id":"agent-%d","tool_name":"Bash","tool_input":{"command":"ls"}`, i%2))
		calls.Go(func() error {
			out, err := cmd.Output()
			if strings.Contains(string(out), "permissionDecision") {
				return errors.New(string(out))
			}
			return err
		})
	}
	ts.Check(calls.Wait())
}
