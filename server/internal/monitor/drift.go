// Package monitor feeds recorded work to package insight, and acts on what that finds: it raises an
// escalation for an agent that drifts, flags a skill that goes with worse reports, and drafts skills.
package monitor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/charter-governance/charter/server/insight"
	"github.com/charter-governance/charter/server/internal/paging"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

const (
	// DriftInterval is how often Drift.Run should be called.
	DriftInterval = 10 * time.Second

	driftBatchSize = 2_000
	// The budgets bound how long new batches are started. Reading an entry costs Postgres as much as
	// appending it, so under a flood the background job falls behind rather than slow decisions.
	backgroundBudget = 200 * time.Millisecond
	requestBudget    = 3 * time.Second
	maxSummaryBytes  = 1024
)

// Drift keeps one insight.Monitor for each agent in the database, and feeds them the ledgers.
type Drift struct{ Store *store.Store }

// AgentDrift is the rates of one agent.
type AgentDrift struct {
	store.AgentKey
	Series []insight.Series
}

// Run is one round of the background job.
func (d Drift) Run(ctx context.Context) error {
	_, err := d.catchUp(ctx, model.FleetScope{AllFleets: true}, backgroundBudget)
	return err
}

// DriftPage is a page of agents.
type DriftPage struct {
	Agents    []AgentDrift
	NextToken string
	// Unread counts the entries that the monitors had no time to read first.
	Unread int64
}

// List brings the monitors up to date, and returns a page of them: all, or the named agent's.
func (d Drift) List(ctx context.Context, scope model.FleetScope, agent string, req paging.Request) (page DriftPage, err error) {
	if page.Unread, err = d.catchUp(ctx, scope, requestBudget); err != nil {
		return DriftPage{}, err
	}
	var agents []string
	if agent != "" {
		agents = []string{agent}
	}
	stored, next, err := paging.Fetch(req,
		func(m store.DriftMonitor) store.AgentKey { return m.AgentKey },
		func(after store.AgentKey, limit int) ([]store.DriftMonitor, error) {
			return d.Store.DriftMonitors(ctx, scope, agents, after, limit)
		})
	for _, m := range stored {
		var monitor insight.Monitor
		if err := json.Unmarshal(m.State, &monitor); err != nil {
			return DriftPage{}, fmt.Errorf("decode the monitor of agent %q: %w", m.Agent, err)
		}
		page.Agents = append(page.Agents, AgentDrift{AgentKey: m.AgentKey, Series: monitor.Series()})
	}
	page.NextToken = next
	return page, err
}

// catchUp feeds the monitors what was appended before the call, a batch of each fleet in turn, and
// returns how many entries the budget left unread. A fleet that fails does not stop the others.
func (d Drift) catchUp(ctx context.Context, scope model.FleetScope, budget time.Duration) (unread int64, _ error) {
	deadline := time.Now().Add(budget)
	queue, err := d.Store.DriftBacklogs(ctx, scope)
	for len(queue) > 0 && time.Now().Before(deadline) {
		backlog := queue[0]
		queue = queue[1:]
		readSeq, batchErr := d.readBatch(ctx, backlog)
		if batchErr != nil {
			err = errors.Join(err, fmt.Errorf("monitor the drift of fleet %q: %w", backlog.Fleet, batchErr))
		} else if readSeq < backlog.HeadSeq {
			backlog.ReadSeq = readSeq
			queue = append(queue, backlog)
		}
	}
	for _, backlog := range queue {
		unread += backlog.HeadSeq - backlog.ReadSeq
	}
	return unread, err
}

// readBatch needs no lock. Every replica that reads the same entries derives the same escalations,
// and raises them before it saves, so a race or a crash can neither add nor lose one.
func (d Drift) readBatch(ctx context.Context, backlog store.Backlog) (readSeq int64, _ error) {
	observations, readSeq, err := d.Store.Observations(ctx, backlog, driftBatchSize)
	if err != nil {
		return 0, err
	}
	monitors, err := d.loadMonitors(ctx, backlog.Fleet, observations)
	if err != nil {
		return 0, fmt.Errorf("load the monitors: %w", err)
	}
	for _, o := range observations {
		if alarm, raised := monitors[o.Agent].Observe(o); raised {
			if err := d.escalate(ctx, backlog.Fleet, o.Agent, alarm); err != nil {
				return 0, fmt.Errorf("raise an escalation: %w", err)
			}
		}
	}
	var changed []store.DriftMonitor
	for agent, monitor := range monitors {
		state, err := json.Marshal(monitor)
		if err != nil {
			return 0, fmt.Errorf("encode the monitor of agent %q: %w", agent, err)
		}
		changed = append(changed, store.DriftMonitor{AgentKey: store.AgentKey{Fleet: backlog.Fleet, Agent: agent}, State: state})
	}
	return d.Store.SaveDrift(ctx, backlog, readSeq, changed)
}

func (d Drift) loadMonitors(ctx context.Context, fleet string, observations []model.Observation) (map[string]*insight.Monitor, error) {
	monitors := map[string]*insight.Monitor{}
	for _, o := range observations {
		if monitors[o.Agent] == nil {
			monitors[o.Agent] = &insight.Monitor{}
		}
	}
	stored, err := d.Store.DriftMonitors(ctx, model.FleetScope{Fleets: []string{fleet}}, slices.Collect(maps.Keys(monitors)), store.AgentKey{}, len(monitors))
	for _, m := range stored {
		err = errors.Join(err, json.Unmarshal(m.State, monitors[m.Agent]))
	}
	return monitors, err
}

func (d Drift) escalate(ctx context.Context, fleet, agent string, alarm insight.Alarm) error {
	_, err := d.Store.Append(ctx, store.Entry{Fleet: fleet, Kind: model.EntryEscalationRaised, Actor: model.System, Body: model.EscalationRaised{
		ID:   store.EscalationID(model.EscalationDrift, fleet, strconv.FormatInt(alarm.Seq, 10)),
		Kind: model.EscalationDrift, Summary: model.Clip(alarm.Summary, maxSummaryBytes), Agent: agent,
	}})
	if errors.Is(err, store.ErrDuplicate) {
		return nil
	}
	return err
}
