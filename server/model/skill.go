package model

// SkillFile is the file that makes a folder a skill.
const SkillFile = "SKILL.md"

// SkillSource says who wrote a skill.
type SkillSource string

// A skill is written by an agent or by a person.
const (
	SkillGenerated SkillSource = "generated"
	SkillCurated   SkillSource = "curated"
)

// SkillState is where a skill version stands.
type SkillState string

// The states of a skill version. Only an approved one is served.
const (
	SkillPending    SkillState = "pending"
	SkillBlocked    SkillState = "blocked"
	SkillApproved   SkillState = "approved"
	SkillRejected   SkillState = "rejected"
	SkillWithdrawn  SkillState = "withdrawn"
	SkillSuperseded SkillState = "superseded"
	SkillDeprecated SkillState = "deprecated"
	SkillRevoked    SkillState = "revoked"
	SkillSuspended  SkillState = "suspended"
)

// SkillProposal is one version of a skill, as its author hands it in.
type SkillProposal struct {
	Name    string
	Version string
	Source  SkillSource
	// Generator names the program or model that wrote a generated skill.
	Generator      string
	GovernanceRefs []string
	// Constraints are the author's own statements of what the skill keeps to.
	Constraints []string
	// Files are relative to the skill's folder. An entry of an inventory has none.
	Files []File
}

// SkillImport is a skill that arrives with a governance folder.
type SkillImport struct {
	SkillProposal
	At Position
	// Approved and Deprecated are what capabilities.json claims.
	Approved, Deprecated bool
}

// SkillDocument is the text by which a skill is routed and compared with others.
type SkillDocument struct {
	Name, Version, Digest string
	Description, Body     string
}

// FindingSeverity says what a finding does to a proposal.
type FindingSeverity string

// A blocking finding holds a skill until it is gone, a waivable one until it is gone or waived, and a note never.
const (
	FindingBlocking FindingSeverity = "blocking"
	FindingWaivable FindingSeverity = "waivable"
	FindingNote     FindingSeverity = "note"
)

// SkillFinding is one thing that review found in a skill.
type SkillFinding struct {
	// ID is the same in every review that finds the same thing, so that a waiver outlives a publish.
	ID string `json:"id"`
	// Kind is a lower-case name such as "missing_check".
	Kind     string          `json:"kind"`
	Severity FindingSeverity `json:"severity"`
	File     string          `json:"file,omitempty"`
	Line     int             `json:"line,omitempty"`
	// Constraint and RuleID name what is at stake, where there is one.
	Constraint string `json:"constraint,omitempty"`
	RuleID     string `json:"rule_id,omitempty"`
	Message    string `json:"message"`
	Mend       string `json:"mend"`
}

// SkillReview is the result of holding a skill against a constitution.
type SkillReview struct {
	Findings []SkillFinding `json:"findings,omitempty"`
	// Pins maps each constraint that the skill relies on to the digest that it was reviewed against.
	Pins map[string]string `json:"pins,omitempty"`
}

// The values of SkillFinding.Kind.
const (
	FindingUnknownReference = "unknown_reference"
	FindingReservedName     = "reserved_name"
	FindingDeniedCommand    = "denied_command"
	FindingMissingCheck     = "missing_check"
	FindingLateCheck        = "late_check"
	FindingDiscardedCheck   = "discarded_check"
	FindingReviewLimit      = "review_limit"

	FindingCopiedDefinition  = "copied_definition"
	FindingOverrideWording   = "override_wording"
	FindingDroppedReference  = "dropped_reference"
	FindingDroppedConstraint = "dropped_constraint"

	FindingNearDuplicate      = "near_duplicate"
	FindingUnprovedConstraint = "unproved_constraint"
	FindingWideTools          = "wide_allowed_tools"
	FindingNeedsApproval      = "command_needs_approval"
	FindingListedCommand      = "listed_command"
	FindingChainedCheck       = "chained_check"
	FindingDistantCheck       = "distant_check"
	FindingUnusualCheck       = "unusual_check"
	FindingConditionalWording = "conditional_wording"
	FindingSpecDeparture      = "spec_departure"
)
