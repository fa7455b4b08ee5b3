package auth

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/signon"
	"github.com/charter-governance/charter/store"
)

const day = 24 * time.Hour

// isWorkloadToken reports whether a secret is for a provider to vouch for. Charter's own have no dots.
func (s *SignOn) isWorkloadToken(secret string) bool {
	return s.providers != nil && strings.Count(secret, ".") == 2
}

// rowOf says which token stands for a workload's own in the database and the ledger. All that expire on
// one day share one, so that a pod whose token changes hourly does not fill the ledger.
func rowOf(w signon.Workload) (_ store.TokenKey, until time.Time) {
	until = w.ExpiresAt.Truncate(day).Add(day)
	return store.WorkloadKey(w.Service.Name, w.Service.Issuer, w.Subject, until.UTC().Format(time.DateOnly)), until
}

// errUnrecorded means that a workload's token is good, and is the first of its row.
var errUnrecorded = model.Refuse(model.KindUnauthenticated, "TOKEN_UNKNOWN", "the workload's token is not on record")

// authenticateWorkload makes no request to a provider, and changes nothing.
func (s *SignOn) authenticateWorkload(ctx context.Context, r store.Reader, secret string) (model.Caller, error) {
	workload, err := s.providers.VerifyWorkload(ctx, secret)
	if err != nil {
		return model.Caller{}, err
	}
	key, _ := rowOf(workload)
	caller, err := r.AuthenticateKey(ctx, key)
	if errors.Is(err, store.ErrUnknownToken) {
		err = errUnrecorded
	}
	// The lease has the signature checked again, in case its key is withdrawn.
	caller.Token.ExpiresAt, caller.Lease = workload.ExpiresAt, model.Lease{Until: time.Now().Add(s.providers.Recheck)}
	return caller, err
}

func (s *SignOn) recordWorkload(ctx context.Context, secret string) error {
	workload, err := s.providers.VerifyWorkload(ctx, secret)
	if err != nil {
		return err
	}
	key, until := rowOf(workload)
	return s.store.Update(ctx, model.Org, func(tx *store.Tx) error {
		principal, err := tx.Principal(ctx, everywhere, workload.Service.Name)
		if err != nil {
			return err
		}
		if principal.Disabled {
			return store.ErrRevoked
		}
		if _, recorded, err := tx.TokenOf(ctx, key); err != nil || recorded {
			return err
		}
		_, _, err = tx.IssueToken(ctx, model.SignOnActor, store.NewToken{
			Kind: model.TokenWorkload, Key: key, Principal: principal.Name, TTL: time.Until(until),
			Description: model.ClipLine(strings.ReplaceAll(workload.Subject, "\x00", ""), 512),
		})
		return err
	})
}
