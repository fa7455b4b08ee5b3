package server

import (
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	// keyInterval is how often a replica says that its console key is still in use.
	keyInterval = 10 * time.Minute
	// keyMemory is how long after that the key counts as some replica's.
	keyMemory = 3 * keyInterval
)

// CheckKeys returns what is amiss with this replica's keys, as far as the database shows. Call it at the start.
func (s *Server) CheckKeys(ctx context.Context) (problems []error) {
	if err := s.store.Auditor().CheckKey(ctx, s.keys); err != nil {
		problems = append(problems, fmt.Errorf("this replica cannot take checkpoints, prune or erase: %w", err))
	}
	switch others, err := s.store.NoteConsoleKey(ctx, s.consoleKey, keyMemory); {
	case err != nil:
		problems = append(problems, fmt.Errorf("compare the console key with the other replicas': %w", err))
	case others:
		problems = append(problems, errors.New(
			"console.key differs from the one that this database was lately served with, so people will be signed out; every replica needs the same key"))
	}
	if err := s.webhooks.CheckKeys(ctx); err != nil {
		problems = append(problems, err)
	}
	return problems
}

func (s *Server) noteConsoleKey(ctx context.Context) error {
	_, err := s.store.NoteConsoleKey(ctx, s.consoleKey, keyMemory)
	return err
}
