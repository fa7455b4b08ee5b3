package model

import (
	"slices"
	"time"
)

// Importer is the proposer of the skills that a publish brings in. The admin who published is the
// actor of the entry, and may review them.
const Importer = "@import"

// NoFiles is the digest of an entry of an inventory.
var NoFiles = DigestFiles(nil)

// SkillKey names a stored version. The digest tells an entry of an inventory from the files that
// were later proposed under its version.
type SkillKey struct {
	Fleet, Name, Version, Digest string
}

func (k SkillKey) String() string { return k.Name + "@" + k.Version }

// InventoryOnly reports whether the version has no files.
func (k SkillKey) InventoryOnly() bool { return k.Digest == NoFiles }

// SkillRecord is a version as it stands, less its files.
type SkillRecord struct {
	SkillKey
	Description    string
	Source         SkillSource
	Generator      string
	GovernanceRefs []string
	Constraints    []string
	Proposer       string
	SessionID      string
	ProposedAt     time.Time

	State SkillState
	// Reason says why it is in its state.
	Reason string
	// Flag says why an approved version needs another look; ClearedFlag is the last that got one.
	Flag, ClearedFlag string
	// Imported is set while it is approved on the word of capabilities.json.
	Imported bool
	// Canonical is set on a skill that is part of the revision, and so is not stored.
	Canonical bool

	// Revision is the one that SkillReview and Quorum come from.
	Revision int64
	SkillReview
	Quorum int
	// Waivers are by finding id.
	Waivers map[string]SkillWaiver
	// Votes are those of the current Round. A new round starts when earlier votes stop counting.
	Round int
	Votes []SkillVote
	// ChangedSeq is its latest entry in its fleet's ledger.
	ChangedSeq int64
}

// Proposal returns the version as its author handed it in.
func (r SkillRecord) Proposal(files []File) SkillProposal {
	return SkillProposal{
		Name: r.Name, Version: r.Version, Source: r.Source, Generator: r.Generator,
		GovernanceRefs: r.GovernanceRefs, Constraints: r.Constraints, Files: files,
	}
}

// FindingsWithWaivers returns the findings, each with its waiver if it has one.
func (r SkillRecord) FindingsWithWaivers() []FindingWithWaiver {
	var findings []FindingWithWaiver
	for _, finding := range r.Findings {
		f := FindingWithWaiver{SkillFinding: finding}
		if finding.Severity == FindingWaivable {
			f.SkillWaiver = r.Waivers[finding.ID]
		}
		findings = append(findings, f)
	}
	return findings
}

// SkillWaiver is an approver's leave for one finding.
type SkillWaiver struct {
	WaivedBy     string `json:"waived_by,omitempty"`
	WaiverReason string `json:"waiver_reason,omitempty"`
}

// FindingWithWaiver is a finding with its waiver, if it has one.
type FindingWithWaiver struct {
	SkillFinding
	SkillWaiver
}

// SkillVote is one principal's vote for a version.
type SkillVote struct {
	Approver string    `json:"approver"`
	Reason   string    `json:"reason"`
	VotedAt  time.Time `json:"voted_at"`
	VoteOrigin
}

// Tally returns how many of the version's votes count on the server that the caller has called.
func (r SkillRecord) Tally(caller *Caller) (votes int) {
	for _, vote := range r.Votes {
		if caller.Counts(vote.VoteOrigin) {
			votes++
		}
	}
	return votes
}

// SharesIssuer reports whether one person could have cast both this vote and another of the version's.
func (r SkillRecord) SharesIssuer(vote SkillVote) bool {
	return slices.ContainsFunc(r.Votes, func(other SkillVote) bool {
		return SharesIssuer(vote.Approver, vote.VoteOrigin, other.Approver, other.VoteOrigin)
	})
}

// SkillAction is what happened to a version.
type SkillAction string

// The values of SkillChanged.Action.
const (
	ActionProposed   SkillAction = "proposed"
	ActionImported   SkillAction = "imported" // approved on the word of capabilities.json
	ActionVoted      SkillAction = "voted"    // a vote that left it short of the quorum
	ActionApproved   SkillAction = "approved"
	ActionRolledBack SkillAction = "rolled_back"
	ActionRefused    SkillAction = "approval_refused"
	ActionRejected   SkillAction = "rejected"
	ActionWaived     SkillAction = "waived"
	ActionWithdrawn  SkillAction = "withdrawn"
	ActionSuperseded SkillAction = "superseded"
	ActionDeprecated SkillAction = "deprecated"
	ActionRevoked    SkillAction = "revoked"
	ActionSuspended  SkillAction = "suspended"
	ActionFlagged    SkillAction = "flagged"
	ActionConfirmed  SkillAction = "confirmed" // an approver looked again, and cleared the flag
	ActionBlocked    SkillAction = "blocked"
	ActionUnblocked  SkillAction = "unblocked"
	ActionReviewed   SkillAction = "reviewed" // its findings, pins or quorum changed, and its state did not
)

// SkillStep is one change to a version, which becomes one ledger entry.
type SkillStep struct {
	// After is the version as the step leaves it.
	After  SkillRecord
	Action SkillAction
	Actor  string
	Role   Role
	Origin VoteOrigin
	Reason string
	// Refusal is why an approval was refused.
	Refusal *Error
	// First is set on the step that stores the version, and Vote on one that casts the actor's vote.
	First, Vote bool
}

// SkillChanged records a step. It describes the whole version as the step left it, so the last
// entry with a given name, version and digest says where that version stands.
type SkillChanged struct {
	Name    string      `json:"name"`
	Version string      `json:"version"`
	Digest  string      `json:"digest"`
	Action  SkillAction `json:"action"`
	State   SkillState  `json:"state"`
	Role    Role        `json:"role,omitempty"`
	Reason  string      `json:"reason,omitempty"`
	// Refusal is the ErrorInfo reason of a refused approval, and RefusalMessage what its caller was told.
	Refusal        string `json:"refusal,omitempty"`
	RefusalMessage string `json:"refusal_message,omitempty"`

	Proposer       string      `json:"proposer"`
	Source         SkillSource `json:"source"`
	Generator      string      `json:"generator,omitempty"`
	GovernanceRefs []string    `json:"governance_refs,omitempty"`
	Constraints    []string    `json:"constraints,omitempty"`
	InventoryOnly  bool        `json:"inventory_only,omitempty"`

	Revision int64               `json:"revision"`
	Findings []FindingWithWaiver `json:"findings,omitempty"`
	Pins     map[string]string   `json:"pins,omitempty"`
	Flag     string              `json:"flag,omitempty"`
	Voters   []string            `json:"voters,omitempty"`
	Quorum   int                 `json:"quorum"`
	Round    int                 `json:"round,omitempty"`
	// VoteOrigin is the actor's, on an approval.
	VoteOrigin
}

// Body returns the step as the ledger keeps it.
func (s SkillStep) Body() SkillChanged {
	v := s.After
	body := SkillChanged{
		Name: v.Name, Version: v.Version, Digest: v.Digest, Action: s.Action, State: v.State, Role: s.Role, Reason: s.Reason,
		Proposer: v.Proposer, Source: v.Source, Generator: v.Generator, GovernanceRefs: v.GovernanceRefs, Constraints: v.Constraints,
		InventoryOnly: v.InventoryOnly(), Revision: v.Revision, Findings: v.FindingsWithWaivers(), Pins: v.Pins, Flag: v.Flag, Quorum: v.Quorum, Round: v.Round,
	}
	if slices.Contains([]SkillAction{ActionVoted, ActionApproved, ActionRolledBack, ActionConfirmed, ActionRefused}, s.Action) {
		body.VoteOrigin = s.Origin
	}
	if s.Refusal != nil {
		body.Refusal, body.RefusalMessage = s.Refusal.Reason, s.Refusal.Message
	}
	for _, vote := range v.Votes {
		body.Voters = append(body.Voters, vote.Approver)
	}
	return body
}

// SkillActivated records a session taking up a skill.
type SkillActivated struct {
	// SkillFleet is the session's fleet, or the organisation.
	SkillFleet string      `json:"skill_fleet"`
	Name       string      `json:"name"`
	Version    string      `json:"version"`
	Digest     string      `json:"digest"`
	Source     SkillSource `json:"source"`
	Canonical  bool        `json:"canonical,omitempty"`
	// Checks are those that it adds to the session's gate.
	Checks   []string `json:"checks,omitempty"`
	Revision int64    `json:"revision"`
}
