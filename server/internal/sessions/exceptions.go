package sessions

import (
	"context"
	"fmt"

	"github.com/charter-governance/charter/server/model"
)

const (
	maxExceptionBytes = 2 << 20
	exceptionOverhead = 400
)

// fleetExceptions are those that were active at some time during an epoch. Any may have expired since.
type fleetExceptions struct {
	epoch  int64
	active []model.Exception
}

// Exceptions returns the fleet's, which the caller must not change. They are read once in each epoch, when a rule first fires.
func (s *Step) Exceptions(ctx context.Context) ([]model.Exception, error) {
	if known, found := s.runner.exceptions.Get(s.Fleet.Name); found && known.epoch == s.Fleet.Epoch {
		return known.active, nil
	}
	if s.inMemory {
		return nil, ErrNotInMemory
	}
	active, err := s.DB.ActiveExceptions(ctx, s.Fleet.Name)
	if err != nil {
		return nil, fmt.Errorf("reading the exceptions: %w", err)
	}
	bytes := exceptionOverhead
	for i := range active {
		active[i].Reason = "" // No verdict reads it.
		bytes += exceptionOverhead + len(active[i].RuleID)
	}
	s.runner.exceptions.Put(s.Fleet.Name, fleetExceptions{s.Fleet.Epoch, active}, bytes)
	return active, nil
}
