package cli

import (
	"context"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/store"
)

// checkIntegrity fails if the database went back, and warns of checkpoints that fall short. An older server has nothing to tell.
func (c *hostCheck) checkIntegrity(ctx context.Context, server *client.Client) bool {
	state, _ := server.Audit.GetIntegrity(ctx, &charterv1.GetIntegrityRequest{})
	for _, problem := range state.GetProblems() {
		c.found = append(c.found, checkResult{Host: c.host, Check: "checkpoint", OK: true, Warning: true, Detail: problem})
	}
	return !state.GetWentBack() || c.record("database", "", store.ErrWentBack)
}
