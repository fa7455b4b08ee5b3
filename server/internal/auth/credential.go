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

	authorizer          *Authorizer
	secret, method      string
	admitted, confirmed bool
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

// establish is Refresh at the start of a call, where no lock is held and so a provider may be asked.
func (c *Credential) establish(ctx context.Context) error {
	a := c.authorizer
	if a.signOn.isWorkloadToken(c.secret) {
		a.signOn.providers.RefreshKeysFor(ctx, c.secret)
	}
	err := c.Refresh(ctx, a.store.Reader)
	switch {
	case errors.Is(err, store.ErrLapsed):
		err = a.awaitRenewal(ctx, c.secret)
	case errors.Is(err, errUnrecorded):
		err = a.signOn.recordWorkload(ctx, c.secret)
	default:
		a.renewIfDue(c.secret, &c.Caller, time.Now())
		return err
	}
	if err != nil {
		return err
	}
	return c.Refresh(ctx, a.store.Reader)
}

// Refresh authorises the call from the database. A valid token whose role may not make it still sets the caller.
func (c *Credential) Refresh(ctx context.Context, r store.Reader) error {
	ctx, cancel := context.WithTimeout(ctx, FirstQueryTimeout)
	defer cancel()
	a := c.authorizer
	c.confirmed = false
	caller, err := a.authenticate(ctx, r, c.secret, c.admitted)
	if err != nil {
		if _, refused := errors.AsType[*model.Error](err); refused {
			a.workers.Remove(c.secret)
			a.onInvalidToken(c.secret)
		}
		return fmt.Errorf("authenticating: %w", err)
	}
	if c.Caller = caller; IsWorker(caller.Role) && caller.Token.Kind != model.TokenConsole {
		a.workers.Add(strings.Clone(c.secret), &caller)
	} else {
		a.workers.Remove(c.secret)
	}
	err = refusalOfMethod(&caller, c.method)
	c.confirmed = err == nil
	return err
}

func refusalOfMethod(caller *model.Caller, method string) error {
	if !MayCall(caller.Role, method) {
		var remedy string
		if caller.Token.Kind == model.TokenLogin && caller.Token.Role != "" {
			remedy = "; a person who has such a role gets it with `charter login --full-role`"
		}
		return model.Refuse(model.KindForbidden, "ROLE_FORBIDDEN",
			"%s is for the roles %v, and this token's role is %s%s", path.Base(method), permissions[method], caller.Role, remedy)
	}
	// What an admin may not call is the running of agents, whose tokens would outlast the session.
	if caller.Token.Kind == model.TokenConsole && !MayCall(model.RoleAdmin, method) {
		return model.Refuse(model.KindForbidden, "TOKEN_KIND", "a console session cannot run agents")
	}
	return nil
}

// recall sets the caller from memory, if the token was last seen to be a worker's that may make the call.
func (c *Credential) recall() bool {
	caller, ok := c.authorizer.workers.Get(c.secret)
	now := time.Now()
	if ok = ok && MayCall(caller.Role, c.method) && caller.InTime(now); ok {
		c.Caller, c.admitted = *caller, true
		c.authorizer.renewIfDue(c.secret, caller, now)
	}
	return ok
}
