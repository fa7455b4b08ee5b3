package server

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strconv"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/insight"
	"github.com/charter-governance/charter/server/internal/paging"
	"github.com/charter-governance/charter/server/internal/sliceutil"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

const (
	driftInterval = 10 * time.Second
	driftBatch    = 2_000
	// How long one look at the ledgers may go on starting batches. Reading an entry costs Postgres
	// as much as appending it, so under a flood the background job falls behind rather than slow decisions.
	backgroundDriftBudget = 200 * time.Millisecond
	requestedDriftBudget  = 3 * time.Second
)

type insightService struct {
	charterv1.UnsafeInsightServiceServer
	*Server
}

func (s insightService) ListDrift(ctx context.Context, req *charterv1.ListDriftRequest) (*charterv1.ListDriftResponse, error) {
	reach, err := s.lookup.ListScope(ctx, req.GetFleet())
	if err != nil {
		return nil, err
	}
	response := &charterv1.ListDriftResponse{Method: insight.DriftMethod}
	if response.UnreadEntries, err = s.followLedgers(ctx, reach, requestedDriftBudget); err != nil {
		return nil, err
	}
	var agents []string
	if req.GetAgent() != "" {
		agents = []string{req.GetAgent()}
	}
	stored, next, err := paging.Fetch(req,
		func(m store.DriftMonitor) store.AgentKey { return m.AgentKey },
		func(after store.AgentKey, limit int) ([]store.DriftMonitor, error) {
			return s.store.DriftMonitors(ctx, reach, agents, after, limit)
		})
	for _, m := range stored {
		var monitor insight.Monitor
		if err := json.Unmarshal(m.State, &monitor); err != nil {
			return nil, err
		}
		response.Agents = append(response.Agents, &charterv1.AgentDrift{Fleet: m.Fleet, Agent: m.Agent, Series: sliceutil.Map(monitor.Series(), seriesToProto)})
	}
	response.NextPageToken = next
	return response, err
}

func (s *Server) monitorDrift(ctx context.Context) error {
	_, err := s.followLedgers(ctx, model.FleetScope{AllFleets: true}, backgroundDriftBudget)
	return err
}

// followLedgers feeds the monitors what was appended before the call, a batch of each fleet in
// turn, and returns how many entries its time left unread.
func (s *Server) followLedgers(ctx context.Context, reach model.FleetScope, budget time.Duration) (unread int64, _ error) {
	deadline := time.Now().Add(budget)
	queue, err := s.store.DriftBacklogs(ctx, reach)
	for len(queue) > 0 && time.Now().Before(deadline) {
		backlog := queue[0]
		queue = queue[1:]
		readSeq, batchErr := s.followBatch(ctx, backlog)
		if err = errors.Join(err, batchErr); batchErr == nil && readSeq < backlog.HeadSeq {
			backlog.ReadSeq = readSeq
			queue = append(queue, backlog)
		}
	}
	for _, backlog := range queue {
		unread += backlog.HeadSeq - backlog.ReadSeq
	}
	return unread, err
}

// followBatch needs no lock. Every replica that reads the same entries derives the same
// escalations, and raises them before it saves, so a race or a crash can neither add nor lose one.
func (s *Server) followBatch(ctx context.Context, backlog store.Backlog) (readSeq int64, _ error) {
	observations, readSeq, err := s.store.Observations(ctx, backlog, driftBatch)
	if err != nil {
		return 0, err
	}
	monitors, err := s.monitorsOf(ctx, backlog.Fleet, observations)
	if err != nil {
		return 0, err
	}
	for _, o := range observations {
		if alarm, raised := monitors[o.Agent].Observe(o); raised {
			if err := s.raiseDrift(ctx, backlog.Fleet, o.Agent, alarm); err != nil {
				return 0, err
			}
		}
	}
	var changed []store.DriftMonitor
	for agent, monitor := range monitors {
		state, err := json.Marshal(monitor)
		if err != nil {
			return 0, err
		}
		changed = append(changed, store.DriftMonitor{AgentKey: store.AgentKey{Fleet: backlog.Fleet, Agent: agent}, State: state})
	}
	return s.store.SaveDrift(ctx, backlog, readSeq, changed)
}

func (s *Server) monitorsOf(ctx context.Context, fleet string, observations []model.Observation) (map[string]*insight.Monitor, error) {
	monitors := map[string]*insight.Monitor{}
	for _, o := range observations {
		if monitors[o.Agent] == nil {
			monitors[o.Agent] = &insight.Monitor{}
		}
	}
	stored, err := s.store.DriftMonitors(ctx, model.FleetScope{Fleets: []string{fleet}}, slices.Collect(maps.Keys(monitors)), store.AgentKey{}, len(monitors))
	for _, m := range stored {
		err = errors.Join(err, json.Unmarshal(m.State, monitors[m.Agent]))
	}
	return monitors, err
}

func (s *Server) raiseDrift(ctx context.Context, fleet, agent string, alarm insight.Alarm) error {
	_, err := s.store.Append(ctx, store.Entry{Fleet: fleet, Kind: model.EntryEscalationRaised, Actor: model.System, Body: model.EscalationRaised{
		ID:   store.EscalationID(model.EscalationDrift, fleet, strconv.FormatInt(alarm.Seq, 10)),
		Kind: model.EscalationDrift, Summary: summarize(alarm.Summary), Agent: agent,
	}})
	if errors.Is(err, store.ErrDuplicate) {
		return nil
	}
	return err
}

func seriesToProto(s insight.Series) *charterv1.DriftSeries {
	return &charterv1.DriftSeries{
		Metric: toEnum[charterv1.DriftMetric](s.Metric), FailureMode: toEnum[charterv1.FailureMode](s.Mode),
		Comparisons: sliceutil.Map(s.Comparisons, func(c insight.Comparison) *charterv1.DriftComparison {
			return &charterv1.DriftComparison{
				Split: toEnum[charterv1.DriftSplit](c.Split), Baseline: proportionToProto(c.Baseline), Observed: proportionToProto(c.Observed),
				Z: c.Z, Trend: toEnum[charterv1.Trend](c.Trend),
			}
		}),
		Windows: sliceutil.Map(s.Windows, func(w insight.Window) *charterv1.DriftWindow {
			return &charterv1.DriftWindow{EndedAt: timestamppb.New(w.EndedAt), Observed: proportionToProto(w.Proportion)}
		}),
	}
}

func proportionToProto(p insight.Proportion) *charterv1.Proportion {
	return &charterv1.Proportion{Count: int32(p.Count), Total: int32(p.Total), Rate: p.Rate()}
}
