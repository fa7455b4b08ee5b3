package notify

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/charter-governance/charter/server/internal/revisions"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

// How often a replica should call Poll and Forget.
const (
	PollInterval   = 250 * time.Millisecond
	ForgetInterval = 10 * time.Minute
)

const (
	batchSize = 200
	// leaseLength outlasts a request and the queries around it. It is how long a replica that dies holds up a webhook.
	leaseLength  = 30 * time.Second
	queryTimeout = 5 * time.Second
	// maxConnections is how many of the pool's connections the senders may use at once, whatever the number of webhooks.
	maxConnections = 2

	firstWait   = 2 * time.Second
	longestWait = 10 * time.Minute
	giveUpAfter = 72 * time.Hour
	keptFor     = 30 * 24 * time.Hour
)

// Dispatcher queues and sends messages. Each webhook that has some due gets a goroutine, so none waits for another.
type Dispatcher struct {
	store    *store.Store
	composer composer
	sender   *Sender
	log      *slog.Logger

	// running ends with Stop. Senders outlive the poll that started them.
	running     context.Context
	stop        context.CancelFunc
	senders     sync.WaitGroup
	sending     sync.Map // The ids of the webhooks that have a sender here.
	connections chan struct{}
}

// NewDispatcher returns a Dispatcher that does nothing until it is polled.
func NewDispatcher(s *store.Store, cache *revisions.Cache, sender *Sender, log *slog.Logger) *Dispatcher {
	d := &Dispatcher{store: s, composer: composer{s, cache}, sender: sender, log: log, connections: make(chan struct{}, maxConnections)}
	d.running, d.stop = context.WithCancel(context.Background())
	return d
}

// Poll queues what is new in the ledgers, and starts sending what is due. It waits for no receiver.
func (d *Dispatcher) Poll(ctx context.Context) error {
	cursors, err := d.store.UnreadByWebhooks(ctx, entryKinds)
	for _, cursor := range cursors {
		if queueErr := d.queue(ctx, cursor); queueErr != nil {
			err = fmt.Errorf("queue the messages about fleet %q: %w", cursor.Fleet, queueErr)
		}
	}
	due, dueErr := d.store.DueWebhooks(ctx)
	for _, id := range due {
		if _, started := d.sending.LoadOrStore(id, true); !started {
			d.senders.Go(func() {
				defer d.sending.Delete(id)
				if err := d.sendDue(d.running, id); err != nil && d.running.Err() == nil && !store.Unavailable(err) {
					d.log.Warn("a webhook's queue could not be read or written", "error", err)
				}
			})
		}
	}
	return errors.Join(err, dueErr)
}

// Wait returns once no sender is left. It must not run beside Poll.
func (d *Dispatcher) Wait() { d.senders.Wait() }

// Stop abandons the requests in flight, and leaves their messages to any replica. Call it after the last Poll.
func (d *Dispatcher) Stop() {
	d.stop()
	d.Wait()
}

// Forget deletes the record of old messages.
func (d *Dispatcher) Forget(ctx context.Context) error {
	return d.store.ForgetWebhookDeliveries(ctx, keptFor)
}

func (d *Dispatcher) queue(ctx context.Context, cursor store.WebhookCursor) error {
	events, _, err := d.store.Events(ctx, store.EventFilter{Fleet: cursor.Fleet, Kinds: entryKinds, After: cursor.Seq}, batchSize)
	if len(events) == 0 {
		return err
	}
	var found []model.WebhookDelivery
	for _, e := range events {
		if kind := kindOf(e); slices.Contains(cursor.Kinds, kind) {
			// The hash, unlike the seq, is not used again after a restore from backup.
			found = append(found, model.WebhookDelivery{Seq: e.Seq, MessageID: fmt.Sprintf("msg_%.16x", e.Hash), Kind: kind})
		}
	}
	return d.store.QueueWebhookDeliveries(ctx, cursor, events[len(events)-1].Seq, found)
}

// sendDue sends a webhook's messages one at a time, until none is due or another replica has the webhook.
func (d *Dispatcher) sendDue(ctx context.Context, id int64) (err error) {
	var lease store.WebhookLease
	lease.ID = id
	defer func() {
		if !lease.Until.IsZero() {
			err = errors.Join(err, d.query(ctx, func(ctx context.Context) error { return d.store.ReleaseWebhook(ctx, lease) }))
		}
	}()
	for ctx.Err() == nil {
		var next model.WebhookDelivery
		var found bool
		err := d.query(ctx, func(ctx context.Context) (err error) {
			if lease, found, err = d.store.LeaseWebhook(ctx, lease, leaseLength); found {
				next, found, err = d.store.NextWebhookDelivery(ctx, id)
			}
			return err
		})
		if !found {
			return err
		}
		if err := d.attempt(ctx, lease.Destination, next); err != nil {
			return err
		}
	}
	return nil
}

func (d *Dispatcher) attempt(ctx context.Context, to store.Destination, delivery model.WebhookDelivery) error {
	var m message
	result := outcome{failure: "Charter could not read what the message is about; the server's log has the cause"}
	cause := d.query(ctx, func(ctx context.Context) (err error) {
		m, err = d.composer.compose(ctx, delivery)
		return err
	})
	if cause == nil {
		result = d.sender.send(ctx, to, m)
	}
	if result.failure != "" && ctx.Err() != nil {
		return ctx.Err() // It was not the receiver that failed.
	}
	return d.query(ctx, func(ctx context.Context) error {
		state, err := d.store.RecordWebhookAttempt(ctx, delivery, store.WebhookAttempt{
			Error: result.failure, Wait: waitAfter(delivery.Attempts + 1), Pause: result.retryAfter, GiveUpAfter: giveUpAfter,
		})
		log := d.log.With("webhook", delivery.Webhook, "message", delivery.MessageID)
		switch {
		case state == model.WebhookFailed:
			log.Error("a webhook's message was given up; `charter webhook retry` sends it again", "error", result.failure)
		case state == model.WebhookPending && cause != nil:
			log.Warn("a webhook's message could not be written", "error", cause)
		case state == model.WebhookPending && delivery.Attempts == 0:
			log.Warn("a webhook's message was not delivered, and will be tried again", "error", result.failure)
		}
		return err
	})
}

// query runs a sender's statements. They finish even after Stop, so that a delivery is recorded and its lease freed.
func (d *Dispatcher) query(ctx context.Context, run func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), queryTimeout)
	defer cancel()
	select {
	case d.connections <- struct{}{}:
		defer func() { <-d.connections }()
		return run(ctx)
	case <-ctx.Done():
		return ctx.Err()
	}
}

// waitAfter doubles with each failure. It is up to a fifth shorter at random, so that a backlog does not fall due all at once.
func waitAfter(failures int) time.Duration {
	wait := min(firstWait<<min(failures-1, 16), longestWait)
	return wait - rand.N(wait/5)
}
