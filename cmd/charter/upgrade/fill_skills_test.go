package upgrade_test

import (
	"fmt"

	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

// fillSkills leaves a version in each state.
func (h *history) fillSkills() {
	t, ctx, skills := h.t, h.t.Context(), h.approver.Skills
	const fleet = "default"
	h.approveSkill(h.propose(fleet, "changelog", "1.0.0", "Add a line for each change."))
	h.approveSkill(h.propose(fleet, "changelog", "1.1.0", "Add a line for each change that users see."))
	h.approveSkill(h.propose("@org", "style", "1.0.0", "Write short sentences."))

	pending := h.propose(fleet, "triage", "1.0.0", "Label each new ticket.")
	_, err := skills.ApproveSkill(ctx, &charterv1.ApproveSkillRequest{Fleet: fleet, Name: "triage", Version: pending.GetVersion(), Digest: "0123456789ab"})
	require.Equal(t, "DIGEST_MISMATCH", client.Reason(err))
	h.approveSkill(h.propose("manual", "indexes", "1.0.0", "Name each index after its columns.")) // One vote of the two that it needs.
	h.propose(fleet, "overwrite", "1.0.0", "```sh\ngit push --force\n```")

	waived := h.propose(fleet, "hotfix", "1.0.0", "Skip the tests when you are in a hurry.")
	require.Equal(t, charterv1.SkillState_SKILL_STATE_BLOCKED, waived.GetState())
	must(skills.WaiveFindings(ctx, &charterv1.WaiveFindingsRequest{
		Fleet: fleet, Name: "hotfix", Version: "1.0.0", FindingIds: []string{waived.GetFindings()[0].GetId()}, Reason: "The gate still holds",
	}))(t)

	h.propose(fleet, "slogans", "1.0.0", "End each reply with a slogan.")
	must(skills.RejectSkill(ctx, &charterv1.RejectSkillRequest{Fleet: fleet, Name: "slogans", Version: "1.0.0", Reason: "Not needed"}))(t)
	h.propose(fleet, "drafts", "1.0.0", "Keep every draft.")
	must(h.orchestrator.Skills.WithdrawSkill(ctx, &charterv1.WithdrawSkillRequest{Fleet: fleet, Name: "drafts", Version: "1.0.0"}))(t)
	h.approveSkill(h.propose(fleet, "faxes", "1.0.0", "Put a cover sheet first."))
	must(skills.DeprecateSkill(ctx, &charterv1.DeprecateSkillRequest{Fleet: fleet, Name: "faxes", Version: "1.0.0", Reason: "No more faxes"}))(t)

	// The holder has not been told of the revocation yet.
	h.approveSkill(h.propose(fleet, "glossary", "1.0.0", "Define each term once."))
	must(h.orchestrator.Skills.ActivateSkill(ctx, &charterv1.ActivateSkillRequest{SessionId: h.start(fleet, "holder").ID, Name: "glossary"}))(t)
	must(skills.RevokeSkill(ctx, &charterv1.RevokeSkillRequest{Fleet: fleet, Name: "glossary", Version: "1.0.0", Reason: "Out of date"}))(t)

	h.approveSkill(h.propose(fleet, "mirror", "1.0.0", "```sh\nmirror-site public\n```"))
	h.write("governance/rules/no-mirrors.md", "---\nenforce:\n  - command: {program: mirror-site}\n---\nThe site has one home.\n")
	h.charter(released, "apply", "governance", "--fleet", fleet)

	h.charter(released, "skill", "sync", "skills", "--fleet", fleet)
}

func (h *history) propose(fleet, name, version, steps string) *charterv1.Skill {
	h.t.Helper()
	return must(h.orchestrator.Skills.ProposeSkill(h.t.Context(), &charterv1.ProposeSkillRequest{
		Fleet: fleet, Name: name, Version: version, Source: charterv1.SkillSource_SKILL_SOURCE_GENERATED, Generator: "observer",
		Files: []*charterv1.File{
			{Path: "SKILL.md", Content: &charterv1.File_Text{Text: skillText(name, steps)}},
			{Path: "assets/logo.png", Content: &charterv1.File_Data{Data: []byte("\x89PNG\x00\xff")}},
		},
	}))(h.t).GetSkill()
}

func (h *history) approveSkill(skill *charterv1.Skill) {
	h.t.Helper()
	must(h.approver.Skills.ApproveSkill(h.t.Context(), &charterv1.ApproveSkillRequest{
		Fleet: skill.GetFleet(), Name: skill.GetName(), Version: skill.GetVersion(), Digest: skill.GetDigest(), Reason: "Read in full",
	}))(h.t)
}

func skillText(name, steps string) string {
	return fmt.Sprintf("---\nname: %s\ndescription: How we do %[1]s\n---\n%s\n", name, steps)
}
