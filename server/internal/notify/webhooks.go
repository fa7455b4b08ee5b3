// Package notify tells people outside Charter that something awaits them: by webhook, and through gauges.
//
// Messages come from the ledger. Each replica polls it for the few kinds of entry that matter, and queues a
// reference to each for every webhook that wants it. One replica at a time then sends a webhook's messages.
package notify

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"slices"
	"time"

	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/internal/paging"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

// maxPerFleet bounds the work that one fleet's admin can give the server.
const maxPerFleet = 20

// defaultKinds leave out confirmations, which the session's own person answers in their prompt.
var defaultKinds = []model.WebhookKind{model.WebhookAsk, model.WebhookDrift, model.WebhookHalt, model.WebhookSkillPending, model.WebhookSkillSuspended}

// Webhooks manages the destinations.
type Webhooks struct {
	Store  *store.Store
	Lookup auth.Lookup
	Sender *Sender
}

// Create makes a webhook for fleets among the caller's. Its secret is returned this once.
func (w *Webhooks) Create(ctx context.Context, wanted model.WebhookSettings, url string) (made model.Webhook, secret string, err error) {
	caller := auth.Caller(ctx)
	if err := auth.CheckPlainName(wanted.Name); err != nil {
		return made, "", err
	}
	if wanted.FleetScope, err = w.Lookup.GrantedScope(ctx, wanted.FleetScope); err != nil {
		return made, "", err
	}
	if slices.Contains(wanted.Kinds, "") {
		return made, "", model.Invalid("kinds", "holds the unspecified kind")
	}
	if wanted.Kinds = slices.Compact(slices.Sorted(slices.Values(wanted.Kinds))); len(wanted.Kinds) == 0 {
		wanted.Kinds = defaultKinds
	}
	// A fleet's admin is a tenant, and must not reach the server's own network through it.
	wanted.Format, wanted.PrivateNetwork = cmp.Or(wanted.Format, model.WebhookStandard), caller.AllFleets
	d := store.Destination{Webhook: model.Webhook{WebhookSettings: wanted}, Secret: newSecret()}
	if d.URL, err = checkURL(url, d.PrivateNetwork); err != nil {
		return made, "", model.Invalid("url", "%s", err)
	}
	err = w.Store.Update(ctx, model.Org, func(tx *store.Tx) error {
		rivals, err := tx.RivalWebhooks(ctx, d.FleetScope)
		if err != nil {
			return err
		}
		if rivals >= maxPerFleet {
			return model.Refuse(model.KindPrecondition, "TOO_MANY_WEBHOOKS", "at most %d webhooks may name one fleet, and as many all fleets; delete one first", maxPerFleet)
		}
		made, err = tx.CreateWebhook(ctx, caller.Name, w.Sender.Keys.seal(d))
		return err
	})
	return made, d.Secret, err
}

func newSecret() string {
	key := make([]byte, 32)
	_, _ = rand.Read(key) // It never fails.
	return "whsec_" + base64.StdEncoding.EncodeToString(key)
}

// List returns one page of the webhooks within the caller's scope.
func (w *Webhooks) List(ctx context.Context, page paging.Request) ([]store.WebhookStatus, string, error) {
	return paging.Fetch(page,
		func(s store.WebhookStatus) string { return s.Name },
		func(after string, limit int) ([]store.WebhookStatus, error) {
			return w.Store.Webhooks(ctx, auth.Caller(ctx).FleetScope, after, limit)
		})
}

// Test sends a test message, once, and says why it failed if it did.
func (w *Webhooks) Test(ctx context.Context, name string) (failure string, _ error) {
	caller := auth.Caller(ctx)
	d, err := w.Store.Destination(ctx, caller.FleetScope, name)
	if err != nil {
		return "", err
	}
	test := message{id: "msg_test_" + rand.Text(), page: "/", Type: typeTest, Timestamp: time.Now(), Data: details{Title: "This is a test of a Charter webhook", Actor: caller.Name}}
	return w.Sender.send(ctx, d, test).failure, nil
}

// RotateSecret gives a webhook a new secret, which is returned this once.
func (w *Webhooks) RotateSecret(ctx context.Context, name, reason string) (string, error) {
	secret := newSecret()
	return secret, w.change(ctx, name, func(tx *store.Tx, d store.Destination) error {
		d, err := w.Sender.Keys.open(d)
		if err != nil {
			return err
		}
		d.Secret, d.FormerSecret = secret, d.Secret
		return tx.RotateWebhookSecret(ctx, auth.Caller(ctx).Name, w.Sender.Keys.seal(d), reason)
	})
}

// Delete deletes a webhook, and counts the messages that it never got.
func (w *Webhooks) Delete(ctx context.Context, name, reason string) (undelivered int64, _ error) {
	err := w.change(ctx, name, func(tx *store.Tx, d store.Destination) (err error) {
		undelivered, err = tx.DeleteWebhook(ctx, auth.Caller(ctx).Name, d, reason)
		return err
	})
	return undelivered, err
}

func (w *Webhooks) change(ctx context.Context, name string, change func(*store.Tx, store.Destination) error) error {
	return w.Store.Update(ctx, model.Org, func(tx *store.Tx) error {
		d, err := tx.Destination(ctx, auth.Caller(ctx).FleetScope, name)
		if err != nil {
			return err
		}
		return change(tx, d)
	})
}

// Deliveries returns one page of the messages to one webhook, or to all within the caller's scope.
func (w *Webhooks) Deliveries(ctx context.Context, filter store.WebhookDeliveryFilter, page paging.Request) ([]model.WebhookDelivery, string, error) {
	if filter.FleetScope = auth.Caller(ctx).FleetScope; filter.Webhook != "" {
		if _, err := w.Store.Destination(ctx, filter.FleetScope, filter.Webhook); err != nil {
			return nil, "", err
		}
	}
	return paging.Fetch(page,
		func(d model.WebhookDelivery) store.WebhookDeliveryKey {
			return store.WebhookDeliveryKey{OccurredAt: d.OccurredAt, Fleet: d.Fleet, Seq: d.Seq, WebhookID: d.WebhookID}
		},
		func(after store.WebhookDeliveryKey, limit int) ([]model.WebhookDelivery, error) {
			return w.Store.WebhookDeliveries(ctx, filter, after, limit)
		})
}

// Retry makes all that a webhook has not got due now, and counts those messages.
func (w *Webhooks) Retry(ctx context.Context, name string) (int64, error) {
	d, err := w.Store.Destination(ctx, auth.Caller(ctx).FleetScope, name)
	if err != nil {
		return 0, err
	}
	return w.Store.RetryWebhookDeliveries(ctx, d.ID)
}
