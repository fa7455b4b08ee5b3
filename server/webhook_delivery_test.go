package server_test

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/servertest"
)

func TestAReceiverThatFailsHangsAndRecoversGetsEverything(t *testing.T) {
	t.Parallel()
	s, session := startAsking(t)
	var attempts atomic.Int32
	r := addWebhook(t, s, webhookNamed("flaky"), func(w http.ResponseWriter, request *http.Request, _ posted) {
		switch attempts.Add(1) {
		case 1:
			http.Error(w, "what only the receiver knows", http.StatusInternalServerError)
		case 2:
			<-request.Context().Done()
		}
	})
	id := askToWrite(t, session, "prod/a")
	deliver(t, s)
	first := r.next()
	status := r.status(s)
	assert.EqualValues(t, 1, status.GetPending())
	assert.Equal(t, "the receiver answered 500 Internal Server Error", status.GetLastError())
	assert.Equal(t, []bool{true}, servertest.Column[bool](t, s, `SELECT due_at - attempted_at BETWEEN '1.6 s' AND '2 s' FROM charter.webhook_deliveries`))

	// The replica stops while the receiver hangs.
	elapse(t, s, time.Minute)
	require.NoError(t, s.Dispatcher().Poll(t.Context()))
	second := r.next()
	s.Dispatcher().Stop()

	require.NoError(t, answerEscalation(t, s, id, charterv1.Resolution_RESOLUTION_APPROVE))
	askToWrite(t, session, "prod/b")
	_, err := session.End(t.Context())
	require.NoError(t, err)
	pruned, err := pruneLedger(t, s.Admin, nil)
	require.NoError(t, err)
	require.Positive(t, pruned.GetPruned())

	restarted := s.Replica(t)
	deliver(t, restarted)
	fresh, third := r.next(), r.next()
	assert.Equal(t, "prod/b", fresh.Data["action"])
	assert.Equal(t, []string{first.id(), first.id()}, []string{second.id(), third.id()})
	assert.NotEqual(t, first.id(), fresh.id())
	assert.Equal(t, []any{"open", "approved"}, []any{first.Data["state"], third.Data["state"]})

	elapse(t, s, time.Hour)
	deliver(t, restarted)
	assert.Empty(t, r.taken())
	assert.Zero(t, r.status(s).GetPending())
	assert.NotNil(t, r.status(s).GetLastDeliveredAt())
}

func TestAHangingReceiverHoldsUpNothingElse(t *testing.T) {
	t.Parallel()
	s, session := startAsking(t)
	s.WebhookSender().Timeout = time.Hour
	var hanging []*receiver
	for i := range 14 { // More than the pool has connections.
		hanging = append(hanging, addWebhook(t, s, webhookNamed(fmt.Sprint("hangs-", i)), func(_ http.ResponseWriter, request *http.Request, _ posted) {
			<-request.Context().Done()
		}))
	}
	defer s.Dispatcher().Stop()
	askToWrite(t, session, "prod/a")
	require.NoError(t, s.Dispatcher().Poll(t.Context()))
	for _, r := range hanging {
		r.next()
	}
	assert.Empty(t, servertest.Column[string](t, s, `
		SELECT query FROM pg_stat_activity WHERE datname = current_database() AND backend_type = 'client backend' AND state LIKE 'idle in transaction%'`))

	healthy := addWebhook(t, s, webhookNamed("healthy"), nil)
	askToWrite(t, session, "prod/b")
	require.NoError(t, s.Dispatcher().Poll(t.Context()))
	assert.Equal(t, "prod/b", healthy.next().Data["action"])
	deleted, err := s.Admin.Webhooks.DeleteWebhook(t.Context(), &charterv1.DeleteWebhookRequest{Name: "hangs-0"})
	require.NoError(t, err)
	assert.EqualValues(t, 2, deleted.GetUndelivered())
}

func TestARefusedMessageWaitsBehindOthersAndIsGivenUpInTheOpen(t *testing.T) {
	t.Parallel()
	s, session := startAsking(t)
	var mended atomic.Bool
	r := addWebhook(t, s, webhookNamed("picky"), func(w http.ResponseWriter, _ *http.Request, p posted) {
		if p.Data["action"] == "prod/refused" && !mended.Load() {
			w.WriteHeader(http.StatusBadRequest)
		}
	})
	askToWrite(t, session, "prod/refused")
	askToWrite(t, session, "prod/a")
	deliver(t, s)
	assert.Equal(t, []string{"prod/refused", "prod/a"}, r.actions()[:2])

	elapse(t, s, 72*time.Hour)
	askToWrite(t, session, "prod/b")
	deliver(t, s)
	assert.Equal(t, []string{"prod/b", "prod/refused"}, r.actions())
	elapse(t, s, 26*24*time.Hour)
	require.NoError(t, s.Dispatcher().Forget(t.Context()))
	deliver(t, s)
	assert.Empty(t, r.taken())
	assert.EqualValues(t, 1, r.status(s).GetFailed())
	list := func(req *charterv1.ListWebhookDeliveriesRequest) (listed []string) {
		for req.PageSize = 1; ; {
			page, err := s.Admin.Webhooks.ListWebhookDeliveries(t.Context(), req)
			require.NoError(t, err)
			for _, d := range page.GetDeliveries() {
				listed = append(listed, d.GetState().String()[len("WEBHOOK_DELIVERY_STATE_"):]+" "+d.GetLastError())
			}
			if req.PageToken = page.GetNextPageToken(); req.GetPageToken() == "" {
				return listed
			}
		}
	}
	const failed = "FAILED the receiver answered 400 Bad Request"
	assert.Equal(t, []string{"DELIVERED ", "DELIVERED ", failed}, list(&charterv1.ListWebhookDeliveriesRequest{}))
	assert.Equal(t, []string{failed}, list(&charterv1.ListWebhookDeliveriesRequest{Name: r.name, State: charterv1.WebhookDeliveryState_WEBHOOK_DELIVERY_STATE_FAILED}))

	// However long no replica runs, what is pending stays.
	retried, err := s.Admin.Webhooks.RetryWebhookDeliveries(t.Context(), &charterv1.RetryWebhookDeliveriesRequest{Name: r.name})
	require.NoError(t, err)
	assert.EqualValues(t, 1, retried.GetPending())
	elapse(t, s, 31*24*time.Hour)
	require.NoError(t, s.Dispatcher().Forget(t.Context()))
	mended.Store(true)
	deliver(t, s)
	assert.Equal(t, []string{"prod/refused"}, r.actions())
	assert.Equal(t, []string{"DELIVERED the receiver answered 400 Bad Request"}, list(&charterv1.ListWebhookDeliveriesRequest{}))
}

func TestRetryAfterPausesTheWholeWebhook(t *testing.T) {
	t.Parallel()
	s, session := startAsking(t)
	var attempts atomic.Int32
	r := addWebhook(t, s, webhookNamed("busy"), func(w http.ResponseWriter, _ *http.Request, _ posted) {
		if attempts.Add(1) == 1 {
			w.Header().Set("Retry-After", "1200")
			w.WriteHeader(http.StatusTooManyRequests)
		}
	})
	askToWrite(t, session, "prod/a")
	askToWrite(t, session, "prod/b")
	deliver(t, s)
	elapse(t, s, 15*time.Minute)
	deliver(t, s)
	assert.Equal(t, []string{"prod/a"}, r.actions())
	assert.NotNil(t, r.status(s).GetPausedUntil())

	elapse(t, s, 5*time.Minute)
	deliver(t, s)
	assert.ElementsMatch(t, []string{"prod/a", "prod/b"}, r.actions())
	assert.Nil(t, r.status(s).GetPausedUntil())
}

func TestReplicasThatRaceSendEachMessageOnceAndInOrder(t *testing.T) {
	t.Parallel()
	s, session := startAsking(t)
	r := addWebhook(t, s, webhookNamed("shared"), nil)
	replicas := []*servertest.Server{s, s.Replica(t), s.Replica(t)}
	var want []string
	for round := range 8 {
		for i := range 3 {
			want = append(want, fmt.Sprintf("prod/%d-%d", round, i))
			askToWrite(t, session, want[len(want)-1])
		}
		var polls sync.WaitGroup
		for _, replica := range replicas {
			polls.Go(func() { assert.NoError(t, replica.Dispatcher().Poll(t.Context())) })
		}
		polls.Wait()
	}
	for _, replica := range replicas {
		replica.Dispatcher().Wait()
	}
	deliver(t, s)
	assert.Equal(t, want, r.actions())
}

func TestAnotherReplicaTakesOverOnlyOnceALeaseEnds(t *testing.T) {
	t.Parallel()
	s, session := startAsking(t)
	s.WebhookSender().Timeout = time.Hour
	var attempts atomic.Int32
	r := addWebhook(t, s, webhookNamed("shared"), func(_ http.ResponseWriter, request *http.Request, _ posted) {
		if attempts.Add(1) == 1 {
			<-request.Context().Done()
		}
	})
	other := s.Replica(t)
	defer s.Dispatcher().Stop()
	askToWrite(t, session, "prod/a")
	require.NoError(t, s.Dispatcher().Poll(t.Context()))
	stuck := r.next()
	deliver(t, other)
	assert.Empty(t, r.taken())

	elapse(t, s, 30*time.Second)
	deliver(t, other)
	assert.Equal(t, stuck.id(), r.next().id())
	assert.Zero(t, r.status(s).GetPending())
}

func TestARunningServerDeliversByItself(t *testing.T) {
	t.Parallel()
	s, session := startAsking(t)
	r := addWebhook(t, s, webhookNamed("live"), nil)
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { s.Run(ctx) })
	defer running.Wait()
	defer stop()
	id := askToWrite(t, session, "prod/a")
	assert.Equal(t, id, r.next().Data["escalation_id"])
}
