package publish

import (
	"context"
	"fmt"

	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

// endExceptions revokes the exceptions to each rule whose enforcement changes. Their grantors saw another rule,
// and one that outlived its rule would lift whatever took that id next.
func (p *publication) endExceptions(ctx context.Context, tx *store.Tx, st *stage) error {
	active, err := tx.ActiveExceptions(ctx, st.To.Fleet)
	if err != nil {
		return err
	}
	for i := range active {
		x := &active[i]
		if constitution.SameEnforcement(x.RuleID, constitutionOf(st.Before), st.After.Constitution) {
			continue
		}
		if err := tx.RevokeException(ctx, auth.Caller(ctx).Name, x, fmt.Sprintf("Revision %d changed or removed the rule.", st.To.Number)); err != nil {
			return fmt.Errorf("ending exception %s: %w", x.ID, err)
		}
		p.problems = append(p.problems, model.Problem{Severity: model.SeverityWarning, Message: fmt.Sprintf(
			"exception %s in fleet %s ends with this revision, which changes or removes rule %s: grant it again if it is still needed", x.ID, x.Fleet, x.RuleID)})
	}
	return nil
}
