package cli

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/charter-governance/charter/cmd/charter/internal/datadir"
)

// Nothing here connects: the addresses are only resolved.
func TestConnectionSettings(t *testing.T) {
	for name, test := range map[string]struct {
		flags             connection
		localAddr         string
		envAddr, envToken string
		want, wantErr     string
	}{
		"local server":                  {localAddr: "127.0.0.1:9", want: "127.0.0.1:9 admin-secret plaintext"},
		"local orchestrator":            {localAddr: "127.0.0.1:9", flags: connection{localToken: datadir.OrchestratorTokenFile}, want: "127.0.0.1:9 orchestrator-secret plaintext"},
		"local server under TLS":        {localAddr: "https://192.0.2.1:9", want: "https://192.0.2.1:9 admin-secret"},
		"local server off loopback":     {localAddr: "192.0.2.1:9", want: "192.0.2.1:9 admin-secret plaintext"},
		"given token, local address":    {localAddr: "127.0.0.1:9", envToken: "given\n", want: "127.0.0.1:9 given plaintext"},
		"given loopback, local token":   {envAddr: "localhost:8", want: "localhost:8 admin-secret"},
		"flag before environment":       {flags: connection{addr: "b.example:1"}, envAddr: "a.example:1", envToken: "given", want: "b.example:1 given"},
		"local token stays local":       {localAddr: "127.0.0.1:9", envAddr: "https://charter.example:9", wantErr: "not sent elsewhere"},
		"also behind a look-alike":      {flags: connection{addr: "127.0.0.1.example:9"}, wantErr: "not sent elsewhere"},
		"only the hook's token":         {flags: connection{localToken: "absent.token"}, wantErr: "the server's account"},
		"a missing token file is final": {flags: connection{tokenFile: "absent"}, envToken: "given", wantErr: "--token-file"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			t.Setenv("CHARTER_DATA_DIR", dir)
			t.Setenv("CHARTER_ADDR", test.envAddr)
			t.Setenv("CHARTER_TOKEN", test.envToken)
			t.Setenv("CHARTER_CA_FILE", "")
			for file, text := range map[string]string{datadir.AddrFile: test.localAddr, datadir.AdminTokenFile: "admin-secret", datadir.OrchestratorTokenFile: "orchestrator-secret"} {
				if text != "" {
					saveFile(t, filepath.Join(dir, file), text+"\n")
				}
			}
			test.flags.localToken = cmp.Or(test.flags.localToken, datadir.AdminTokenFile)
			addr, opts, err := test.flags.resolve()
			if err != nil {
				if test.wantErr == "" || !strings.Contains(err.Error(), test.wantErr) {
					t.Errorf("got the error %q, want %q", err, test.wantErr)
				}
			} else if got := addr + " " + opts.Token + ifSet(opts.Plaintext, " plaintext"); got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}

func saveFile(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}
