package python_test

import (
	"bytes"
	"cmp"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/servertest"
	"github.com/charter-governance/charter/store/storetest"
)

func TestMain(m *testing.M) { storetest.Main(m) }

// python returns a command that runs beside stubs made by the README's own line. Naming an
// interpreter in CHARTER_TEST_PYTHON turns a missing tool from a skip into a failure.
func python(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	named := os.Getenv("CHARTER_TEST_PYTHON")
	interpreter := cmp.Or(named, "python3")
	_, noPlugin := exec.LookPath("grpc_python_plugin")
	if missing := cmp.Or(noPlugin, exec.Command(interpreter, "-c", "import grpc, google.protobuf").Run()); missing != nil && named == "" {
		t.Skipf("the Python example needs the packages that its README lists: %v", missing)
	}

	readme, err := os.ReadFile("README.md")
	require.NoError(t, err)
	stubs := t.TempDir()
	generate := exec.Command("sh", "-c", strings.ReplaceAll(regexp.MustCompile(`(?m)^protoc .*`).FindString(string(readme)), "client/examples/python", `"$STUBS"`))
	generate.Dir, generate.Env = "../../..", append(os.Environ(), "STUBS="+stubs)
	output, err := generate.CombinedOutput()
	require.NoError(t, err, "%s", output)

	cmd := exec.CommandContext(t.Context(), interpreter, args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "PYTHONPATH="+stubs, "PYTHONDONTWRITEBYTECODE=1"), t.Output()
	return cmd
}

func TestTheClientFailsClosed(t *testing.T) {
	t.Parallel()
	require.NoError(t, python(t, "-m", "unittest", "test_governed").Run())
}

func TestTheOrchestratorRunsTwoFleets(t *testing.T) {
	t.Parallel()
	orchestrator := python(t, "orchestrator.py")
	s := servertest.Start(t)
	s.Fleet(t, "support")
	files, problems := constitution.ReadDir("support", nil)
	require.Empty(t, problems)
	s.Publish(t, "support", servertest.Folder(files, nil))

	var output bytes.Buffer
	orchestrator.Stdout = &output
	orchestrator.Env = append(orchestrator.Env,
		"CHARTER_ADDR="+s.Addr, "CHARTER_TOKEN="+s.Token(t, "python-example", charterv1.Role_ROLE_ORCHESTRATOR, "default", "support"))
	go approveAsks(t, s)
	require.NoError(t, orchestrator.Run(), output.String())

	for _, line := range []string{
		"careful: OUTCOME_ACCEPTED\n",
		"hasty: denied git commit --no-verify",
		"hasty: OUTCOME_REJECTED FAILURE_MODE_PHANTOM_VERIFICATION",
		"hasty: OUTCOME_UNVERIFIED",
		"refunder: denied refund",
		"refunder: ran refund",
		"mailer: ran send_email",
	} {
		assert.Contains(t, output.String(), line)
	}
	assert.Equal(t, []string{"ask", "allow"}, servertest.Column[string](t, s, `SELECT effect FROM audit.decisions WHERE tool = 'send_email' ORDER BY seq`))
}

// approveAsks plays the person until the test ends. If it fails, the example waits in vain and the test says so.
func approveAsks(t *testing.T, s *servertest.Server) {
	for batch, err := range s.Admin.Watch(t.Context(), &charterv1.WatchEventsRequest{Kinds: []string{"escalation_raised"}, FromStart: true}) {
		if err != nil {
			return
		}
		for _, event := range batch.GetEvents() {
			if body := event.GetBody().GetFields(); body["kind"].GetStringValue() == "ask" {
				_, _ = s.Admin.Escalations.ResolveEscalation(t.Context(),
					&charterv1.ResolveEscalationRequest{Id: body["id"].GetStringValue(), Resolution: charterv1.Resolution_RESOLUTION_APPROVE})
			}
		}
	}
}
