package server

import (
	"context"
	"errors"
	"time"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

// checkTimeout bounds the part of a check that reads the database.
const checkTimeout = 15 * time.Second

// pendingCheck is one check, and what has been made of it so far.
type pendingCheck struct {
	key    seatKey
	callID string
	action model.Action
	// invalid is why the request is refused, which only an authorised caller is told.
	invalid error
	// seat and ruling are nil until the action has been judged.
	seat   *seat
	ruling *ruling
}

// check decides one action. The fast path is one shared commit, conditional on the epoch. When
// that has moved, the seat is read again; when history matters, the head is locked.
func (s *Server) check(ctx context.Context, secret string, req *charterv1.CheckActionRequest) (*charterv1.CheckActionResponse, error) {
	c := s.beginCheck(ctx, secret, req)
	return s.finishCheck(ctx, &c)
}

func (s *Server) finishCheck(ctx context.Context, c *pendingCheck) (*charterv1.CheckActionResponse, error) {
	if response, err := s.checkFromSeat(ctx, c); !needsMore(err) {
		return response, err
	}
	return s.checkAfresh(ctx, c)
}

// beginCheck takes a check as far as it can go in memory.
func (s *Server) beginCheck(ctx context.Context, secret string, req *charterv1.CheckActionRequest) pendingCheck {
	c := pendingCheck{key: seatKey{secret, req.GetSessionId()}, callID: req.GetCallId()}
	if c.invalid = validate(req); c.invalid == nil {
		c.action, c.invalid = actionFromProto(req.GetAction())
	}
	if seat, g, ok := s.cachedSeat(c.key); ok && c.invalid == nil {
		// A cancelled check is left without a ruling, and checkAfresh reports the cancellation.
		if r, err := seat.judge(ctx, g, c.action); err == nil {
			c.seat, c.ruling = seat, r
		}
	}
	return c
}

// entries returns what to commit if the seat is enough to decide from, and otherwise nil.
func (c *pendingCheck) entries() []store.Entry {
	seat, r := c.seat, c.ruling
	if r == nil || seat.needsLock() || r.needsHistory() || r.verdict.Effect.Permits() && !seat.hasSeen(r.touched) {
		return nil
	}
	return r.entries(seat.caller.Name, c.callID, seat.Fleet.Epoch)
}

// errUndecided means that a check cannot be decided from a seat alone.
var errUndecided = errors.New("the decision needs more than a seat")

// needsMore reports whether a seat was not enough to decide from.
func needsMore(err error) bool { return errors.Is(err, store.ErrStale) || errors.Is(err, errUndecided) }

func (s *Server) checkFromSeat(ctx context.Context, c *pendingCheck) (*charterv1.CheckActionResponse, error) {
	entries := c.entries()
	if entries == nil {
		return nil, errUndecided
	}
	decision, err := s.store.Append(ctx, entries...)
	if err != nil {
		return nil, err
	}
	return c.ruling.response(decision), nil
}

// checkAfresh decides from the database what memory could not.
func (s *Server) checkAfresh(ctx context.Context, c *pendingCheck) (*charterv1.CheckActionResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	caller, err := s.authorizer.Authorize(ctx, c.key.secret, charterv1.ActionService_CheckAction_FullMethodName)
	if err != nil {
		return nil, err
	}
	if c.invalid != nil {
		return nil, c.invalid
	}
	seat, g, err := s.loadSeat(ctx, c.key, caller)
	if err != nil {
		return nil, err
	}
	if c.ruling == nil || seat.Fleet.Epoch != c.seat.Fleet.Epoch {
		if c.ruling, err = seat.judge(ctx, g, c.action); err != nil {
			return nil, err
		}
	}
	c.seat = seat
	if response, err := s.checkFromSeat(ctx, c); !needsMore(err) {
		return response, err
	}
	return s.checkUnderLock(ctx, c.key.secret, seat, c.ruling, c.callID)
}
