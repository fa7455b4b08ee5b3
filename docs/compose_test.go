package docs_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/charter-governance/charter/store/storetest"
)

// TestTheComposeExamplesSettingsServe gives the example's flags, variables and secrets to a server, with no container.
func TestTheComposeExamplesSettingsServe(t *testing.T) {
	t.Parallel()
	source, err := os.ReadFile("examples/compose.yaml")
	require.NoError(t, err)
	var compose struct {
		Services struct {
			Charter struct {
				Command, Secrets []string
				Environment      map[string]string
			}
		}
		Secrets map[string]struct{ File string }
	}
	require.NoError(t, yaml.Unmarshal(source, &compose))
	service := compose.Services.Charter

	bin, home, mounted := programs(t), t.TempDir(), t.TempDir()
	env := []string{"HOME=" + home, "PATH=" + bin + ":" + os.Getenv("PATH")}
	script, _ := readSteps(t, "guides/install.md")
	follow(t, home, env, script)
	for _, name := range service.Secrets {
		require.NoError(t, os.Link(filepath.Join(home, "project", compose.Secrets[name].File), filepath.Join(mounted, name)))
	}
	// The test's database stands in for the other service, and has a password of its own.
	service.Environment["CHARTER_DATABASE_URL"] = storetest.EmptyURL(t)
	database, err := pgconn.ParseConfig(service.Environment["CHARTER_DATABASE_URL"])
	require.NoError(t, err)
	if database.Password != "" {
		require.NoError(t, os.WriteFile(filepath.Join(mounted, "database.password"), []byte(database.Password), 0o600))
		service.Environment["CHARTER_DATABASE_URL"] = strings.Replace(service.Environment["CHARTER_DATABASE_URL"], ":"+database.Password+"@", "@", 1)
	}
	serverEnv := []string{"HOME=" + home}
	for name, value := range service.Environment {
		serverEnv = append(serverEnv, name+"="+strings.Replace(value, "/run/secrets", mounted, 1))
	}
	require.Equal(t, "serve", service.Command[0])
	serve(t, bin, "127.0.0.1:0", serverEnv, service.Command[1:]...)

	assert.Contains(t, follow(t, home, env, "charter whoami --token-file secrets/admin.token\n"), "admin")
	assert.NoFileExists(t, filepath.Join(home, ".local/share/charter/signing.key"), "the mounted key is the one in use")
}
