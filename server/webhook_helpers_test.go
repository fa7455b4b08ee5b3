package server_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/servertest"
)

// webhookCredential is the path of every receiver, and must show nowhere.
const webhookCredential = "quietly-kept-path"

// posted is one request that a receiver got.
type posted struct {
	header http.Header
	body   []byte
	Type   string
	Data   map[string]any
}

func (p posted) id() string { return p.header.Get("webhook-id") }

func (p posted) verify(secret string) error {
	verifier, err := standardwebhooks.NewWebhook(secret)
	if err != nil {
		return err
	}
	return verifier.Verify(p.body, p.header)
}

// receiver is a webhook with its other end, on loopback.
type receiver struct {
	t            *testing.T
	name, secret string
	requests     chan posted
}

// addWebhook creates the webhook as the admin, for all fleets unless it names some. With no answer, the receiver accepts everything.
func addWebhook(t *testing.T, s *servertest.Server, req *charterv1.CreateWebhookRequest, answer func(http.ResponseWriter, *http.Request, posted)) *receiver {
	t.Helper()
	r := &receiver{t: t, name: req.GetName(), requests: make(chan posted, 1000)}
	listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		p := posted{header: request.Header}
		p.body, _ = io.ReadAll(request.Body)
		assert.NoError(t, json.Unmarshal(p.body, &p))
		r.requests <- p
		if answer != nil {
			answer(w, request, p)
		}
	}))
	t.Cleanup(listener.Close)
	req.Url, req.AllFleets = listener.URL+"/"+webhookCredential, len(req.GetFleets()) == 0
	created, err := s.Admin.Webhooks.CreateWebhook(t.Context(), req)
	require.NoError(t, err)
	r.secret = created.GetSecret()
	return r
}

func webhookNamed(name string) *charterv1.CreateWebhookRequest {
	return &charterv1.CreateWebhookRequest{Name: name}
}

// next waits for a request, and verifies its signature.
func (r *receiver) next() (p posted) {
	r.t.Helper()
	select {
	case p = <-r.requests:
		require.NoError(r.t, p.verify(r.secret))
	case <-time.After(time.Minute):
		require.FailNow(r.t, "no message came", r.name)
	}
	return p
}

// taken returns the requests that have come since it was last called.
func (r *receiver) taken() (all []posted) {
	r.t.Helper()
	for len(r.requests) > 0 {
		all = append(all, r.next())
	}
	return all
}

// actions is taken, for messages about actions.
func (r *receiver) actions() (actions []string) {
	r.t.Helper()
	for _, p := range r.taken() {
		actions = append(actions, p.Data["action"].(string))
	}
	return actions
}

func (r *receiver) status(s *servertest.Server) *charterv1.Webhook {
	r.t.Helper()
	listed, err := s.Admin.Webhooks.ListWebhooks(r.t.Context(), &charterv1.ListWebhooksRequest{})
	require.NoError(r.t, err)
	for _, webhook := range listed.GetWebhooks() {
		if webhook.GetName() == r.name {
			return webhook
		}
	}
	require.FailNow(r.t, "the webhook is not listed", r.name)
	return nil
}

// deliver runs one round of the background job, to the end of its last request.
func deliver(t *testing.T, s *servertest.Server) {
	t.Helper()
	require.NoError(t, s.Dispatcher().Poll(t.Context()))
	s.Dispatcher().Wait()
}

// elapse makes the webhooks' timers stand as they would after that much time.
func elapse(t *testing.T, s *servertest.Server, length time.Duration) {
	t.Helper()
	servertest.Column[int](t, s, `
		WITH moved AS (UPDATE charter.webhooks SET leased_until = leased_until - $1::interval, paused_until = paused_until - $1::interval)
		UPDATE charter.webhook_deliveries
		SET queued_at = queued_at - $1::interval, due_at = due_at - $1::interval, attempted_at = attempted_at - $1::interval RETURNING 1`, length)
}

// askToWrite raises an ask, under the rule of startAsking, and returns its id.
func askToWrite(t *testing.T, session *client.Session, path string) string {
	t.Helper()
	return requireEffect(t, session, servertest.Write(path, "replicas: 3"), ask, "prod").GetEscalationId()
}
