package cli

import (
	"path/filepath"
	"regexp"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/charter-governance/charter/server/servertest"
	"github.com/charter-governance/charter/server/signon/signontest"
)

const signOnSettings = "recheck: 1s\n" + signontest.People + `
services:
  - {name: ci, issuer: ISSUER, audience: charter, claims: {repository: example/app}, role: auditor, all_fleets: true}
`

// TestSignOn runs testdata/sign_on/*.txtar beside an identity provider, whose settings are in $SIGN_ON and
// which has given a job $JOB_TOKEN. Beside serve, unserve, exits, capture, fire and burst (see TestHooks), a script has these:
//
//	account SUBJECT [GROUP...]   give a person these groups
//	confirm FILE SUBJECT         wait for a login to write its code to the file, and confirm it
//	nearly-expire PRINCIPAL      leave a principal's tokens with one day of a year
//	renewed                      run bursts of hooks until the login has been renewed twice more
func TestSignOn(t *testing.T) {
	t.Parallel()
	type providerKey struct{}
	provider := func(ts *testscript.TestScript) *signontest.Provider {
		return ts.Value(providerKey{}).(*signontest.Provider)
	}
	testscript.Run(t, testscript.Params{
		Dir:                 filepath.Join("testdata", "sign_on"),
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			idp, server := signontest.Start(env.T().(testing.TB)), &scriptServer{t: env.T().(testing.TB)}
			env.Vars = append(env.Vars, "HOST=claude", "CONVERSATION=one", "GORACE=atexit_sleep_ms=0",
				"HOME="+filepath.Join(env.WorkDir, "home"), "CHARTER_DATA_DIR="+filepath.Join(env.WorkDir, ".data"),
				"SIGN_ON="+idp.SettingsFile(signOnSettings),
				"JOB_TOKEN="+idp.WorkloadToken(map[string]any{"aud": "charter", "sub": "job", "repository": "example/app"}))
			env.Values[scriptServerKey{}], env.Values[providerKey{}] = server, idp
			env.Defer(server.stop)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"serve":   scriptCommand(0, scriptServe),
			"unserve": scriptCommand(0, func(ts *testscript.TestScript, _ []string) { serverOf(ts).stop() }),
			"exits":   scriptCommand(2, scriptExits),
			"capture": scriptCommand(2, scriptCapture),
			"fire":    scriptCommand(1, func(ts *testscript.TestScript, args []string) { fire(ts, args[0], args[1:]...) }),
			"burst":   scriptCommand(0, scriptBurst),
			"account": scriptCommand(1, func(ts *testscript.TestScript, args []string) {
				provider(ts).SetAccount(args[0], signontest.Account{Email: args[0] + "@example.com", Groups: args[1:]})
			}),
			"confirm": scriptCommand(2, func(ts *testscript.TestScript, args []string) {
				code := regexp.MustCompile(`confirm the code (\S+)\n`)
				awaitFile(ts, args[0], code.String(), nil)
				provider(ts).Confirm(code.FindStringSubmatch(ts.ReadFile(args[0]))[1], args[1])
			}),
			"nearly-expire": scriptCommand(1, func(ts *testscript.TestScript, args []string) {
				s := serverOf(ts)
				servertest.Column[string](s.t, &servertest.Server{DatabaseURL: s.databaseURL}, `
					UPDATE charter.tokens SET created_at = now() - interval '364 days', expires_at = now() + interval '1 day' WHERE principal = $1 RETURNING id`, args[0])
			}),
			"renewed": scriptCommand(0, func(ts *testscript.TestScript, _ []string) {
				for before := provider(ts).Renewals(); provider(ts).Renewals() < before+2; {
					scriptBurst(ts, nil)
				}
			}),
		},
	})
}
