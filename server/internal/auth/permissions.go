package auth

import (
	"slices"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/model"
)

var (
	admins        = []model.Role{model.RoleAdmin}
	approvers     = []model.Role{model.RoleApprover, model.RoleAdmin}
	readers       = []model.Role{model.RoleAuditor, model.RoleApprover, model.RoleAdmin}
	orchestrators = []model.Role{model.RoleOrchestrator, model.RoleMember}
	workers       = []model.Role{model.RoleOrchestrator, model.RoleMember, model.RoleAgent}
	proposers     = []model.Role{model.RoleApprover, model.RoleAdmin, model.RoleOrchestrator, model.RoleMember, model.RoleAgent}
	principals    = []model.Role{model.RoleAuditor, model.RoleApprover, model.RoleAdmin, model.RoleOrchestrator, model.RoleMember}
	everyone      = []model.Role{model.RoleAuditor, model.RoleApprover, model.RoleAdmin, model.RoleOrchestrator, model.RoleMember, model.RoleAgent}
)

// permissions lists the roles that may call each method. A method that is missing is refused to
// all, unless it is open. Which fleets a call may touch is up to Lookup.
var permissions = map[string][]model.Role{
	charterv1.SessionService_StartSession_FullMethodName:  orchestrators,
	charterv1.SessionService_GetSession_FullMethodName:    everyone,
	charterv1.SessionService_ListSessions_FullMethodName:  principals,
	charterv1.SessionService_EndSession_FullMethodName:    orchestrators,
	charterv1.SessionService_HaltSession_FullMethodName:   approvers,
	charterv1.SessionService_ResumeSession_FullMethodName: approvers,

	charterv1.RoutingService_RouteRules_FullMethodName: everyone,

	charterv1.ActionService_CheckAction_FullMethodName:   workers,
	charterv1.ActionService_CheckActions_FullMethodName:  workers,
	charterv1.ActionService_ExplainAction_FullMethodName: everyone,

	charterv1.EvidenceService_RecordResult_FullMethodName:     orchestrators,
	charterv1.EvidenceService_VerifyEvidence_FullMethodName:   workers,
	charterv1.EvidenceService_GetGate_FullMethodName:          everyone,
	charterv1.EvidenceService_ListFailureModes_FullMethodName: everyone,

	charterv1.SkillService_ProposeSkill_FullMethodName:         proposers,
	charterv1.SkillService_GetSkill_FullMethodName:             everyone,
	charterv1.SkillService_ListSkills_FullMethodName:           everyone,
	charterv1.SkillService_ListPendingSkills_FullMethodName:    readers,
	charterv1.SkillService_DiffSkill_FullMethodName:            readers,
	charterv1.SkillService_ApproveSkill_FullMethodName:         approvers,
	charterv1.SkillService_RejectSkill_FullMethodName:          approvers,
	charterv1.SkillService_DecideSkills_FullMethodName:         approvers,
	charterv1.SkillService_WaiveFindings_FullMethodName:        approvers,
	charterv1.SkillService_WithdrawSkill_FullMethodName:        proposers,
	charterv1.SkillService_RevokeSkill_FullMethodName:          approvers,
	charterv1.SkillService_DeprecateSkill_FullMethodName:       approvers,
	charterv1.SkillService_RollbackSkill_FullMethodName:        approvers,
	charterv1.SkillService_ActivateSkill_FullMethodName:        workers,
	charterv1.SkillService_GetGenerationContext_FullMethodName: everyone,

	charterv1.ConstitutionService_Publish_FullMethodName:          readers, // All but admins get only a dry run.
	charterv1.ConstitutionService_RollbackRevision_FullMethodName: admins,
	charterv1.ConstitutionService_ListRevisions_FullMethodName:    readers,
	charterv1.ConstitutionService_GetRevision_FullMethodName:      readers,
	charterv1.ConstitutionService_DiffRevisions_FullMethodName:    readers,
	charterv1.ConstitutionService_ExportFolder_FullMethodName:     readers,
	charterv1.ConstitutionService_GetConstitution_FullMethodName:  everyone,
	charterv1.ConstitutionService_ListRules_FullMethodName:        everyone,
	charterv1.ConstitutionService_GetRule_FullMethodName:          everyone,
	charterv1.ConstitutionService_ListConstraints_FullMethodName:  everyone,
	charterv1.ConstitutionService_GetConstraint_FullMethodName:    everyone,

	charterv1.EscalationService_ListEscalations_FullMethodName:        principals,
	charterv1.EscalationService_GetEscalation_FullMethodName:          everyone,
	charterv1.EscalationService_WaitForEscalation_FullMethodName:      everyone,
	charterv1.EscalationService_ResolveEscalation_FullMethodName:      {model.RoleApprover, model.RoleAdmin, model.RoleMember},
	charterv1.EscalationService_AcknowledgeEscalations_FullMethodName: approvers,
	charterv1.EscalationService_DeclineConfirmation_FullMethodName:    orchestrators,

	charterv1.ExceptionService_GrantException_FullMethodName:  admins,
	charterv1.ExceptionService_ListExceptions_FullMethodName:  readers,
	charterv1.ExceptionService_RevokeException_FullMethodName: admins,

	charterv1.FleetService_CreateFleet_FullMethodName: admins,
	charterv1.FleetService_ListFleets_FullMethodName:  principals,
	charterv1.FleetService_HaltFleet_FullMethodName:   admins,
	charterv1.FleetService_ResumeFleet_FullMethodName: admins,

	charterv1.AccessService_WhoAmI_FullMethodName:           everyone,
	charterv1.AccessService_CreatePrincipal_FullMethodName:  admins,
	charterv1.AccessService_UpdatePrincipal_FullMethodName:  admins,
	charterv1.AccessService_DisablePrincipal_FullMethodName: admins,
	charterv1.AccessService_ListPrincipals_FullMethodName:   readers,
	charterv1.AccessService_CreateToken_FullMethodName:      admins,
	charterv1.AccessService_ListTokens_FullMethodName:       readers,
	charterv1.AccessService_RevokeToken_FullMethodName:      admins,
	charterv1.AccessService_CreateSQLLogin_FullMethodName:   admins,
	charterv1.AccessService_ListSQLLogins_FullMethodName:    readers,
	charterv1.AccessService_RevokeSQLLogin_FullMethodName:   admins,

	charterv1.SignOnService_CreateConsoleSession_FullMethodName: principals,
	charterv1.SignOnService_ListSignIns_FullMethodName:          readers,
	charterv1.SignOnService_ListExpiringTokens_FullMethodName:   principals,

	charterv1.AuditService_ListEvents_FullMethodName:       principals,
	charterv1.AuditService_ListHistory_FullMethodName:      readers,
	charterv1.AuditService_WatchEvents_FullMethodName:      principals,
	charterv1.AuditService_GetIntegrity_FullMethodName:     principals,
	charterv1.AuditService_CreateCheckpoint_FullMethodName: readers,
	charterv1.AuditService_VerifyLedger_FullMethodName:     readers,
	charterv1.AuditService_EraseText_FullMethodName:        admins,
	charterv1.AuditService_PruneLedger_FullMethodName:      admins,

	charterv1.InsightService_ListDrift_FullMethodName:         readers,
	charterv1.InsightService_ListSkillOutcomes_FullMethodName: readers,
	charterv1.InsightService_GetRoutingReport_FullMethodName:  readers,
	charterv1.InsightService_SuggestSkills_FullMethodName:     principals,

	charterv1.WebhookService_CreateWebhook_FullMethodName:          admins,
	charterv1.WebhookService_ListWebhooks_FullMethodName:           readers,
	charterv1.WebhookService_TestWebhook_FullMethodName:            admins,
	charterv1.WebhookService_RotateWebhookSecret_FullMethodName:    admins,
	charterv1.WebhookService_DeleteWebhook_FullMethodName:          admins,
	charterv1.WebhookService_ListWebhookDeliveries_FullMethodName:  readers,
	charterv1.WebhookService_RetryWebhookDeliveries_FullMethodName: admins,
}

// confirmsCaller holds the methods of an agent's path. A worker is admitted to them from memory, since
// the read or commit that they make anyway confirms the credential.
var confirmsCaller = map[string]bool{
	charterv1.SessionService_StartSession_FullMethodName:    true,
	charterv1.SessionService_GetSession_FullMethodName:      true,
	charterv1.SessionService_EndSession_FullMethodName:      true,
	charterv1.RoutingService_RouteRules_FullMethodName:      true,
	charterv1.ActionService_CheckAction_FullMethodName:      true,
	charterv1.ActionService_ExplainAction_FullMethodName:    true,
	charterv1.EvidenceService_RecordResult_FullMethodName:   true,
	charterv1.EvidenceService_VerifyEvidence_FullMethodName: true,
	charterv1.EvidenceService_GetGate_FullMethodName:        true,
}

// MayCall reports whether a role may call a method.
func MayCall(role model.Role, method string) bool { return slices.Contains(permissions[method], role) }
