// Package servertest runs a real Charter server, on real Postgres and real gRPC, inside a test.
// A package that uses it calls storetest.Main from TestMain.
package servertest

import (
	"context"
	"log/slog"
	"net"
	"slices"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server"
	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/signon"
	"github.com/charter-governance/charter/store"
	"github.com/charter-governance/charter/store/storetest"
)

// Root is the workspace root of the sessions that Session starts.
const Root = "/repo"

// Server is one replica on a bootstrapped database. Its background jobs do not run unless the test starts them.
type Server struct {
	*server.Server
	Store                         *store.Store
	Addr, DatabaseURL, DataDir    string
	AdminToken, OrchestratorToken string
	Admin, Orchestrator           *client.Client
	// SignOn and PublicURL are given to the replicas that are started from this one.
	SignOn    *signon.Settings
	PublicURL string
}

// Start returns a server on a new database, with fleet "default" under the starter constitution.
func Start(t testing.TB) *Server {
	t.Helper()
	return (&Server{DatabaseURL: storetest.URL(t), DataDir: t.TempDir()}).Replica(t)
}

// Replica starts another server on the same database and data folder.
func (s *Server) Replica(t testing.TB) *Server {
	t.Helper()
	r := *s
	var err error
	r.Store, err = store.Open(t.Context(), r.DatabaseURL)
	require.NoError(t, err)
	t.Cleanup(r.Store.Close)
	_, err = server.Bootstrap(t.Context(), r.Store, func(admin, orchestrator string) error {
		r.AdminToken, r.OrchestratorToken = admin, orchestrator
		return nil
	})
	require.NoError(t, err)

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	r.Addr = listener.Addr().String()
	r.Server = server.New(server.Config{
		Store: r.Store, DataDir: r.DataDir, SignOn: r.SignOn, Logger: slog.New(slog.NewTextHandler(t.Output(), nil)),
	})
	r.SetConsoleURL(r.PublicURL)
	require.NoError(t, r.StartSignOn(t.Context()))
	t.Cleanup(r.StopSignOn)
	grpcServer := r.GRPC()
	go func() { _ = grpcServer.Serve(listener) }()
	t.Cleanup(grpcServer.Stop)

	r.Admin, r.Orchestrator = r.Dial(t, r.AdminToken), r.Dial(t, r.OrchestratorToken)
	return &r
}

// Dial returns a client that presents the token.
func (s *Server) Dial(t testing.TB, token string) *client.Client {
	t.Helper()
	c, err := client.Dial(s.Addr, client.Options{Token: token})
	require.NoError(t, err)
	t.Cleanup(func() { _ = c.Close() })
	return c
}

// Token makes a principal of the given fleets, or of all if none is given, and returns a token of its.
func (s *Server) Token(t testing.TB, name string, role charterv1.Role, fleets ...string) string {
	t.Helper()
	_, err := s.Admin.Access.CreatePrincipal(t.Context(),
		&charterv1.CreatePrincipalRequest{Name: name, Role: role, Fleets: fleets, AllFleets: len(fleets) == 0})
	require.NoError(t, err)
	token, err := s.Admin.Access.CreateToken(t.Context(), &charterv1.CreateTokenRequest{Principal: name})
	require.NoError(t, err)
	return token.GetSecret()
}

// Principal is Token and Dial in one.
func (s *Server) Principal(t testing.TB, name string, role charterv1.Role, fleets ...string) *client.Client {
	t.Helper()
	return s.Dial(t, s.Token(t, name, role, fleets...))
}

// Fleet makes a fleet with no constitution of its own.
func (s *Server) Fleet(t testing.TB, name string) {
	t.Helper()
	_, err := s.Admin.Fleets.CreateFleet(t.Context(), &charterv1.CreateFleetRequest{Name: name})
	require.NoError(t, err)
}

// Folder returns base with the given files, by path, added or replaced. Empty text removes a file.
func Folder(base []model.File, changes map[string]string) (files []*charterv1.File) {
	all := slices.DeleteFunc(slices.Clone(base), func(f model.File) bool { _, changed := changes[f.Path]; return changed })
	for path, text := range changes {
		if text != "" {
			all = append(all, model.File{Path: path, Data: []byte(text)})
		}
	}
	for _, file := range model.SortFiles(all) {
		files = append(files, &charterv1.File{Path: file.Path, Content: &charterv1.File_Data{Data: file.Data}})
	}
	return files
}

// Publish makes the files a fleet's live revision.
func (s *Server) Publish(t testing.TB, fleet string, files []*charterv1.File) *charterv1.PublishResponse {
	t.Helper()
	response, err := s.Admin.Constitution.Publish(t.Context(), &charterv1.PublishRequest{Fleet: fleet, Files: files})
	require.NoError(t, err)
	return response
}

// Apply publishes the starter, with the given changes, to the default fleet.
func (s *Server) Apply(t testing.TB, changes map[string]string) *charterv1.PublishResponse {
	t.Helper()
	return s.Publish(t, server.DefaultFleet, Folder(constitution.Starter(), changes))
}

// Session starts a session in the default fleet, as the orchestrator.
func (s *Server) Session(t testing.TB) *client.Session {
	t.Helper()
	session, err := s.Orchestrator.StartSession(t.Context(), &charterv1.StartSessionRequest{Agent: "coder", Task: "Fix the division", WorkspaceRoot: Root})
	require.NoError(t, err)
	return session
}

// SQL connects to the database as its owner.
func (s *Server) SQL(t testing.TB) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), s.DatabaseURL)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

// Column runs a query as the database's owner, and returns its one column.
func Column[T any](t testing.TB, s *Server, sql string, args ...any) []T {
	t.Helper()
	conn := s.SQL(t)
	defer conn.Close(t.Context())
	rows, err := conn.Query(t.Context(), sql, args...)
	require.NoError(t, err)
	values, err := pgx.CollectRows(rows, pgx.RowTo[T])
	require.NoError(t, err)
	return values
}

// Bash returns a shell action.
func Bash(command string) *charterv1.Action { return &charterv1.Action{Tool: "Bash", Command: command} }

// Write returns an action that writes a file.
func Write(path, content string) *charterv1.Action {
	return &charterv1.Action{Tool: "Write", Path: path, Content: content}
}
