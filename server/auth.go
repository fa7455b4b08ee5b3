package server

import (
	"context"

	"github.com/charter-governance/charter/server/internal/auth"
)

// enter counts a call against its caller's quota, before any of its request is read. A method
// that needs no token uses the public quota. Unless fresh is set, a token that has a quota is not
// authorised here: the handler must do that.
func (m *method) enter(ctx context.Context, public *quota, fresh bool) (context.Context, *quota, error) {
	if m.public {
		return ctx, public, public.enter(1)
	}
	secret, err := auth.BearerToken(ctx)
	if err != nil {
		return nil, nil, err
	}
	q, known := m.admission.tokens.Get(secret)
	if !known {
		if ctx, err = m.admitWithin(ctx, m.admission.unproven); err != nil {
			return nil, nil, err
		}
		q = m.admission.enrol(secret, auth.Caller(ctx).Role)
	}
	if err := q.enter(1); err != nil {
		return nil, nil, err
	}
	if known && fresh {
		if ctx, err = m.authorizer.Admit(ctx, m.name); err != nil {
			q.leave(1)
			return nil, nil, err
		}
	}
	return ctx, q, nil
}

func (m *method) admitWithin(ctx context.Context, q *quota) (context.Context, error) {
	if err := q.enter(1); err != nil {
		return nil, err
	}
	defer q.leave(1)
	return m.authorizer.Admit(ctx, m.name)
}
