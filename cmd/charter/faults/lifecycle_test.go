package faults_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/status"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/servertest"
	"github.com/charter-governance/charter/store/storetest"
)

func TestSIGTERMDrains(t *testing.T) {
	p := serve(t)
	ctx, session := t.Context(), p.Session(t)
	busy, idle := streaming(t, p.Server).Session(session.ID), streaming(t, p.Server).Session(session.ID)
	require.Equal(t, allow, effectOf(t, idle, harmless))
	health := must(grpc_health_v1.NewHealthClient(p.Admin.Conn()).Watch(ctx, &grpc_health_v1.HealthCheckRequest{}))(t)
	require.Equal(t, grpc_health_v1.HealthCheckResponse_SERVING, must(health.Recv())(t).GetStatus())
	events := must(p.Admin.Audit.WatchEvents(ctx, &charterv1.WatchEventsRequest{FromStart: true}))(t)
	must(events.Recv())(t)
	reflection := must(grpc_reflection_v1.NewServerReflectionClient(p.Admin.Conn()).ServerReflectionInfo(ctx))(t)
	require.NoError(t, reflection.Send(&grpc_reflection_v1.ServerReflectionRequest{MessageRequest: &grpc_reflection_v1.ServerReflectionRequest_ListServices{}}))
	must(reflection.Recv())(t)

	release := holdHead(t, p.Server)
	calls := []func() error{
		func() error { return errOf(session.Check(ctx, harmless)) },
		func() error { return errOf(busy.Check(ctx, harmless)) },
		func() error { return errOf(p.Orchestrator.StartSession(ctx, newAgent)) },
	}
	inFlight := crowd(len(calls), func(i int) error { return calls[i]() })
	p.awaitAgentCalls(t, len(calls)+2) // And the two streams.
	start := time.Now()
	require.NoError(t, p.cmd.Process.Signal(syscall.SIGTERM))

	assert.Equal(t, grpc_health_v1.HealthCheckResponse_NOT_SERVING, must(health.Recv())(t).GetStatus())
	code, _ := p.get(t, "/readyz")
	assert.Equal(t, http.StatusServiceUnavailable, code)
	assert.ErrorIs(t, end(health), io.EOF)
	assert.Equal(t, codes.Unavailable, status.Code(end(events)))
	assert.Equal(t, codes.Unavailable, status.Code(end(reflection)))

	release()
	assert.Equal(t, map[codes.Code]int{codes.OK: len(calls)}, inFlight())
	<-p.exited
	assert.Zero(t, p.cmd.ProcessState.ExitCode())
	assert.Less(t, time.Since(start), promptly, "a stream held the drain until it was forced")
}

// end reads a stream to the error that ends it.
func end[T any](stream interface{ Recv() (T, error) }) (err error) {
	for err == nil {
		_, err = stream.Recv()
	}
	return err
}

func TestNoGoroutineOutlivesAServer(t *testing.T) {
	storetest.URL(t) // The shared Postgres has goroutines of its own.
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	t.Run("server", func(t *testing.T) {
		s := servertest.Start(t)
		ctx, stop := context.WithCancel(t.Context())
		running := crowd(1, func(int) error { s.Run(ctx); return nil })
		populate(t, s)
		require.NoError(t, s.Store.Ping(ctx))
		stop()
		running()
	})
}

func TestReplicasStartTogetherOnAnEmptyDatabase(t *testing.T) {
	dir, url := t.TempDir(), storetest.EmptyURL(t)
	var replicas []*process
	for range 4 {
		replicas = append(replicas, launch(t, dir, url, nil))
	}
	bootstraps := 0
	for _, p := range replicas {
		if p.await(t).connect(t).ready.FirstStart {
			bootstraps++
		}
		assert.Equal(t, deny, effectOf(t, p.Session(t), forcePush))
	}
	assert.Equal(t, 1, bootstraps)
	assert.NoFileExists(t, filepath.Join(dir, "admin.token.previous"))
}

func TestMigrateRecoverAndANewerSchema(t *testing.T) {
	t.Parallel()
	url := storetest.EmptyURL(t)
	assert.Contains(t, must(run(t, "migrate", "--database-url", url))(t), "Migrated the schema from version 0")
	assert.Contains(t, must(run(t, "migrate", "--database-url", url))(t), "The schema is current")

	p := serveOn(t, t.TempDir(), url)
	assert.Equal(t, p.ready.HTTP, p.saved(t, "http-addr"))
	secret := strings.TrimSpace(must(run(t, "token", "recover", "--database-url", url))(t))
	assert.NotEqual(t, p.AdminToken, secret)
	must(p.Dial(t, secret).Fleets.CreateFleet(t.Context(), &charterv1.CreateFleetRequest{Name: "recovered"}))(t)

	must(p.SQL(t).Exec(t.Context(), `UPDATE charter.schema_migrations SET version = version + 1`))(t)
	for _, args := range [][]string{{"migrate"}, {"token", "recover"}, {"serve", "--listen", "127.0.0.1:0", "--http", ""}} {
		output, err := run(t, append(args, "--database-url", url)...)
		require.Error(t, err)
		assert.Contains(t, output, "upgrade Charter")
	}
}

func TestTLS(t *testing.T) {
	t.Parallel()
	// httptest has a certificate for 127.0.0.1, and a client that trusts it.
	lender := httptest.NewTLSServer(http.NotFoundHandler())
	defer lender.Close()
	certFile, keyFile := filepath.Join(t.TempDir(), "cert.pem"), filepath.Join(t.TempDir(), "key.pem")
	key := must(x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey))(t)
	require.NoError(t, os.WriteFile(certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}), 0o600))
	require.NoError(t, os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
	roots := x509.NewCertPool()
	roots.AddCert(lender.Certificate())

	p := serveOn(t, t.TempDir(), storetest.URL(t), "--tls-cert", certFile, "--tls-key", keyFile)
	secure := dial(t, p.saved(t, "addr"), client.Options{Token: p.AdminToken, TLS: &tls.Config{RootCAs: roots}})
	must(secure.Access.WhoAmI(t.Context(), &charterv1.WhoAmIRequest{}))(t)
	assert.Equal(t, codes.Unavailable, status.Code(errOf(p.Admin.Access.WhoAmI(t.Context(), &charterv1.WhoAmIRequest{}))), "in plaintext")

	require.Contains(t, p.ready.HTTP, "https://")
	response, err := lender.Client().Get(p.ready.HTTP + "/readyz")
	require.NoError(t, err)
	defer response.Body.Close()
	assert.Equal(t, http.StatusOK, response.StatusCode)
}

func TestPlaintextOffLoopbackIsRefused(t *testing.T) {
	t.Parallel()
	for _, flag := range []string{"--listen", "--http"} {
		// With no valid database, nothing is bound even if the guard fails.
		args := []string{"serve", "--database-url", "postgres://[", flag, "0.0.0.0:0"}
		output, err := run(t, args...)
		require.Error(t, err)
		assert.Contains(t, output, "tokens would travel in the clear")
		output, _ = run(t, append(args, "--plaintext")...)
		assert.Contains(t, output, "the database URL is not valid")
	}
}
