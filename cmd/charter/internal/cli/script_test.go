package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/charter-governance/charter/client"
	"github.com/charter-governance/charter/cmd/charter/internal/datadir"
	"github.com/charter-governance/charter/store/storetest"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"charter": func() { os.Exit(Main()) }})
}

// TestScripts runs testdata/script/*.txtar, each in a home of its own. Beside testscript's commands
// and `exec charter`, a script has these:
//
//	serve [FLAG...]              start `charter serve` on the script's database, with its data in $CHARTER_DATA_DIR
//	unserve                      stop it
//	exits STATUS PROGRAM ARG...  run a program that must exit with that status
//	rpc SERVICE/METHOD JSON      call the server as the local orchestrator, and print the answer as JSON on one line
//	capture VARIABLE PATTERN     set a variable to the pattern's first group in the last standard output
//	await FILE PATTERN           wait until a file exists and matches
func TestScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir:                 filepath.Join("testdata", "script"),
		RequireExplicitExec: true,
		RequireUniqueNames:  true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("HOME", filepath.Join(env.WorkDir, ".home"))
			env.Setenv("CHARTER_DATA_DIR", filepath.Join(env.WorkDir, ".data"))
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			server := &scriptServer{t: env.T().(testing.TB)}
			env.Values[scriptServerKey{}] = server
			env.Defer(server.stop)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"serve":   scriptCommand(0, scriptServe),
			"unserve": scriptCommand(0, func(ts *testscript.TestScript, _ []string) { serverOf(ts).stop() }),
			"exits":   scriptCommand(2, scriptExits),
			"rpc":     scriptCommand(2, scriptRPC),
			"capture": scriptCommand(2, scriptCapture),
			"await":   scriptCommand(2, func(ts *testscript.TestScript, args []string) { awaitFile(ts, args[0], args[1], nil) }),
		},
	})
}

func scriptCommand(leastArgs int, run func(*testscript.TestScript, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated || len(args) < leastArgs {
			ts.Fatalf("this command cannot be negated, and takes at least %d arguments", leastArgs)
		}
		run(ts, args)
	}
}

type scriptServerKey struct{}

// scriptServer is a script's `charter serve`. Its database outlives a restart.
type scriptServer struct {
	t           testing.TB
	databaseURL string
	process     *os.Process
	exited      chan struct{}
}

func serverOf(ts *testscript.TestScript) *scriptServer {
	return ts.Value(scriptServerKey{}).(*scriptServer)
}

func (s *scriptServer) stop() {
	if s.process != nil {
		_ = s.process.Signal(syscall.SIGTERM) // it may have exited already
		<-s.exited
		s.process = nil
	}
}

func scriptServe(ts *testscript.TestScript, flags []string) {
	s := serverOf(ts)
	s.stop()
	if s.databaseURL == "" {
		s.databaseURL = storetest.URL(s.t)
		ts.Setenv("DATABASE_URL", s.databaseURL)
	}
	dataDir := ts.Getenv("CHARTER_DATA_DIR")
	ts.Check(os.RemoveAll(filepath.Join(dataDir, datadir.AddrFile)))
	log, err := os.Create(ts.MkAbs("serve.log"))
	ts.Check(err)
	defer log.Close()
	cmd := exec.Command("charter", append([]string{
		"serve", "--data-dir", dataDir, "--database-url", s.databaseURL, "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0",
	}, flags...)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = ts.MkAbs("."), log, log
	cmd.Env = []string{"HOME=" + ts.Getenv("HOME"), "PATH=" + ts.Getenv("PATH"), "GORACE=" + ts.Getenv("GORACE")}
	ts.Check(cmd.Start())
	s.process, s.exited = cmd.Process, make(chan struct{})
	go func() {
		_ = cmd.Wait() // the log says why
		close(s.exited)
	}()
	awaitFile(ts, filepath.Join(dataDir, datadir.AddrFile), `:\d+`, s.exited)
}

func awaitFile(ts *testscript.TestScript, file, pattern string, serverExited <-chan struct{}) {
	wanted := regexp.MustCompile(pattern)
	poll, deadline := time.Tick(10*time.Millisecond), time.After(time.Minute)
	for {
		if data, err := os.ReadFile(ts.MkAbs(file)); err == nil && wanted.Match(data) {
			return
		}
		select {
		case <-poll:
		case <-serverExited:
			ts.Fatalf("the server exited:\n%s", ts.ReadFile("serve.log"))
		case <-deadline:
			ts.Fatalf("%s never matched %s", file, pattern)
		}
	}
}

func scriptExits(ts *testscript.TestScript, args []string) {
	got := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit status %d, want %s", got, args[0])
	}
}

func scriptRPC(ts *testscript.TestScript, args []string) {
	found, err := protoregistry.GlobalFiles.FindDescriptorByName(protoreflect.FullName("charter.v1." + strings.ReplaceAll(args[0], "/", ".")))
	ts.Check(err)
	method := found.(protoreflect.MethodDescriptor)
	req, answer := dynamicpb.NewMessage(method.Input()), dynamicpb.NewMessage(method.Output())
	ts.Check(protojson.Unmarshal([]byte(args[1]), req))
	saved := func(name string) string {
		return strings.TrimSpace(ts.ReadFile(filepath.Join(ts.Getenv("CHARTER_DATA_DIR"), name)))
	}
	c, err := client.Dial(saved(datadir.AddrFile), client.Options{Token: saved(datadir.OrchestratorTokenFile)})
	ts.Check(err)
	defer c.Close()
	ts.Check(c.Conn().Invoke(context.Background(), fmt.Sprintf("/%s/%s", method.Parent().FullName(), method.Name()), req, answer))
	ts.Check((&printer{stdout: ts.Stdout()}).printJSON(answer, ""))
}

func scriptCapture(ts *testscript.TestScript, args []string) {
	match := regexp.MustCompile("(?m)" + args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if len(match) < 2 {
		ts.Fatalf("no group of %s in the standard output", args[1])
	}
	ts.Setenv(args[0], match[1])
}
