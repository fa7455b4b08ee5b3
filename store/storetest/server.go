package storetest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/testcontainers/testcontainers-go"
	"github.com/testcontainers/testcontainers-go/modules/postgres"

	"github.com/charter-governance/charter/store/localpg"
)

const (
	urlVariable    = "CHARTER_TEST_DATABASE_URL"
	majorVariable  = "CHARTER_TEST_POSTGRES_MAJOR"
	image          = "postgres:17-alpine"
	maxConnections = "300"
	dockerPatience = 3 * time.Second
)

// server is a Postgres on which databases can be created.
type server struct {
	url  string
	stop func()
}

// startServer fails rather than let tests pass on another version than the one that was asked for.
func startServer(ctx context.Context) (*server, error) {
	s, err := startAny(ctx)
	want := os.Getenv(majorVariable)
	if err != nil || want == "" {
		return s, err
	}
	got, err := s.major(ctx)
	if err == nil && got != want {
		err = fmt.Errorf("%s is %s, but the server is PostgreSQL %s", majorVariable, want, got)
	}
	if err != nil {
		s.stop()
		return nil, err
	}
	return s, nil
}

func (s *server) major(ctx context.Context) (major string, _ error) {
	conn, err := s.connect(ctx)
	if err != nil {
		return "", err
	}
	defer conn.Close(ctx)
	err = conn.QueryRow(ctx, `SELECT (current_setting('server_version_num')::int / 10000)::text`).Scan(&major)
	return major, err
}

func startAny(ctx context.Context) (*server, error) {
	if url := os.Getenv(urlVariable); url != "" {
		return &server{url: url, stop: func() {}}, nil
	}
	if os.Getenv(majorVariable) == "" && dockerAnswers(ctx) {
		s, err := startContainer(ctx)
		if err == nil {
			return s, nil
		}
		// An engine may answer and yet be unable to pull the image.
		fmt.Fprintf(os.Stderr, "storetest: using a private Postgres, because the container did not start: %v\n", err)
	}
	return startPrivate(ctx)
}

func dockerAnswers(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, dockerPatience)
	defer cancel()
	answer := make(chan bool, 1)
	go func() {
		healthy := false
		defer func() {
			_ = recover() // testcontainers may panic when it finds no engine
			answer <- healthy
		}()
		if provider, err := testcontainers.NewDockerProvider(); err == nil {
			defer provider.Close()
			healthy = provider.Health(ctx) == nil
		}
	}()
	select {
	case healthy := <-answer:
		return healthy
	case <-ctx.Done():
		return false
	}
}

func startContainer(ctx context.Context) (*server, error) {
	container, err := postgres.Run(ctx, image,
		postgres.WithPassword(rand.Text()),
		testcontainers.WithCmdArgs("-c", "max_connections="+maxConnections),
		postgres.BasicWaitStrategies(),
	)
	var url string
	if err == nil {
		url, err = container.ConnectionString(ctx, "sslmode=disable")
	}
	if err != nil {
		return nil, errors.Join(err, testcontainers.TerminateContainer(container))
	}
	// If this fails, testcontainers' reaper removes the container.
	return &server{url: url, stop: func() { _ = testcontainers.TerminateContainer(container) }}, nil
}

func startPrivate(ctx context.Context) (*server, error) {
	dir, err := os.MkdirTemp("", "charter-test-")
	if err != nil {
		return nil, err
	}
	private, err := localpg.Start(ctx, localpg.Options{
		Dir:        dir,
		Disposable: true,
		Settings:   map[string]string{"max_connections": maxConnections},
	})
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return &server{url: private.URL(), stop: private.Stop}, nil
}
