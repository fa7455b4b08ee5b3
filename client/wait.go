package client

import (
	"context"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

const (
	// waitRound keeps each call shorter than a proxy lets a silent one last.
	waitRound = 50 * time.Second
	// lastRound is the time before a deadline within which no new call is worth making.
	lastRound = time.Second
)

// Await returns an escalation once it is no longer open. If the deadline of ctx comes first, it
// returns the open escalation, up to a second early, and no error. With no deadline it waits for as long as it takes.
//
// Once it has begun, the wait outlasts lost connections and restarts. After an approval, check the action again.
func (c *Client) Await(ctx context.Context, escalationID string) (*charterv1.Escalation, error) {
	// The first call returns at once, so that a server that is away is told from one that goes away.
	var latest *charterv1.Escalation
	for round, failures := time.Duration(0), 0; ; round = waitRound {
		call, cancel := context.WithTimeout(ctx, round+c.policy.timeout)
		got, err := c.Escalations.WaitForEscalation(call, &charterv1.WaitForEscalationRequest{Id: escalationID, Timeout: durationpb.New(round)})
		cancel()
		switch code := status.Code(err); {
		case err == nil:
			if latest, failures = got.GetEscalation(), 0; latest.GetState() != charterv1.EscalationState_ESCALATION_STATE_OPEN {
				return latest, nil
			}
		case latest == nil, code != codes.Unavailable && code != codes.ResourceExhausted && code != codes.DeadlineExceeded:
			return nil, err
		default:
			failures++
			pause(ctx, failures)
		}
		if deadline, bounded := ctx.Deadline(); bounded && round > 0 && time.Until(deadline) < lastRound {
			return latest, nil
		}
	}
}
