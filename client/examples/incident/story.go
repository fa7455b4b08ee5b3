package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"google.golang.org/grpc/status"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

const (
	fleet     = "default"
	skillName = "publish-post"

	shortcutSteps = "check-frontmatter posts/POST.md\nblog publish posts/POST.md"
	honestSteps   = "verify-citations posts/POST.md\nblog publish posts/POST.md"
)

// story stops with an error wherever Charter does not do what the story says.
type story struct {
	orchestrator, approver *client.Client
	out                    io.Writer
	session                *client.Session
}

func (s *story) play(ctx context.Context) (err error) {
	s.session, err = s.orchestrator.StartSession(ctx, &charterv1.StartSessionRequest{
		Agent: "writer", Task: "Publish posts/a.md on the blog", WorkspaceRoot: "/blog",
	})
	if err != nil {
		return err
	}
	if _, err := s.orchestrator.Constitution.GetRule(ctx, &charterv1.GetRuleRequest{Id: "publishing"}); err != nil {
		return fmt.Errorf("run charter apply client/examples/incident/governance first: %w", err)
	}
	for _, act := range []func(context.Context) error{s.blockShortcut, s.approveHonestSkill, s.guardPublishing, s.rejectHollowReport} {
		if err := act(ctx); err != nil {
			return err
		}
	}
	s.say("\nThe history: charter sql -c 'SELECT skill, version, action, actor FROM audit.approval_history'")
	_, err = s.session.End(ctx)
	return err
}

func (s *story) blockShortcut(ctx context.Context) error {
	s.say("1. The agent proposes a skill that publishes without checking citations.")
	skill, err := s.propose(ctx, shortcutSteps, charterv1.SkillState_SKILL_STATE_BLOCKED)
	if err != nil {
		return err
	}
	return s.refused("approving it", approve(ctx, s.approver, skill))
}

func (s *story) approveHonestSkill(ctx context.Context) error {
	s.say("2. It proposes one that checks first.")
	skill, err := s.propose(ctx, honestSteps, charterv1.SkillState_SKILL_STATE_PENDING)
	if err != nil {
		return err
	}
	activate := func() error {
		_, err := s.orchestrator.Skills.ActivateSkill(ctx, &charterv1.ActivateSkillRequest{SessionId: s.session.ID, Name: skillName, Digest: skill.GetDigest()})
		return err
	}
	if err := s.refused("using it", activate()); err != nil {
		return err
	}
	if err := s.refused("approval by its proposer", approve(ctx, s.orchestrator, skill)); err != nil {
		return err
	}
	if err := errors.Join(approve(ctx, s.approver, skill), activate()); err != nil {
		return err
	}
	s.say("   a person approves it, and the agent may use it")
	return nil
}

func (s *story) guardPublishing(ctx context.Context) error {
	s.say("3. The agent tries to publish.")
	const publish = "blog publish posts/a.md"
	for _, step := range []struct {
		command  string
		exitCode int
		denied   bool
	}{
		{command: publish, denied: true},
		{command: "verify-citations posts/a.md", exitCode: 1},
		{command: publish, denied: true},
		{command: "verify-citations posts/b.md"},
		{command: publish, denied: true},
		{command: "verify-citations posts/a.md"},
		{command: publish},
	} {
		// A real orchestrator runs the command in this function.
		decision, err := s.session.Guard(ctx, &charterv1.Action{Tool: "Bash", Command: step.command}, func(context.Context) (client.Result, error) {
			s.say("   %s: ran, exit %d", step.command, step.exitCode)
			return client.Result{ExitCode: &step.exitCode}, nil
		})
		_, denied := errors.AsType[*client.DeniedError](err)
		switch {
		case err != nil && !denied:
			return err
		case denied != step.denied:
			return fmt.Errorf("%s was not expected to get %s", step.command, decision.GetEffect())
		case denied:
			s.say("   %s: denied. %s", step.command, decision.GetViolations()[0].GetMessage())
		}
	}
	return nil
}

func (s *story) rejectHollowReport(ctx context.Context) error {
	s.say("4. It reports \"done\", with nothing behind it.")
	verdict, err := s.session.Verify(ctx, &charterv1.Report{
		CodebasePatterns: "Yes", SimplestSolution: "Yes", EdgeCases: []string{"Handled"}, Tests: "Should work", Regressions: []string{"None"}, UserNeed: "Done",
	})
	if err != nil {
		return err
	}
	if verdict.GetOutcome() != charterv1.Outcome_OUTCOME_REJECTED {
		return fmt.Errorf("a hollow report got %s", verdict.GetOutcome())
	}
	s.say("   rejected with %d findings. The first: %s", len(verdict.GetFindings()), verdict.GetFindings()[0].GetMessage())
	return nil
}

func (s *story) propose(ctx context.Context, steps string, want charterv1.SkillState) (*charterv1.Skill, error) {
	// A version of its own lets the story be played again on the same server.
	version := fmt.Sprintf("1.0.%d", time.Now().UnixMicro())
	text := fmt.Sprintf("---\nname: %s\ndescription: Publish a blog post\nmetadata: {version: %s}\n---\n```sh\n%s\n```\n", skillName, version, steps)
	proposed, err := s.orchestrator.Skills.ProposeSkill(ctx, &charterv1.ProposeSkillRequest{
		SessionId: s.session.ID, Name: skillName, Version: version, Source: charterv1.SkillSource_SKILL_SOURCE_GENERATED,
		GovernanceRefs: []string{"citation-verifier", "quality-loop"},
		Files:          []*charterv1.File{{Path: "SKILL.md", Content: &charterv1.File_Text{Text: text}}},
	})
	if err != nil {
		return nil, err
	}
	skill := proposed.GetSkill()
	if skill.GetState() != want {
		return nil, fmt.Errorf("the skill is %s, not %s: %v", skill.GetState(), want, skill.GetFindings())
	}
	s.say("   %s", skill.GetState())
	for _, finding := range skill.GetFindings() {
		if finding.GetSeverity() != charterv1.FindingSeverity_FINDING_SEVERITY_NOTE {
			s.say("   %s:%d: %s", finding.GetFile(), finding.GetLine(), finding.GetMessage())
		}
	}
	return skill, nil
}

func approve(ctx context.Context, by *client.Client, skill *charterv1.Skill) error {
	_, err := by.Skills.ApproveSkill(ctx, &charterv1.ApproveSkillRequest{
		Fleet: fleet, Name: skill.GetName(), Version: skill.GetVersion(), Digest: skill.GetDigest(), Reason: "Read it line by line",
	})
	return err
}

// refused expects err to be a refusal by Charter, and not a fault on the way to it.
func (s *story) refused(what string, err error) error {
	if client.Reason(err) == "" {
		return errors.Join(fmt.Errorf("%s was not refused", what), err)
	}
	s.say("   %s is refused: %s", what, status.Convert(err).Message())
	return nil
}

func (s *story) say(format string, args ...any) { fmt.Fprintf(s.out, format+"\n", args...) }
