package model

import "time"

// EntryKind says what a ledger entry records, and so which type its body has.
type EntryKind string

// The kinds that make up the bulk of a ledger. Only these may be pruned.
const (
	EntryDecision EntryKind = "decision" // Decision
	EntryResult   EntryKind = "result"   // RecordedResult, with the output attached
	EntryDelivery EntryKind = "delivery" // Delivery
)

// Prunable reports whether entries of this kind may be pruned.
func (k EntryKind) Prunable() bool {
	return k == EntryDecision || k == EntryResult || k == EntryDelivery
}

// The kinds that stay for ever.
const (
	EntryCompaction           EntryKind = "compaction"             // no body
	EntryVerdict              EntryKind = "verdict"                // RecordedVerdict, with the report attached
	EntryTurnLeftOpen         EntryKind = "turn_left_open"         // RecordedVerdict; it moves no gate state
	EntrySessionStarted       EntryKind = "session_started"        // SessionStarted
	EntrySessionReopened      EntryKind = "session_reopened"       // no body
	EntrySessionCarriedOn     EntryKind = "session_carried_on"     // SessionCarriedOn
	EntrySessionEnded         EntryKind = "session_ended"          // no body
	EntrySessionHalted        EntryKind = "session_halted"         // Reasoned
	EntrySessionResumed       EntryKind = "session_resumed"        // Reasoned
	EntryEscalationRaised     EntryKind = "escalation_raised"      // EscalationRaised
	EntryEscalationVoted      EntryKind = "escalation_voted"       // EscalationVoted
	EntryEscalationResolved   EntryKind = "escalation_resolved"    // EscalationResolved
	EntryPublished            EntryKind = "published"              // Published
	EntryFleetCreated         EntryKind = "fleet_created"          // no body
	EntryFleetHalted          EntryKind = "fleet_halted"           // Reasoned
	EntryFleetResumed         EntryKind = "fleet_resumed"          // Reasoned
	EntryPrincipalCreated     EntryKind = "principal_created"      // PrincipalChanged
	EntryPrincipalUpdated     EntryKind = "principal_updated"      // PrincipalChanged
	EntryPrincipalDisabled    EntryKind = "principal_disabled"     // PrincipalChanged
	EntryTokenCreated         EntryKind = "token_created"          // TokenChanged; an agent's is in its fleet's ledger
	EntryTokenRevoked         EntryKind = "token_revoked"          // TokenChanged
	EntrySQLLoginCreated      EntryKind = "sql_login_created"      // SQLLoginChanged
	EntrySQLLoginRevoked      EntryKind = "sql_login_revoked"      // SQLLoginChanged
	EntrySigningKeyCreated    EntryKind = "signing_key_created"    // SigningKeyCreated
	EntryLedgerPruned         EntryKind = "ledger_pruned"          // LedgerPruned
	EntryGapFound             EntryKind = "gap_found"              // GapFound
	EntryGapAccepted          EntryKind = "gap_accepted"           // GapAccepted
	EntryTextErased           EntryKind = "text_erased"            // TextErased, with the list of entries attached
	EntryExceptionGranted     EntryKind = "exception_granted"      // ExceptionGranted
	EntryExceptionRevoked     EntryKind = "exception_revoked"      // ExceptionRevoked
	EntrySkillChanged         EntryKind = "skill_changed"          // SkillChanged
	EntrySkillActivated       EntryKind = "skill_activated"        // SkillActivated
	EntryWebhookCreated       EntryKind = "webhook_created"        // WebhookChanged
	EntryWebhookSecretRotated EntryKind = "webhook_secret_rotated" // WebhookChanged
	EntryWebhookDeleted       EntryKind = "webhook_deleted"        // WebhookChanged
)

// Reasoned is the body of an entry that records only why.
type Reasoned struct {
	Reason string `json:"reason,omitempty"`
}

// Delivery records the rules shown to a session.
type Delivery struct {
	Revision int64 `json:"revision"`
	// Task is the start of the task that they were chosen for, if the request gave one.
	Task string `json:"task,omitempty"`
	// OnlyNew repeats the request's. Hooks tell by it where a prompt began a turn.
	OnlyNew bool `json:"only_new,omitempty"`
	// Constitution is set when its text was among them.
	Constitution bool     `json:"constitution,omitempty"`
	RuleIDs      []string `json:"rules,omitempty"`
	// SummarizedIDs are the further rules of which only a summary was shown.
	SummarizedIDs []string `json:"summarized,omitempty"`
	Skills        []string `json:"skills,omitempty"`
	// Cause is empty when the rules were routed for a task.
	Cause DeliveryCause `json:"cause,omitempty"`
}

// DeliveryCause is what brought rules to a session, other than a task.
type DeliveryCause string

// The causes of a delivery.
const (
	ByAction  DeliveryCause = "action"
	ByFailure DeliveryCause = "failure"
	// ByFetch is no routing: the agent asked for the rule by its id.
	ByFetch DeliveryCause = "fetch"
)

// RecordedVerdict records the gate's answer to a report, or work that ended without one.
type RecordedVerdict struct {
	GateVerdict
	Revision int64 `json:"revision"`
	// Attempt counts the reports since the work was last settled, from 1; 0 when there was no report.
	Attempt      int    `json:"attempt"`
	RequestID    string `json:"request_id,omitempty"`
	EscalationID string `json:"escalation_id,omitempty"`
}

// SessionStarted records a new session.
type SessionStarted struct {
	Agent         string            `json:"agent"`
	Task          string            `json:"task,omitempty"`
	TaskType      string            `json:"task_type,omitempty"`
	WorkspaceRoot string            `json:"workspace_root,omitempty"`
	WorkspaceID   string            `json:"workspace_id"`
	ParentID      string            `json:"parent_id,omitempty"`
	ExternalID    string            `json:"external_id,omitempty"`
	Labels        map[string]string `json:"labels,omitempty"`
	Owner         string            `json:"owner,omitempty"`
}

// EscalationRaised records a new escalation.
type EscalationRaised struct {
	ID      string         `json:"id"`
	Kind    EscalationKind `json:"kind"`
	Summary string         `json:"summary"`
	Agent   string         `json:"agent,omitempty"`
	RuleIDs []string       `json:"rules,omitempty"`
	Action  *Action        `json:"action,omitempty"`
	// ActionDigest covers the whole of an asked action, contents included, and the rules that asked.
	ActionDigest string `json:"action_digest,omitempty"`
	// Revision is the one that judged the action.
	Revision int64 `json:"revision,omitempty"`
	Consent
	// ShownDigest covers the Shown of an ask. If there is none, Unshown says why.
	ShownDigest string `json:"shown_digest,omitempty"`
	Unshown     string `json:"unshown,omitempty"`
}

// EscalationResolved records a person's answer to an escalation.
type EscalationResolved struct {
	ID        string          `json:"id"`
	Kind      EscalationKind  `json:"kind"`
	State     EscalationState `json:"state"`
	Role      Role            `json:"role"`
	Reason    string          `json:"reason,omitempty"`
	ExpiresAt *time.Time      `json:"expires_at,omitempty"`
}

// Published records a new revision.
type Published struct {
	Revision    int64  `json:"revision"`
	Digest      string `json:"digest,omitempty"`
	OrgRevision int64  `json:"org_revision,omitempty"`
	OrgDigest   string `json:"org_digest,omitempty"`
	Reason      string `json:"reason,omitempty"`
	// RollbackOf is the revision whose files were published again.
	RollbackOf  int64              `json:"rollback_of,omitempty"`
	Constraints []ConstraintChange `json:"constraints,omitempty"`
	// Marks are those that its rules watch for.
	Marks []string `json:"marks,omitempty"`
	// RuleChanges is absent only from the entries of an earlier release.
	RuleChanges []RuleChanged `json:"rule_changes,omitzero"`
}

// ConstraintChange is what a revision did to one constraint.
type ConstraintChange struct {
	ID string `json:"id"`
	// Change is "added", "changed" or "removed".
	Change string `json:"change"`
	Source string `json:"source"`
	Digest string `json:"digest,omitempty"`
}

// PrincipalChanged records a principal as it stands after a change.
type PrincipalChanged struct {
	Name string `json:"name"`
	Role Role   `json:"role"`
	FleetScope
	Groups []string        `json:"groups,omitempty"`
	SignOn *SignOnIdentity `json:"sign_on,omitempty"`
	Reason string          `json:"reason,omitempty"`
}

// TokenChanged records a token being issued or revoked.
type TokenChanged struct {
	ID        string    `json:"id"`
	Principal string    `json:"principal"`
	ExpiresAt time.Time `json:"expires_at"`
	// Role is the token's own, if it has one.
	Role Role      `json:"role,omitempty"`
	Kind TokenKind `json:"kind,omitempty"`
	// IssuedBy is set where the token's issuer is not the entry's actor.
	IssuedBy string `json:"issued_by,omitempty"`
	// Fingerprint is the digest of the token's stored hash, so that a swapped hash shows.
	Fingerprint string `json:"fingerprint,omitempty"`
	// IssuedWith is the token that an agent token or a console session was issued with.
	IssuedWith string `json:"issued_with,omitempty"`
	Reason     string `json:"reason,omitempty"`
}

// SigningKeyCreated names the key that signs checkpoints and anchors.
type SigningKeyCreated struct {
	PublicKey string `json:"public_key"`
	// FormerKeys are all those that it replaces, the oldest first. Signature is its own, over both.
	FormerKeys []string `json:"former_keys,omitempty"`
	Signature  string   `json:"signature,omitempty"`
	Reason     string   `json:"reason,omitempty"`
}

// LedgerPruned records one step of a prune.
type LedgerPruned struct {
	AnchorSeq int64 `json:"anchor_seq"`
	// Entries counts those that this step dropped.
	Entries int64     `json:"entries"`
	Before  time.Time `json:"before"`
}

// SQLLoginChanged records a SQL login being made or dropped.
type SQLLoginChanged struct {
	Name string `json:"name"`
	FleetScope
	Principal string `json:"principal,omitempty"`
	Reason    string `json:"reason,omitempty"`
}
