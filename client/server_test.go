package client_test

import (
	"context"
	"errors"
	"flag"
	"log"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/servertest"
	"github.com/charter-governance/charter/store/storetest"
)

const examplesVariable = "CHARTER_TEST_EXAMPLES"

// The examples need a server, so they run only in the process that TestExamples starts.
func TestMain(m *testing.M) {
	if os.Getenv(examplesVariable) == "" {
		if err := flag.Set("test.skip", "^Example"); err != nil {
			log.Fatal(err)
		}
	}
	storetest.Main(m)
}

func TestExamples(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t)
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^Example", "-test.v", "-test.timeout=1m")
	cmd.Env = append(os.Environ(), examplesVariable+"=1", "CHARTER_ADDR="+server.Addr, "CHARTER_TOKEN="+server.OrchestratorToken)
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)
	require.Contains(t, string(output), "--- PASS: Example")
}

func TestGuardAgainstTheServer(t *testing.T) {
	t.Parallel()
	for name, multiplex := range map[string]bool{"unary": false, "multiplexed": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := servertest.Start(t)
			server.Apply(t, map[string]string{
				"charter.yaml":     "checks:\n  links:\n    command: {program: verify-links}\n",
				"rules/publish.md": "---\ndescription: Links first\nenforce:\n  - {command: {program: publish}, requires: links}\n---\nVerify the links first.\n",
				"rules/deploy.md":  "---\ndescription: Ask first\nenforce:\n  - {command: {program: deploy}, effect: ask}\n---\nAsk first.\n",
			})
			c := dial(t, server.Addr, client.Options{Token: server.OrchestratorToken, Multiplex: multiplex})
			session := c.Session(server.Session(t).ID)
			guard := func(command string, result client.Result) *client.DeniedError {
				ran := false
				_, err := session.Guard(t.Context(), bash(command), func(context.Context) (client.Result, error) { ran = true; return result, nil })
				denied, _ := errors.AsType[*client.DeniedError](err)
				require.Equal(t, denied == nil, ran)
				if ran {
					require.NoError(t, err)
				}
				return denied
			}

			require.Nil(t, guard("verify-links", client.Result{}))
			require.NotNil(t, guard("publish", client.Result{}), "an unknown exit code is no pass")
			require.Nil(t, guard("verify-links", client.Result{ExitCode: new(0), Output: "\x00\xff" + strings.Repeat("ok\n", 6<<20)}))
			require.Nil(t, guard("publish", client.Result{}))

			asked := guard("deploy", client.Result{})
			require.ErrorContains(t, asked, "awaits approval")
			_, err := server.Admin.Escalations.ResolveEscalation(t.Context(),
				&charterv1.ResolveEscalationRequest{Id: asked.Decision.GetEscalationId(), Resolution: charterv1.Resolution_RESOLUTION_APPROVE})
			require.NoError(t, err)
			require.Nil(t, guard("deploy", client.Result{}))
			require.NotNil(t, guard("deploy", client.Result{}), "an approval is used once")

			_, err = session.Check(t.Context(), &charterv1.Action{})
			require.Equal(t, "INVALID_FIELD", client.Reason(err))

			verdict, err := session.Verify(t.Context(), &charterv1.Report{UnverifiedReason: "The test runner is not installed here."})
			require.NoError(t, err)
			require.Equal(t, charterv1.Outcome_OUTCOME_UNVERIFIED, verdict.GetOutcome())
			ended, err := session.End(t.Context())
			require.NoError(t, err)
			require.Equal(t, charterv1.SessionState_SESSION_STATE_ENDED, ended.GetSession().GetState())
		})
	}
}
