package auth

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

// Credential is who one call comes from. It may have been recalled from memory, and then proves nothing
// until it is confirmed: by a read or commit that finds the caller's AccessEpoch unchanged, or by Refresh.
// It is not for concurrent use until then.
type Credential struct {
	Caller model.Caller

	authorizer     *Authorizer
	secret, method string
	confirmed      bool
}

type credentialKey struct{}

// CredentialOf returns the credential that Admit put in the context.
func CredentialOf(ctx context.Context) *Credential { return ctx.Value(credentialKey{}).(*Credential) }

// Caller returns the caller that Admit put in the context.
func Caller(ctx context.Context) model.Caller { return CredentialOf(ctx).Caller }

// Confirm makes sure that the call's credential, if it has one, was valid at some moment of the call.
func Confirm(ctx context.Context) error {
	if c, ok := ctx.Value(credentialKey{}).(*Credential); ok && !c.confirmed {
		return c.Refresh(ctx, c.authorizer.store.Reader)
	}
	return nil
}

// MarkConfirmed notes that the database has shown the credential to be current.
func (c *Credential) MarkConfirmed() { c.confirmed = true }

// Refresh authorises the call from the database. A valid token whose role may not make it still sets the caller.
func (c *Credential) Refresh(ctx context.Context, r store.Reader) error {
	ctx, cancel := context.WithTimeout(ctx, FirstQueryTimeout)
	defer cancel()
	a := c.authorizer
	c.confirmed = false
	caller, err := r.Authenticate(ctx, c.secret)
	if err != nil {
		if _, refused := errors.AsType[*model.Error](err); refused {
			a.workers.Remove(c.secret)
			a.onInvalidToken(c.secret)
		}
		return fmt.Errorf("authenticating: %w", err)
	}
	if c.Caller = caller; IsWorker(caller.Role) {
		a.workers.Add(strings.Clone(c.secret), &caller)
	} else {
		a.workers.Remove(c.secret)
	}
	if !MayCall(caller.Role, c.method) {
		return model.Refuse(model.KindForbidden, "ROLE_FORBIDDEN",
			"%s is for the roles %v, and this token's role is %s", path.Base(c.method), permissions[c.method], caller.Role)
	}
	c.confirmed = true
	return nil
}

// recall sets the caller from memory, if the token was last seen to be a worker's that may make the call.
func (c *Credential) recall() bool {
	caller, ok := c.authorizer.workers.Get(c.secret)
	if ok = ok && MayCall(caller.Role, c.method) && time.Now().Before(caller.Token.ExpiresAt); ok {
		c.Caller = *caller
	}
	return ok
}
