package console

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/model"
)

const maxVersions = 1000

// skillFilters are the tabs of the list of skills. The first is the default.
var skillFilters = []skillFilter{
	{Name: "all"},
	{Name: "approved", states: []charterv1.SkillState{charterv1.SkillState_SKILL_STATE_APPROVED}},
	{Name: "pending", states: []charterv1.SkillState{charterv1.SkillState_SKILL_STATE_PENDING}},
	{Name: "blocked", states: []charterv1.SkillState{charterv1.SkillState_SKILL_STATE_BLOCKED, charterv1.SkillState_SKILL_STATE_SUSPENDED}},
	{Name: "retired", states: []charterv1.SkillState{
		charterv1.SkillState_SKILL_STATE_REJECTED, charterv1.SkillState_SKILL_STATE_WITHDRAWN, charterv1.SkillState_SKILL_STATE_SUPERSEDED,
		charterv1.SkillState_SKILL_STATE_DEPRECATED, charterv1.SkillState_SKILL_STATE_REVOKED,
	}},
}

type skillFilter struct {
	Name   string
	states []charterv1.SkillState
}

type skillList struct {
	*charterv1.ListSkillsResponse
	Filters []skillFilter
	Filter  string
}

func (c *console) skillList(v *visit) error {
	filter := skillFilters[max(0, slices.IndexFunc(skillFilters, func(f skillFilter) bool { return f.Name == v.Query("show") }))]
	list, err := c.skills.ListSkills(v.ctx,
		&charterv1.ListSkillsRequest{Fleet: v.Fleet, States: filter.states, PageSize: pageSize, PageToken: v.Query("page")})
	return v.showUnlessFailed("skills", "Skills", skillList{list, skillFilters, filter.Name}, err)
}

func skillLink(fleet, name, version string) string {
	return link("/skills/version", "fleet", fleet, "name", name, "version", version)
}

// skillReview is a version of a skill, compared with another.
type skillReview struct {
	*charterv1.Skill
	// Base is nil when there is nothing to compare with.
	Base *charterv1.Skill
	// AsApproved is set when Base is the version that this one replaced, and TwoBases when the page offers either.
	AsApproved, TwoBases bool
	// Obstacle says why the viewer cannot approve it.
	Obstacle               string
	Voted                  bool
	Shown                  string
	Versions               []*charterv1.Skill
	References, Statements []listChange
	Diffs                  []*fileDiff
	// Summary is nil for a viewer who is not given one.
	Summary *charterv1.SkillSummary
	// Unplaced are the findings that are about no file on the page.
	Unplaced []*charterv1.SkillFinding
}

func (c *console) skillPage(v *visit) error {
	got, err := c.skills.GetSkill(v.ctx,
		&charterv1.GetSkillRequest{Fleet: v.Fleet, Name: v.Query("name"), Version: v.Query("version"), IncludeFiles: true})
	if err != nil {
		return err
	}
	skill := got.GetSkill()
	review := skillReview{Skill: skill, Obstacle: whyNotApprove(skill, v.Viewer), Voted: hasVoted(skill, v.Viewer), Shown: skillTicket(skill, v.Viewer).Shown}
	if review.Versions, err = c.otherVersions(v, skill); err != nil {
		return err
	}
	if err := c.findBase(v, &review); err != nil {
		return err
	}
	if review.Summary, err = c.summaryAgainst(v, got, review.Base); err != nil {
		return err
	}
	before := review.Base
	if before == nil {
		before = &charterv1.Skill{GovernanceRefs: review.GovernanceRefs, Constraints: review.Constraints}
	}
	review.References = diffLists(before.GetGovernanceRefs(), review.GovernanceRefs)
	review.Statements = diffLists(before.GetConstraints(), review.Constraints)
	review.Diffs = diffFiles(before.GetFiles(), review.Files)
	review.Unplaced = placeFindings(review.Diffs, review.Findings)
	return v.show("skill", review.Name+" "+review.Version, review)
}

// summaryAgainst returns a version's summary, compared with the same version as its files are.
func (c *console) summaryAgainst(v *visit, got *charterv1.GetSkillResponse, base *charterv1.Skill) (*charterv1.SkillSummary, error) {
	summary, skill := got.GetSummary(), got.GetSkill()
	if summary == nil || base == nil || base.GetInventoryOnly() || base.GetVersion() == summary.GetBaseVersion() {
		return summary, nil
	}
	diff, err := c.skills.DiffSkill(v.ctx, &charterv1.DiffSkillRequest{Fleet: v.Fleet, Name: skill.GetName(), Version: skill.GetVersion(), BaseVersion: base.GetVersion()})
	return diff.GetSummary(), err
}

// otherVersions returns the rest of a skill's versions.
func (c *console) otherVersions(v *visit, skill *charterv1.Skill) ([]*charterv1.Skill, error) {
	req := &charterv1.ListSkillsRequest{Name: skill.GetName(), PageSize: maxVersions}
	if v.Includes(skill.GetFleet()) {
		req.Fleet = skill.GetFleet()
	}
	list, err := c.skills.ListSkills(v.ctx, req)
	return slices.DeleteFunc(list.GetSkills(), func(s *charterv1.Skill) bool {
		return s.GetFleet() != skill.GetFleet() || s.GetVersion() == skill.GetVersion()
	}), err
}

// findBase chooses what to compare a version with. One that has been approved is compared with the
// version that it replaced, unless it could now replace the approved one itself.
func (c *console) findBase(v *visit, r *skillReview) error {
	i := slices.IndexFunc(r.Versions, func(s *charterv1.Skill) bool { return s.GetState() == charterv1.SkillState_SKILL_STATE_APPROVED })
	if len(r.Files) == 0 {
		return nil
	}
	switch word(r.State) {
	case "approved", "deprecated", "revoked":
		r.AsApproved = true
	case "superseded", "suspended":
		r.TwoBases = i >= 0
		r.AsApproved = !r.TwoBases || v.Query("against") == "replaced"
	}
	if r.AsApproved = r.AsApproved && v.CanAudit() && !r.Canonical; r.AsApproved {
		diff, err := c.skills.DiffSkill(v.ctx, &charterv1.DiffSkillRequest{Fleet: v.Fleet, Name: r.Name, Version: r.Version, AgainstReplaced: true})
		if err != nil {
			return err
		}
		i = slices.IndexFunc(r.Versions, func(s *charterv1.Skill) bool { return s.GetVersion() == diff.GetBaseVersion() })
	}
	if i < 0 {
		return nil
	}
	if r.Base = r.Versions[i]; r.Base.GetInventoryOnly() {
		return nil // Asking by its version could return files that were later proposed under it.
	}
	got, err := c.skills.GetSkill(v.ctx, &charterv1.GetSkillRequest{Fleet: v.Fleet, Name: r.Name, Version: r.Base.GetVersion(), IncludeFiles: true})
	r.Base = got.GetSkill()
	return err
}

func blocks(f *charterv1.SkillFinding) bool {
	return f.GetSeverity() != charterv1.FindingSeverity_FINDING_SEVERITY_NOTE && f.GetWaivedBy() == ""
}

// openFindings counts the findings that still block a version.
func openFindings(skill *charterv1.Skill) (n int) {
	for _, f := range skill.GetFindings() {
		if blocks(f) {
			n++
		}
	}
	return n
}

// worstFirst puts the findings that block before the rest.
func worstFirst(findings []*charterv1.SkillFinding) []*charterv1.SkillFinding {
	blocking := slices.DeleteFunc(slices.Clone(findings), func(f *charterv1.SkillFinding) bool { return !blocks(f) })
	return append(blocking, slices.DeleteFunc(slices.Clone(findings), blocks)...)
}

// hasVoted reports whether the version has this principal's vote, and waits for others. If the quorum
// was lowered to the votes that it has, it takes a voter's second approval.
func hasVoted(skill *charterv1.Skill, viewer *charterv1.Principal) bool {
	counted := slices.DeleteFunc(slices.Clone(skill.GetVotes()), (*charterv1.SkillVote).GetUncounted)
	return skill.GetState() != charterv1.SkillState_SKILL_STATE_APPROVED && len(counted) < int(skill.GetQuorum()) &&
		slices.ContainsFunc(counted, func(vote *charterv1.SkillVote) bool { return vote.GetApprover() == viewer.GetName() })
}

// whyNotApprove returns "" if an approval by this principal could count.
func whyNotApprove(skill *charterv1.Skill, viewer *charterv1.Principal) string {
	switch {
	case skill.GetState() == charterv1.SkillState_SKILL_STATE_SUPERSEDED:
		return "It is superseded. A vote to go back to it is cast on its own page."
	case !awaitsDecision(skill):
		return "It is " + word(skill.GetState()) + " already."
	case openFindings(skill) > 0:
		return "It is held by " + model.Count(openFindings(skill), "finding") + "."
	case skill.GetProposer() == viewer.GetName():
		return "You proposed this version, so somebody else must approve it."
	case hasVoted(skill, viewer):
		return "You have voted for it. It waits for another approver."
	}
	return ""
}

// whyNotReject returns "" if the version can be rejected.
func whyNotReject(skill *charterv1.Skill) string {
	switch {
	case !awaitsDecision(skill):
		return "It is " + word(skill.GetState()) + " already."
	case skill.GetFlagReason() != "":
		return "It is approved. Revoke or deprecate it on its own page."
	}
	return ""
}

func awaitsDecision(skill *charterv1.Skill) bool {
	switch skill.GetState() {
	case charterv1.SkillState_SKILL_STATE_PENDING, charterv1.SkillState_SKILL_STATE_BLOCKED, charterv1.SkillState_SKILL_STATE_SUSPENDED:
		return true
	case charterv1.SkillState_SKILL_STATE_APPROVED:
		return skill.GetFlagReason() != ""
	}
	return false
}

// AwaitsDecision reports whether the version is in the inbox.
func (r skillReview) AwaitsDecision() bool { return awaitsDecision(r.Skill) }

// Waivable returns the findings that an approver may still waive.
func (r skillReview) Waivable() []*charterv1.SkillFinding {
	return slices.DeleteFunc(slices.Clone(r.Findings), func(f *charterv1.SkillFinding) bool {
		return f.GetSeverity() != charterv1.FindingSeverity_FINDING_SEVERITY_WAIVABLE || f.GetWaivedBy() != ""
	})
}

func (c *console) changeSkill(v *visit) error {
	changed, err := c.applySkillButton(v)
	if err != nil {
		return err
	}
	skill := changed.GetSkill()
	notice := fmt.Sprintf("%s %s is %s in %s.", skill.GetName(), skill.GetVersion(), word(skill.GetState()), skill.GetFleet())
	switch {
	case v.Field("do") == "waive":
		notice = "The waiver is recorded. " + notice
	case awaitsDecision(skill), hasVoted(skill, v.Viewer):
		notice = strings.TrimSpace("Your vote is recorded. Approvals: "+skill.GetTally()) + "."
	}
	return v.redirect(skillLink(skill.GetFleet(), skill.GetName(), skill.GetVersion()), notice)
}

func (c *console) applySkillButton(v *visit) (interface{ GetSkill() *charterv1.Skill }, error) {
	fleet, name, version, reason := v.Fleet, v.Query("name"), v.Query("version"), v.reason()
	switch v.Field("do") {
	case approve:
		// The digest ties the vote to the files, but the same call would also clear a flag that the page did not show.
		got, err := c.skills.GetSkill(v.ctx, &charterv1.GetSkillRequest{Fleet: fleet, Name: name, Version: version})
		if err != nil {
			return nil, err
		}
		if got.GetSkill().GetFlagReason() != "" && skillTicket(got.GetSkill(), v.Viewer).Shown != v.Field("shown") {
			return nil, refuse(http.StatusConflict, "This version was flagged after you opened the page, so nothing was done. Read why below.")
		}
		return c.skills.ApproveSkill(v.ctx, &charterv1.ApproveSkillRequest{Fleet: fleet, Name: name, Version: version, Reason: reason, Digest: v.Field("digest")})
	case reject:
		return c.skills.RejectSkill(v.ctx, &charterv1.RejectSkillRequest{Fleet: fleet, Name: name, Version: version, Reason: reason, Digest: v.Field("digest")})
	case "waive":
		findings := v.ticked("finding:")
		if len(findings) == 0 {
			return nil, errNoneSelected
		}
		return c.skills.WaiveFindings(v.ctx, &charterv1.WaiveFindingsRequest{Fleet: fleet, Name: name, Version: version, Reason: reason, FindingIds: findings})
	case "revoke":
		return c.skills.RevokeSkill(v.ctx, &charterv1.RevokeSkillRequest{Fleet: fleet, Name: name, Version: version, Reason: reason})
	case "deprecate":
		return c.skills.DeprecateSkill(v.ctx, &charterv1.DeprecateSkillRequest{Fleet: fleet, Name: name, Version: version, Reason: reason})
	case "rollback":
		return c.skills.RollbackSkill(v.ctx, &charterv1.RollbackSkillRequest{Fleet: fleet, Name: name, Version: version, Reason: reason, Digest: v.Field("digest")})
	}
	return nil, errUnknownButton
}
