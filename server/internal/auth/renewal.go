package auth

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/signon"
	"github.com/charter-governance/charter/store"
)

const (
	// claimTime outlasts every request that one renewal makes.
	claimTime = 4 * signon.RequestTimeout
	// renewalWait is how long a call waits for a provider, if its token's grace lets it go on without.
	renewalWait = 2 * time.Second
	// retryPause is the time between two attempts on a provider that is away.
	retryPause = 10 * time.Second
	pollPause  = 25 * time.Millisecond
)

var errStopping = model.Refuse(model.KindUnavailable, "SERVER_STOPPING", "this replica is stopping; connect again")

// renewals are those under way on this replica. Each runs apart from the call that began it, since to
// drop the provider's answer would lose the only refresh token that still works.
type renewals struct {
	mu       sync.Mutex
	bySecret map[string]chan struct{}
	stopped  bool
	running  sync.WaitGroup
}

// start runs a token's renewal unless one is running, and returns a channel that closes when it ends.
// The channel is nil once the replica is stopping.
func (r *renewals) start(secret string, renew func(secret string)) <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	if done, running := r.bySecret[secret]; running || r.stopped {
		return done
	}
	if r.bySecret == nil {
		r.bySecret = map[string]chan struct{}{}
	}
	secret, done := strings.Clone(secret), make(chan struct{})
	r.bySecret[secret] = done
	r.running.Go(func() {
		renew(secret)
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.bySecret, secret)
		close(done)
	})
	return done
}

// Stop waits for the renewals that are under way, and starts no more.
func (s *SignOn) Stop() {
	s.renewals.mu.Lock()
	s.renewals.stopped = true
	s.renewals.mu.Unlock()
	s.renewals.running.Wait()
}

// terms are those of a lease that is confirmed now. One in steady use is renewed before any call must wait.
func (s *SignOn) terms() store.LeaseTerms {
	now, recheck := time.Now(), s.providers.Recheck
	return store.LeaseTerms{Lease: model.Lease{RenewAt: now.Add(recheck * 3 / 4), Until: now.Add(recheck)}, GraceUntil: now.Add(s.providers.Grace)}
}

// startRenewal renews a lease in the background. What memory holds of the token is then out of date.
func (a *Authorizer) startRenewal(secret string) <-chan struct{} {
	return a.signOn.renewals.start(secret, func(secret string) {
		ctx, cancel := context.WithTimeout(store.Urgent(context.Background()), claimTime)
		defer cancel()
		if err := a.signOn.renew(ctx, secret); err != nil {
			a.signOn.log.WarnContext(ctx, "a sign-on could not be renewed", "error", err, "cause", errors.Unwrap(err))
		}
		a.workers.Remove(secret)
	})
}

// renewIfDue is on the path of every call.
func (a *Authorizer) renewIfDue(secret string, caller *model.Caller, now time.Time) {
	if caller.Lease.Due(now) && a.signOn.hasPeople() {
		a.startRenewal(secret)
	}
}

// awaitRenewal renews a lease that has lapsed. Whether that helped is for the database to say.
func (a *Authorizer) awaitRenewal(ctx context.Context, secret string) error {
	if !a.signOn.hasPeople() {
		return nil
	}
	done := a.startRenewal(secret)
	if done == nil {
		return errStopping
	}
	for slow := time.After(renewalWait); ; {
		select {
		case <-done:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		case <-slow:
			p := a.signOn.providers
			if stretched, err := a.store.StretchLease(ctx, secret, p.People.Issuer, time.Now().Add(min(claimTime, p.Recheck))); stretched || err != nil {
				return err
			}
		}
	}
}

// renew asks the provider about a token whose lease is due, or waits for the replica that is asking.
func (s *SignOn) renew(ctx context.Context, secret string) error {
	renewal, claimed, err := s.store.ClaimRenewal(ctx, secret, s.providers.People.Issuer, time.Now().Add(claimTime))
	if err != nil {
		return err
	}
	if !claimed {
		return s.awaitOtherReplica(ctx, secret)
	}
	terms := s.terms()
	switch err = s.askProvider(ctx, renewal); {
	case errors.Is(err, signon.ErrEnded):
		return s.store.Update(ctx, model.Org, func(tx *store.Tx) error {
			_, err := tx.RevokeToken(ctx, signOnActor, renewal.TokenID, signon.ErrEnded.Error())
			return err
		})
	case err != nil:
		now, recheck := time.Now(), s.providers.Recheck
		if err := renewal.Postpone(ctx, model.Lease{RenewAt: now.Add(min(retryPause, recheck/2)), Until: now.Add(recheck)}); err != nil {
			return err
		}
		return err
	}
	return renewal.Confirm(ctx, terms)
}

func (s *SignOn) awaitOtherReplica(ctx context.Context, secret string) error {
	for pause := pollPause; ; pause = min(2*pause, time.Second) {
		if claimed, err := s.store.RenewalClaimed(ctx, secret); err != nil || !claimed {
			return err
		}
		time.Sleep(pause)
	}
}

// askProvider brings the person's principal up to date. The usual answer changes nothing, and takes no lock.
func (s *SignOn) askProvider(ctx context.Context, renewal store.Renewal) error {
	flow, err := s.flow(ctx, renewal.Kind)
	if err != nil {
		return err
	}
	person, err := flow.Renew(ctx, renewal.Subject, renewal.RefreshToken, func(next string) error {
		err := renewal.Keep(ctx, next)
		for ; store.Unavailable(err) && ctx.Err() == nil; err = renewal.Keep(ctx, next) {
			time.Sleep(time.Second)
		}
		return err
	})
	if err != nil {
		return err
	}
	known, found, err := s.store.PrincipalOf(ctx, person.Issuer, person.Subject)
	if err != nil || found && sameAccess(s.providers.People.Principal(person), known) {
		return err
	}
	return s.store.Update(ctx, model.Org, func(tx *store.Tx) error {
		_, err := s.enrol(ctx, tx, person)
		return err
	})
}
