package faults_test

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/charter-governance/charter/migrations"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/servertest"
	"github.com/charter-governance/charter/store/storetest"
)

var update = flag.Bool("update", false, "write the dump of the current schema in testdata; never for a schema that has been released")

// A folder in testdata holds a database as one schema version left it, and what goes with it.
const dumpFile, checkpointFile = "dump.sql", "checkpoint.json"

func TestStoredDatabasesOpen(t *testing.T) {
	current := fmt.Sprintf("testdata/schema-%04d", migrations.Latest())
	if *update {
		writeDump(t, current)
	}
	t.Parallel()
	require.DirExists(t, current, "a new schema needs a dump of its own: run this test with -update")
	for _, folder := range must(filepath.Glob("testdata/schema-*"))(t) {
		t.Run(filepath.Base(folder), func(t *testing.T) {
			dir := t.TempDir()
			require.NoError(t, os.CopyFS(dir, os.DirFS(folder)))
			stored := &servertest.Server{DatabaseURL: storetest.EmptyURL(t)}
			must(stored.SQL(t).Exec(t.Context(), string(must(os.ReadFile(filepath.Join(dir, dumpFile)))(t))))(t)
			p := serveOn(t, dir, stored.DatabaseURL)
			require.False(t, p.ready.FirstStart)

			// The stored tokens lapse after a year. They must be known all the same, and new ones do the work.
			if err := errOf(p.Admin.Access.WhoAmI(t.Context(), &charterv1.WhoAmIRequest{})); err != nil {
				assert.Contains(t, status.Convert(err).Message(), "expired")
			}
			p.Admin = p.Dial(t, strings.TrimSpace(must(run(t, "token", "recover", "--database-url", p.DatabaseURL))(t)))
			p.Orchestrator = p.Dial(t, must(p.Admin.Access.CreateToken(t.Context(), &charterv1.CreateTokenRequest{Principal: "orchestrator"}))(t).GetSecret())

			checkpoint := &charterv1.Checkpoint{}
			require.NoError(t, protojson.Unmarshal([]byte(p.saved(t, checkpointFile)), checkpoint))
			assertPopulated(t, p.Server, checkpoint)
		})
	}
}

// dumpNoise is pg_dump's comments and psql's commands, and a setting that only some versions of Postgres know.
var dumpNoise = regexp.MustCompile(`(?m)^(--\n(-- .*\n)+--\n+|-- Dumped .*\n|\\(un)?restrict .*\n|SET transaction_timeout .*\n)`)

func writeDump(t *testing.T, folder string) {
	p := serveOn(t, t.TempDir(), privateDatabase(t))
	populate(t, p.Server)
	checkpoint := must(p.Admin.Audit.CreateCheckpoint(t.Context(), &charterv1.CreateCheckpointRequest{}))(t).GetCheckpoint()
	p.stop(t)
	dump := must(exec.Command(pgDump(t), "--no-owner", "--inserts", p.DatabaseURL).Output())(t)
	dump = dumpNoise.ReplaceAll(dump, nil)
	// Default privileges name the role that migrated, which need not exist where the dump is opened.
	dump = regexp.MustCompile(`(?m)^(ALTER DEFAULT PRIVILEGES) FOR ROLE \w+`).ReplaceAll(dump, []byte("$1"))

	files := map[string][]byte{dumpFile: dump, checkpointFile: []byte(protojson.Format(checkpoint) + "\n")}
	for _, name := range []string{"signing.key", "admin.token", "orchestrator.token"} {
		files[name] = []byte(p.saved(t, name) + "\n")
	}
	require.NoError(t, os.MkdirAll(folder, 0o750))
	for name, content := range files {
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), content, 0o600))
	}
}
