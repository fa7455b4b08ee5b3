package auth

import (
	"context"
	"path"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/model"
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

// WorksDespiteGap reports whether anyone may call a method while the database has a gap.
func WorksDespiteGap(method string) bool { return despiteGap[method] || IsOpen(method) }

// RefuseDuringGap refuses a call while the database has a gap. An agent's side is told only who it is and
// what is wrong: even a read could hand it a revoked skill.
func (a *Authorizer) RefuseDuringGap(ctx context.Context, method string) error {
	if !a.store.WentBack() || IsOpen(method) {
		return nil
	}
	if despiteGap[method] && (!IsWorker(Caller(ctx).Role) || Caller(ctx).Token.Kind == model.TokenConsole || tellsOfCaller[method]) {
		return nil
	}
	return a.store.RefuseIfWentBack(ctx)
}

var tellsOfCaller = map[string]bool{
	charterv1.AccessService_WhoAmI_FullMethodName:      true,
	charterv1.AuditService_GetIntegrity_FullMethodName: true,
	charterv1.SignOnService_SignOut_FullMethodName:     true,
}
