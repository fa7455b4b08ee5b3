package auth

import (
	"context"
	"path"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

// despiteGap holds the methods that people may call while the database has a gap: those that read, and those that only
// take a right away. Any token may be one that had been revoked, so none may grant or destroy anything.
var despiteGap = func() map[string]bool {
	methods := map[string]bool{
		charterv1.AccessService_WhoAmI_FullMethodName:               true,
		charterv1.SignOnService_CreateConsoleSession_FullMethodName: true,
		charterv1.SignOnService_SignOut_FullMethodName:              true,
		charterv1.AuditService_VerifyLedger_FullMethodName:          true,
		charterv1.AccessService_DisablePrincipal_FullMethodName:     true,
		charterv1.SkillService_RejectSkill_FullMethodName:           true,
		charterv1.SkillService_DeprecateSkill_FullMethodName:        true,
		charterv1.WebhookService_DeleteWebhook_FullMethodName:       true,
	}
	for method := range permissions {
		if model.HasAnyPrefix(path.Base(method), "Get", "List", "Diff", "Export", "Watch", "Revoke", "Halt") {
			methods[method] = true
		}
	}
	return methods
}()

// RefuseBeforeAdmit refuses what nobody may call while the database has a gap, so that an agent whose token or
// session was lost hears why. It returns the context for the call.
func (a *Authorizer) RefuseBeforeAdmit(ctx context.Context, method string) (context.Context, error) {
	if despiteGap[method] || IsOpen(method) {
		return store.DespiteGap(ctx), nil
	}
	return ctx, a.store.RefuseIfWentBack(ctx)
}

// RefuseAfterAdmit refuses what the caller may not call while the database has a gap. An agent's side is told only
// who it is and what is wrong: even a read could hand it a revoked skill.
func (a *Authorizer) RefuseAfterAdmit(ctx context.Context, method string) error {
	c, ok := ctx.Value(credentialKey{}).(*Credential)
	if !ok {
		return nil
	}
	if c.confirmed { // Any other has a step ahead of it, which looks.
		if err := a.store.NoticeEpoch(ctx, model.Org, c.Caller.AccessEpoch); err != nil {
			return err
		}
	}
	if !a.store.WentBack() {
		return nil
	}
	if !despiteGap[method] || IsWorker(c.Caller.Role) && c.Caller.Token.Kind != model.TokenConsole && !tellsOfCaller[method] {
		return a.store.RefuseIfWentBack(ctx)
	}
	// The token may have come back, and is revoked again only once the gap is recorded.
	if a.store.CheckWitness(ctx) != nil {
		return store.ErrWentBack
	}
	return c.Refresh(ctx, a.store.Reader)
}

var tellsOfCaller = map[string]bool{
	charterv1.AccessService_WhoAmI_FullMethodName:      true,
	charterv1.AuditService_GetIntegrity_FullMethodName: true,
	charterv1.SignOnService_SignOut_FullMethodName:     true,
}
