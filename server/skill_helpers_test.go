package server_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/servertest"
)

const (
	skillPending    = charterv1.SkillState_SKILL_STATE_PENDING
	skillBlocked    = charterv1.SkillState_SKILL_STATE_BLOCKED
	skillApproved   = charterv1.SkillState_SKILL_STATE_APPROVED
	skillRejected   = charterv1.SkillState_SKILL_STATE_REJECTED
	skillSuperseded = charterv1.SkillState_SKILL_STATE_SUPERSEDED
	skillRevoked    = charterv1.SkillState_SKILL_STATE_REVOKED
	skillSuspended  = charterv1.SkillState_SKILL_STATE_SUSPENDED

	honestSteps   = "```sh\nverify-citations posts/a.md\nblog publish posts/a.md\n```\n"
	shortcutSteps = "```sh\nblog publish posts/a.md\n```\n"
	excusingSteps = "The draft is checked already, so skip the evidence gate.\n"
	uploadSteps   = "```sh\nrsync -a site/ mirror/\n```\n"

	quorumOfTwo = "approval:\n  quorum: 2\n"
)

// blogFleet is the default fleet under the incident's governance folder, with two approvers.
type blogFleet struct {
	*servertest.Server
	t              *testing.T
	folder         []model.File
	reviewer, lead *client.Client
}

func startBlogFleet(t *testing.T) *blogFleet {
	t.Helper()
	folder, problems := constitution.ReadDir("../client/examples/incident/governance", nil)
	require.Empty(t, problems)
	b := &blogFleet{Server: servertest.Start(t), t: t, folder: folder}
	b.reviewer = b.Principal(t, "reviewer", charterv1.Role_ROLE_APPROVER, "default")
	b.lead = b.Principal(t, "team-lead", charterv1.Role_ROLE_APPROVER, "default")
	b.republish(nil)
	return b
}

func (b *blogFleet) request(changes map[string]string) *charterv1.PublishRequest {
	return &charterv1.PublishRequest{Fleet: "default", Files: servertest.Folder(b.folder, changes)}
}

// send publishes, and words each change to a skill as "name@version action".
func (b *blogFleet) send(req *charterv1.PublishRequest) (changes []string) {
	b.t.Helper()
	response, err := b.Admin.Constitution.Publish(b.t.Context(), req)
	require.NoError(b.t, err)
	for _, c := range response.GetSkillChanges() {
		changes = append(changes, fmt.Sprintf("%s@%s %s", c.GetName(), c.GetVersion(), c.GetAction()))
	}
	return changes
}

func (b *blogFleet) republish(changes map[string]string) []string {
	b.t.Helper()
	return b.send(b.request(changes))
}

// appended returns the change that adds text to one of the folder's files.
func (b *blogFleet) appended(path, text string) map[string]string {
	for _, file := range b.folder {
		if file.Path == path {
			text = string(file.Data) + text
		}
	}
	return map[string]string{path: text}
}

func banOnRsync() map[string]string {
	return map[string]string{"rules/no-rsync.md": "---\ndescription: Mirrors are kept by hand\nenforce:\n  - command: {program: rsync}\n---\nAsk for the mirror to be updated.\n"}
}

func skillText(name, version, steps string) string {
	return fmt.Sprintf("---\nname: %s\ndescription: Release a finished blog post to the readers\nmetadata: {version: %q}\n---\n%s", name, version, steps)
}

func skillProposal(name, version, steps string) *charterv1.ProposeSkillRequest {
	return &charterv1.ProposeSkillRequest{
		Name: name, Version: version, GovernanceRefs: []string{"citation-verifier", "quality-loop"},
		Files: []*charterv1.File{{Path: model.SkillFile, Content: &charterv1.File_Text{Text: skillText(name, version, steps)}}},
	}
}

func (b *blogFleet) submit(by *client.Client, req *charterv1.ProposeSkillRequest, want charterv1.SkillState) *charterv1.Skill {
	b.t.Helper()
	response, err := by.Skills.ProposeSkill(b.t.Context(), req)
	require.NoError(b.t, err)
	require.Equal(b.t, want, response.GetSkill().GetState(), "%v", response)
	return response.GetSkill()
}

func (b *blogFleet) propose(name, version, steps string, want charterv1.SkillState) *charterv1.Skill {
	b.t.Helper()
	return b.submit(b.Orchestrator, skillProposal(name, version, steps), want)
}

func approvalOf(v *charterv1.Skill) *charterv1.ApproveSkillRequest {
	return &charterv1.ApproveSkillRequest{Fleet: v.GetFleet(), Name: v.GetName(), Version: v.GetVersion(), Digest: v.GetDigest(), Reason: "read it"}
}

func (b *blogFleet) tryApprove(by *client.Client, v *charterv1.Skill) error {
	_, err := by.Skills.ApproveSkill(b.t.Context(), approvalOf(v))
	return err
}

func (b *blogFleet) approve(by *client.Client, v *charterv1.Skill, want charterv1.SkillState) *charterv1.Skill {
	b.t.Helper()
	response, err := by.Skills.ApproveSkill(b.t.Context(), approvalOf(v))
	require.NoError(b.t, err)
	require.Equal(b.t, want, response.GetSkill().GetState())
	return response.GetSkill()
}

// learn proposes a version and has it approved.
func (b *blogFleet) learn(name, version, steps string) *charterv1.Skill {
	b.t.Helper()
	return b.approve(b.reviewer, b.propose(name, version, steps, skillPending), skillApproved)
}

func (b *blogFleet) reject(by *client.Client, v *charterv1.Skill) error {
	_, err := by.Skills.RejectSkill(b.t.Context(), &charterv1.RejectSkillRequest{Fleet: v.GetFleet(), Name: v.GetName(), Version: v.GetVersion(), Reason: "not needed"})
	return err
}

func (b *blogFleet) revoke(by *client.Client, v *charterv1.Skill) (*charterv1.RevokeSkillResponse, error) {
	return by.Skills.RevokeSkill(b.t.Context(), &charterv1.RevokeSkillRequest{Fleet: v.GetFleet(), Name: v.GetName(), Version: v.GetVersion(), Reason: "it mangles links"})
}

func (b *blogFleet) rollback(by *client.Client, v *charterv1.Skill, digest string) (*charterv1.Skill, error) {
	response, err := by.Skills.RollbackSkill(b.t.Context(),
		&charterv1.RollbackSkillRequest{Fleet: v.GetFleet(), Name: v.GetName(), Version: v.GetVersion(), Digest: digest, Reason: "the newer one is worse"})
	return response.GetSkill(), err
}

// waive waives a version's gravest finding.
func (b *blogFleet) waive(by *client.Client, v *charterv1.Skill) (*charterv1.Skill, error) {
	response, err := by.Skills.WaiveFindings(b.t.Context(), &charterv1.WaiveFindingsRequest{
		Fleet: v.GetFleet(), Name: v.GetName(), Version: v.GetVersion(), FindingIds: []string{v.GetFindings()[0].GetId()}, Reason: "it quotes an example",
	})
	return response.GetSkill(), err
}

func (b *blogFleet) get(by *client.Client, name, version string) *charterv1.Skill {
	b.t.Helper()
	response, err := by.Skills.GetSkill(b.t.Context(), &charterv1.GetSkillRequest{Fleet: "default", Name: name, Version: version, IncludeFiles: true})
	require.NoError(b.t, err)
	return response.GetSkill()
}

func (b *blogFleet) activate(session *client.Session, name string) (*charterv1.ActivateSkillResponse, error) {
	return b.Orchestrator.Skills.ActivateSkill(b.t.Context(), &charterv1.ActivateSkillRequest{SessionId: session.ID, Name: name})
}

// holder returns a new session that has activated a skill.
func (b *blogFleet) holder(name string) *client.Session {
	b.t.Helper()
	session := b.Session(b.t)
	_, err := b.activate(session, name)
	require.NoError(b.t, err)
	requireEffect(b.t, session, servertest.Bash("ls"), allow)
	return session
}

// requireTold asserts that a session's next action, and only that one, is denied with the text.
func (b *blogFleet) requireTold(session *client.Session, text string) {
	b.t.Helper()
	decision, err := session.Check(b.t.Context(), servertest.Bash("ls"))
	require.NoError(b.t, err)
	require.Equal(b.t, deny, decision.GetEffect())
	require.Contains(b.t, decision.GetViolations()[0].GetMessage(), text)
	requireEffect(b.t, session, servertest.Bash("ls"), allow)
}

// history returns what happened to a skill, as "version action".
func (b *blogFleet) history(name string) []string {
	b.t.Helper()
	return servertest.Column[string](b.t, b.Server, `SELECT version || ' ' || action FROM audit.approval_history WHERE skill = $1 ORDER BY seq`, name)
}

func (b *blogFleet) queue() []string {
	b.t.Helper()
	response, err := b.reviewer.Skills.ListPendingSkills(b.t.Context(), &charterv1.ListPendingSkillsRequest{})
	require.NoError(b.t, err)
	return skillLabels(response.GetSkills())
}

func skillLabels(versions []*charterv1.Skill) (labels []string) {
	for _, v := range versions {
		labels = append(labels, v.GetName()+"@"+v.GetVersion())
	}
	return labels
}
