package console

import (
	"fmt"
	"slices"
	"strings"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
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

// skillReview is a version of a skill, compared with the approved one.
type skillReview struct {
	*charterv1.Skill
	// Base is nil when there is nothing to compare with.
	Base                   *charterv1.Skill
	Versions               []*charterv1.Skill
	References, Statements []listChange
	Diffs                  []*fileDiff
	// Unplaced are the findings that are about no file on the page.
	Unplaced []*charterv1.SkillFinding
}

func (c *console) skillPage(v *visit) error {
	got, err := c.skills.GetSkill(v.ctx,
		&charterv1.GetSkillRequest{Fleet: v.Fleet, Name: v.Query("name"), Version: v.Query("version"), IncludeFiles: true})
	if err != nil {
		return err
	}
	review := skillReview{Skill: got.GetSkill()}
	if review.Versions, review.Base, err = c.otherVersions(v, review.Skill); err != nil {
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

// otherVersions returns the rest of a skill's versions and, with its files, the approved one among them.
func (c *console) otherVersions(v *visit, skill *charterv1.Skill) (others []*charterv1.Skill, approved *charterv1.Skill, _ error) {
	req := &charterv1.ListSkillsRequest{Name: skill.GetName(), PageSize: maxVersions}
	if v.Includes(skill.GetFleet()) {
		req.Fleet = skill.GetFleet()
	}
	list, err := c.skills.ListSkills(v.ctx, req)
	if err != nil {
		return nil, nil, err
	}
	others = slices.DeleteFunc(list.GetSkills(), func(s *charterv1.Skill) bool {
		return s.GetFleet() != skill.GetFleet() || s.GetVersion() == skill.GetVersion()
	})
	i := slices.IndexFunc(others, func(s *charterv1.Skill) bool { return s.GetState() == charterv1.SkillState_SKILL_STATE_APPROVED })
	if i < 0 || len(skill.GetFiles()) == 0 {
		return others, nil, nil
	}
	if others[i].GetInventoryOnly() {
		return others, others[i], nil // Asking by its version could return files that were later proposed under it.
	}
	got, err := c.skills.GetSkill(v.ctx,
		&charterv1.GetSkillRequest{Fleet: v.Fleet, Name: skill.GetName(), Version: others[i].GetVersion(), IncludeFiles: true})
	return others, got.GetSkill(), err
}

// openFindings counts the findings that still block a version.
func openFindings(skill *charterv1.Skill) (n int) {
	for _, f := range skill.GetFindings() {
		if f.GetSeverity() != charterv1.FindingSeverity_FINDING_SEVERITY_NOTE && f.GetWaivedBy() == "" {
			n++
		}
	}
	return n
}

// approvable reports whether a vote by this principal could count.
func approvable(skill *charterv1.Skill, viewer *charterv1.Principal) bool {
	return awaitsDecision(skill) && openFindings(skill) == 0 && skill.GetProposer() != viewer.GetName()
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
	notice := fmt.Sprintf("%s %s is %s.", skill.GetName(), skill.GetVersion(), word(skill.GetState()))
	switch {
	case v.Field("do") == "waive":
		notice = "The waiver is recorded. " + notice
	case awaitsDecision(skill):
		notice = strings.TrimSpace("Your vote is recorded. Approvals: "+skill.GetTally()) + "."
	}
	return v.redirect(skillLink(skill.GetFleet(), skill.GetName(), skill.GetVersion()), notice)
}

func (c *console) applySkillButton(v *visit) (interface{ GetSkill() *charterv1.Skill }, error) {
	fleet, name, version, reason := v.Fleet, v.Query("name"), v.Query("version"), v.reason()
	switch v.Field("do") {
	case "approve":
		return c.skills.ApproveSkill(v.ctx, &charterv1.ApproveSkillRequest{Fleet: fleet, Name: name, Version: version, Reason: reason, Digest: v.Field("digest")})
	case "reject":
		return c.skills.RejectSkill(v.ctx, &charterv1.RejectSkillRequest{Fleet: fleet, Name: name, Version: version, Reason: reason})
	case "waive":
		if len(v.r.PostForm["finding"]) == 0 {
			return nil, errNoneSelected
		}
		return c.skills.WaiveFindings(v.ctx, &charterv1.WaiveFindingsRequest{Fleet: fleet, Name: name, Version: version, Reason: reason, FindingIds: v.r.PostForm["finding"]})
	case "revoke":
		return c.skills.RevokeSkill(v.ctx, &charterv1.RevokeSkillRequest{Fleet: fleet, Name: name, Version: version, Reason: reason})
	case "deprecate":
		return c.skills.DeprecateSkill(v.ctx, &charterv1.DeprecateSkillRequest{Fleet: fleet, Name: name, Version: version, Reason: reason})
	case "rollback":
		return c.skills.RollbackSkill(v.ctx, &charterv1.RollbackSkillRequest{Fleet: fleet, Name: name, Version: version, Reason: reason, Digest: v.Field("digest")})
	}
	return nil, errUnknownButton
}
