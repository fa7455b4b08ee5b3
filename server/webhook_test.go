package server_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"google.golang.org/grpc/codes"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server"
	"github.com/charter-governance/charter/server/servertest"
)

func refuseAll(w http.ResponseWriter, _ *http.Request, _ posted) { w.WriteHeader(http.StatusGone) }

func TestAWebhooksLifeIsOnRecordAndItsCredentialsAreNot(t *testing.T) {
	t.Parallel()
	s, session := startAsking(t)
	ctx := t.Context()
	var log bytes.Buffer
	s.Server = server.New(server.Config{Store: s.Store, Logger: slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))})
	r := addWebhook(t, s, webhookNamed("pager"), refuseAll)
	askToWrite(t, session, "prod/a")
	deliver(t, s)
	require.NotEmpty(t, r.taken())
	assert.Contains(t, log.String(), "410 Gone")

	former := r.secret
	rotated, err := s.Admin.Webhooks.RotateWebhookSecret(ctx, &charterv1.RotateWebhookSecretRequest{Name: r.name, Reason: "routine"})
	require.NoError(t, err)
	r.secret = rotated.GetSecret()
	require.NotEqual(t, former, r.secret)
	require.Empty(t, ledgerFaults(t, s.Admin, nil))
	test := func() *charterv1.TestWebhookResponse {
		tested, err := s.Admin.Webhooks.TestWebhook(ctx, &charterv1.TestWebhookRequest{Name: r.name})
		require.NoError(t, err)
		return tested
	}
	tested := test()
	assert.False(t, tested.GetDelivered())
	assert.Equal(t, "the receiver answered 410 Gone", tested.GetError())
	assert.NoError(t, r.next().verify(former))

	asOwner(t, s, `UPDATE charter.webhooks SET rotated_at = rotated_at - interval '25 hours'`)
	test()
	assert.Error(t, r.next().verify(former))

	asOwner(t, s, `UPDATE charter.webhooks SET url = url || '/swapped'`)
	faults := ledgerFaults(t, s.Admin, nil)
	require.Len(t, faults, 1)
	assert.Contains(t, faults[0], `webhook "pager" has fingerprint`)
	deliveries, err := s.Admin.Webhooks.ListWebhookDeliveries(ctx, &charterv1.ListWebhookDeliveriesRequest{})
	require.NoError(t, err)
	shown := fmt.Sprint(log.String(), faults, r.status(s), deliveries)

	_, err = s.Admin.Webhooks.DeleteWebhook(ctx, &charterv1.DeleteWebhookRequest{Name: r.name, Reason: "replaced"})
	require.NoError(t, err)
	successor := addWebhook(t, s, webhookNamed(r.name), nil)
	deliver(t, s)
	assert.Empty(t, successor.taken())
	require.Empty(t, ledgerFaults(t, s.Admin, nil))
	assert.Equal(t, []string{"webhook_created admin pager", "webhook_secret_rotated admin pager routine", "webhook_deleted admin pager replaced", "webhook_created admin pager"},
		servertest.Column[string](t, s, `SELECT concat_ws(' ', kind, actor, body ->> 'name', body ->> 'reason') FROM audit.events WHERE kind LIKE 'webhook%' ORDER BY seq`))

	shown += fmt.Sprint(servertest.Column[string](t, s, `SELECT entry::text FROM charter.ledger AS entry`))
	for _, credential := range []string{webhookCredential, "127.0.0.1", former[len("whsec_"):], r.secret[len("whsec_"):]} {
		assert.NotContains(t, shown, credential)
	}
}

// Nothing is sent here: the background job does not run, and no webhook that could be made is tested.
func TestAFleetsAdminSetsWebhooksOnlyWithinTheirFleets(t *testing.T) {
	t.Parallel()
	s, ctx := servertest.Start(t), t.Context()
	s.Fleet(t, "docs")
	tenant := s.Principal(t, "docs-admin", charterv1.Role_ROLE_ADMIN, "docs").Webhooks
	addWebhook(t, s, webhookNamed("of-all"), nil)
	addWebhook(t, s, &charterv1.CreateWebhookRequest{Name: "of-both", Fleets: []string{"default", "docs"}}, nil)
	create := func(name, url string, fleets ...string) (*charterv1.CreateWebhookResponse, error) {
		return tenant.CreateWebhook(ctx, &charterv1.CreateWebhookRequest{Name: name, Url: url, Fleets: fleets, AllFleets: len(fleets) == 0})
	}
	const url = "https://receiver.invalid/"

	_, err := create("own", url)
	requireRefusal(t, err, codes.PermissionDenied, "FLEET_FORBIDDEN")
	_, err = create("own", "https://127.0.0.1/", "docs")
	assert.ErrorContains(t, err, "only a webhook made by an admin of all fleets")
	_, err = create("of-all", url, "docs")
	requireRefusal(t, err, codes.AlreadyExists, "WEBHOOK_EXISTS")
	_, err = tenant.CreateWebhook(ctx, &charterv1.CreateWebhookRequest{Name: "own", Url: url, Fleets: []string{"docs"}, Kinds: []charterv1.WebhookKind{0}})
	requireRefusal(t, err, codes.InvalidArgument, "INVALID_FIELD")
	for _, name := range []string{"of-all", "of-both"} {
		_, testErr := tenant.TestWebhook(ctx, &charterv1.TestWebhookRequest{Name: name})
		_, rotateErr := tenant.RotateWebhookSecret(ctx, &charterv1.RotateWebhookSecretRequest{Name: name})
		_, deleteErr := tenant.DeleteWebhook(ctx, &charterv1.DeleteWebhookRequest{Name: name})
		_, listErr := tenant.ListWebhookDeliveries(ctx, &charterv1.ListWebhookDeliveriesRequest{Name: name})
		_, retryErr := tenant.RetryWebhookDeliveries(ctx, &charterv1.RetryWebhookDeliveriesRequest{Name: name})
		for _, err := range []error{testErr, rotateErr, deleteErr, listErr, retryErr} {
			requireRefusal(t, err, codes.NotFound, "WEBHOOK_NOT_FOUND")
		}
	}

	for i := range 19 {
		created, err := create(fmt.Sprint("own-", i), url, "docs")
		require.NoError(t, err)
		assert.False(t, created.GetWebhook().GetPrivateNetwork())
	}
	_, err = create("one-more", url, "docs")
	requireRefusal(t, err, codes.FailedPrecondition, "TOO_MANY_WEBHOOKS")
	listed, err := tenant.ListWebhooks(ctx, &charterv1.ListWebhooksRequest{})
	require.NoError(t, err)
	assert.Len(t, listed.GetWebhooks(), 19)
	require.Empty(t, ledgerFaults(t, s.Admin, nil))
}

// metricsWith collects until the named metric is there, since a slow count misses the scrape that began it.
func metricsWith(t *testing.T, reader sdkmetric.Reader, name string) []metricdata.Metrics {
	t.Helper()
	var collected metricdata.ResourceMetrics
	require.Eventually(t, func() bool {
		return reader.Collect(t.Context(), &collected) == nil && len(collected.ScopeMetrics) > 0 &&
			slices.ContainsFunc(collected.ScopeMetrics[0].Metrics, func(m metricdata.Metrics) bool { return m.Name == name })
	}, 2*time.Minute, 10*time.Millisecond)
	return collected.ScopeMetrics[0].Metrics
}

func TestGaugesCountWhatAwaitsAPersonOrADelivery(t *testing.T) {
	t.Parallel()
	b := startBlogFleet(t)
	s := b.Server
	b.learn("mirror", "1.0.0", honestSteps+uploadSteps)
	rules := banOnRsync()
	rules["rules/prod.md"], rules["rules/own.md"] = ruleFile(`{write: "prod/**", effect: ask}`), ruleFile(`{write: "own/**", effect: confirm}`)
	b.republish(rules)
	b.propose("release", "1.0.0", honestSteps, skillPending) // The folder's own skill aio is pending too.
	b.propose("shortcut", "1.0.0", shortcutSteps, skillBlocked)
	addWebhook(t, s, webhookNamed("down"), refuseAll)
	session := s.Session(t)
	askToWrite(t, session, "prod/a")
	old, answered := askToWrite(t, session, "prod/b"), askToWrite(t, session, "prod/c")
	requireEffect(t, session, servertest.Write("own/a", ""), ask, "own")
	require.NoError(t, answerEscalation(t, s, answered, charterv1.Resolution_RESOLUTION_REJECT))
	asOwner(t, s, `UPDATE charter.escalations SET raised_at = raised_at - interval '1 day' WHERE id = '`+old+`'`)
	deliver(t, s)

	reader := sdkmetric.NewManualReader()
	server.New(server.Config{Store: s.Store, Meter: sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader)).Meter("charter")})
	counts, ages := map[string]int64{}, map[string]float64{}
	for _, m := range metricsWith(t, reader, "charter.open_items") {
		switch data := m.Data.(type) {
		case metricdata.Gauge[int64]:
			for _, point := range data.DataPoints {
				counts[m.Name+" "+point.Attributes.Encoded(attribute.DefaultEncoder())] = point.Value
			}
		case metricdata.Gauge[float64]:
			for _, point := range data.DataPoints {
				ages[point.Attributes.Encoded(attribute.DefaultEncoder())] = point.Value
			}
		}
	}
	for series, want := range map[string]int64{
		"charter.open_items fleet=default,kind=ask": 2, "charter.open_items fleet=default,kind=confirm": 1,
		"charter.open_items fleet=default,kind=skill_pending": 2, "charter.open_items fleet=default,kind=skill_suspended": 1,
		"charter.webhook.backlog state=pending,webhook=down": 3, "charter.webhook.backlog state=failed,webhook=down": 0,
	} {
		assert.Contains(t, counts, series)
		assert.Equal(t, want, counts[series], series)
	}
	assert.InDelta(t, 24*3600, ages["fleet=default,kind=ask"], 600)
	for _, series := range []string{"fleet=default,kind=skill_pending", "fleet=default,kind=skill_suspended", "state=pending,webhook=down"} {
		assert.True(t, ages[series] > 0 && ages[series] < 600, "%s is %v", series, ages[series])
	}
}
