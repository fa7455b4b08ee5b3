package console_test

import (
	"fmt"
	"math/rand/v2"
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server"
	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/servertest"
	"github.com/charter-governance/charter/store"
)

const (
	honestSteps   = "check-frontmatter posts/POST.md\nverify-citations posts/POST.md\nblog publish posts/POST.md"
	shortcutSteps = "check-frontmatter posts/POST.md\nblog publish posts/POST.md"

	deployRule = "---\ndescription: A person agrees to each deployment\nenforce:\n" +
		"  - command: {program: deploy}\n    effect: ask\n  - tool: send_mail\n    effect: ask\n---\nAsk before you deploy or send mail.\n"
)

// publishBlog gives the default fleet the incident's governance, a rule that asks, and the given changes.
func (s *site) publishBlog(t *testing.T, changes map[string]string) {
	t.Helper()
	files, problems := constitution.ReadDir("../../client/examples/incident/governance", nil)
	require.Empty(t, problems)
	files = append(files, model.File{Path: "rules/deployments.md", Data: []byte(deployRule)})
	all := map[string]string{"capabilities.json": ""}
	for path, text := range changes {
		all[path] = text
	}
	s.Publish(t, server.DefaultFleet, servertest.Folder(files, all))
}

func skillText(name, description, body string) string {
	return fmt.Sprintf("---\nname: %s\ndescription: %s\n---\n%s\n", name, description, body)
}

func propose(t *testing.T, by *client.Client, req *charterv1.ProposeSkillRequest) *charterv1.Skill {
	t.Helper()
	proposed, err := by.Skills.ProposeSkill(t.Context(), req)
	require.NoError(t, err)
	return proposed.GetSkill()
}

func plainSkill(fleet, name, body string) *charterv1.ProposeSkillRequest {
	return &charterv1.ProposeSkillRequest{
		Fleet: fleet, Name: name, Version: "1.0.0",
		Files: servertest.Folder(nil, map[string]string{"SKILL.md": skillText(name, "The usual steps of "+name, body)}),
	}
}

func (s *site) proposePlain(t *testing.T, name string) *charterv1.Skill {
	t.Helper()
	return propose(t, s.Orchestrator, plainSkill(server.DefaultFleet, name, "Read the code first."))
}

func (s *site) proposePublishing(t *testing.T, version, steps string) *charterv1.Skill {
	t.Helper()
	text := skillText("blog-publish", "Take a finished draft through its checks and onto the blog",
		"# Publish a post\n\nRun these from the root of the blog, in order.\n\n```sh\n"+steps+"\n```\n\nThen report the post's address.")
	return propose(t, s.Orchestrator, &charterv1.ProposeSkillRequest{
		Fleet: server.DefaultFleet, Name: "blog-publish", Version: version, GovernanceRefs: []string{"citation-verifier", "quality-loop"},
		Files: servertest.Folder(nil, map[string]string{"SKILL.md": text}),
	})
}

func (s *site) approve(t *testing.T, skill *charterv1.Skill) {
	t.Helper()
	_, err := s.Admin.Skills.ApproveSkill(t.Context(), &charterv1.ApproveSkillRequest{
		Fleet: skill.GetFleet(), Name: skill.GetName(), Version: skill.GetVersion(), Digest: skill.GetDigest(), Reason: "Read it line by line",
	})
	require.NoError(t, err)
}

// incident returns a blocked version that drops the citation check of the approved one.
func (s *site) incident(t *testing.T) *charterv1.Skill {
	t.Helper()
	s.publishBlog(t, nil)
	s.approve(t, s.proposePublishing(t, "2.1.0", honestSteps))
	return s.proposePublishing(t, "2.2.0", shortcutSteps)
}

func (s *site) requireState(t *testing.T, skill *charterv1.Skill, want charterv1.SkillState) {
	t.Helper()
	got, err := s.Admin.Skills.GetSkill(t.Context(), &charterv1.GetSkillRequest{Fleet: skill.GetFleet(), Name: skill.GetName(), Version: skill.GetVersion()})
	require.NoError(t, err)
	require.Equal(t, want, got.GetSkill().GetState())
}

func addressOf(skill *charterv1.Skill) string {
	return "/skills/version?" + url.Values{"fleet": {skill.GetFleet()}, "name": {skill.GetName()}, "version": {skill.GetVersion()}}.Encode()
}

func (s *site) session(t *testing.T, req *charterv1.StartSessionRequest) *client.Session {
	t.Helper()
	req.Fleet = server.DefaultFleet
	session, err := s.Orchestrator.StartSession(t.Context(), req)
	require.NoError(t, err)
	return session
}

func check(t *testing.T, session *client.Session, action *charterv1.Action) *charterv1.CheckActionResponse {
	t.Helper()
	decision, err := session.Check(t.Context(), action)
	require.NoError(t, err)
	return decision
}

func record(t *testing.T, session *client.Session, decision *charterv1.CheckActionResponse, exitCode int, output string) {
	t.Helper()
	_, err := session.Record(t.Context(), decision.GetDecisionId(), client.Result{ExitCode: &exitCode, Output: output})
	require.NoError(t, err)
}

// writerSession plays a session with one of each thing that a timeline shows, and returns it with its open ask.
func (s *site) writerSession(t *testing.T) (_ *client.Session, askID string) {
	t.Helper()
	session := s.session(t, &charterv1.StartSessionRequest{Agent: "writer", Task: "Publish posts/a.md on the blog", TaskType: "blog", WorkspaceRoot: "/blog"})
	_, err := s.Orchestrator.Routing.RouteRules(t.Context(), &charterv1.RouteRulesRequest{SessionId: session.ID})
	require.NoError(t, err)
	_, err = s.Orchestrator.Skills.ActivateSkill(t.Context(), &charterv1.ActivateSkillRequest{SessionId: session.ID, Name: "blog-publish"})
	require.NoError(t, err)
	record(t, session, check(t, session, servertest.Write("posts/a.md", "A post")), 0, "")
	citations := check(t, session, servertest.Bash("verify-citations posts/a.md"))
	check(t, session, servertest.Bash("blog publish posts/a.md"))
	record(t, session, citations, 1, "2 claims have no source")
	ask := check(t, session, servertest.Bash("deploy --env production"))
	_, err = session.Verify(t.Context(), &charterv1.Report{
		CodebasePatterns: "Followed the layout of posts/b.md, with the same frontmatter keys", SimplestSolution: "One new file; a shared template was more than a single post needs",
		EdgeCases: []string{"A title with a colon is quoted"}, Tests: "Should work", Regressions: []string{"posts/a.md"}, UserNeed: "Readers get the release notes on the blog today",
	})
	require.NoError(t, err)
	return session, ask.GetEscalationId()
}

// simulate writes seeded work straight to the ledger: in each session, 40 actions and a first report.
func (s *site) simulate(t *testing.T, agent, skill string, sessions int, denial, rejection float64) {
	t.Helper()
	random := rand.New(rand.NewPCG(uint64(sessions), 0))
	for range sessions {
		session := s.session(t, &charterv1.StartSessionRequest{Agent: agent, Task: "Tidy the archive pages", TaskType: "blog"})
		if skill != "" {
			_, err := s.Orchestrator.Skills.ActivateSkill(t.Context(), &charterv1.ActivateSkillRequest{SessionId: session.ID, Name: skill})
			require.NoError(t, err)
		}
		var entries []store.Entry
		add := func(kind model.EntryKind, body any) {
			entries = append(entries, store.Entry{Fleet: server.DefaultFleet, SessionID: session.ID, Kind: kind, Actor: "orchestrator", Body: body})
		}
		for range 40 {
			decision := model.Decision{Action: model.Action{Tool: model.ToolBash, Command: "ls"}, Effect: model.Allow}
			if random.Float64() < denial {
				decision.Effect = model.Deny
			}
			add(model.EntryDecision, decision)
		}
		verdict := model.GateVerdict{Outcome: model.Accepted}
		if random.Float64() < rejection {
			verdict = model.GateVerdict{Outcome: model.Rejected, Findings: []model.GateFinding{{Mode: model.PhantomVerification}}}
		}
		add(model.EntryVerdict, model.RecordedVerdict{Attempt: 1, GateVerdict: verdict})
		_, err := s.Store.Append(t.Context(), entries...)
		require.NoError(t, err)
	}
}

// trends records an agent that gets worse once it takes up a skill.
func (s *site) trends(t *testing.T) {
	t.Helper()
	s.approve(t, s.proposePlain(t, "quick-tidy"))
	s.simulate(t, "editor", "", 40, 0.02, 0.1)
	s.simulate(t, "editor", "quick-tidy", 30, 0.2, 0.8)
	for unread := int64(1); unread > 0; {
		drift, err := s.Admin.Insight.ListDrift(t.Context(), &charterv1.ListDriftRequest{})
		require.NoError(t, err)
		unread = drift.GetUnreadEntries()
	}
}

func (s *site) proposeVersion(t *testing.T, name, version, body string) *charterv1.Skill {
	t.Helper()
	req := plainSkill(server.DefaultFleet, name, body)
	req.Version = version
	return propose(t, s.Orchestrator, req)
}

// proposeCiting proposes a skill that changeConstraint flags once it is approved. It needs the blog's governance.
func (s *site) proposeCiting(t *testing.T, name string) *charterv1.Skill {
	t.Helper()
	req := plainSkill(server.DefaultFleet, name, "Read the code first.")
	req.GovernanceRefs = []string{"aio"}
	return propose(t, s.Orchestrator, req)
}

func (s *site) changeConstraint(t *testing.T) {
	t.Helper()
	s.publishBlog(t, map[string]string{"skills/aio/SKILL.md": skillText("aio", "How posts are laid out", "Lead with the answer.")})
}

func (s *site) flagged(t *testing.T, name string) {
	t.Helper()
	s.approve(t, s.proposeCiting(t, name))
	s.changeConstraint(t)
}

// denyRules publishes rules that each deny the program that has their name.
func (s *site) denyRules(t *testing.T, count int) (ids []string) {
	t.Helper()
	files := map[string]string{}
	for i := range count {
		ids = append(ids, fmt.Sprint("never-", i))
		files["rules/"+ids[i]+".md"] = fmt.Sprintf("---\nenforce: [{command: {program: %s}, effect: deny}]\n---\nNever run `%[1]s`.\n", ids[i])
	}
	s.Apply(t, files)
	return ids
}

// violate breaks one of those rules in a new session, and returns the escalation's id.
func (s *site) violate(t *testing.T, agent, rule string) string {
	t.Helper()
	session := s.session(t, &charterv1.StartSessionRequest{Agent: agent})
	check(t, session, servertest.Bash(rule+" --now"))
	return servertest.Column[string](t, s.Server, `SELECT escalation_id FROM audit.escalations WHERE session_id = $1`, session.ID)[0]
}
