package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/model"
)

func newSkillCommand() *cobra.Command {
	cmd := group("skill", "Propose, review and install skills",
		newSkillProposeCommand(),
		newSkillListCommand(),
		newSkillPendingCommand(),
		newSkillShowCommand(),
		newSkillDiffCommand(),
		newSkillApproveCommand(),
		newSkillRejectCommand(),
		newSkillWaiveCommand(),
		newSkillWithdrawCommand(),
		newSkillRevokeCommand(),
		newSkillDeprecateCommand(),
		newSkillRollbackCommand(),
		newSkillSyncCommand(),
		newSkillContextCommand(),
		newSkillOutcomesCommand(),
		newSkillSuggestCommand(),
	)
	cmd.Long = cmd.Short + ".\n\nA version is named [FLEET/]NAME@VERSION[:DIGEST], where DIGEST is the first 8 or more hex digits of its digest."
	return cmd
}

// skillRef names a skill, or one version of it, as [FLEET/]NAME[@VERSION[:DIGEST]].
type skillRef struct {
	fleet, name, version, digest string
}

// parseSkillRef reads a reference, given the value of --fleet.
func parseSkillRef(text, fleet string) (skillRef, error) {
	ref, rest := skillRef{fleet: cmp.Or(fleet, envFleet())}, text
	if named, after, ok := strings.Cut(text, "/"); ok {
		if fleet != "" && named != fleet {
			return ref, fmt.Errorf("%s is not in --fleet %s", text, fleet)
		}
		ref.fleet, rest = named, after
	}
	var versioned bool
	ref.name, rest, versioned = strings.Cut(rest, "@")
	ref.version, ref.digest, _ = strings.Cut(rest, ":")
	if ref.name == "" || versioned && ref.version == "" {
		return ref, fmt.Errorf("%q is not [FLEET/]NAME@VERSION[:DIGEST]", text)
	}
	return ref, nil
}

// parseVersionRef is parseSkillRef for a command that needs the version.
func parseVersionRef(text, fleet string) (skillRef, error) {
	ref, err := parseSkillRef(text, fleet)
	if err == nil && ref.version == "" {
		err = fmt.Errorf("%s has no version: give NAME@VERSION; `charter skill list %s` shows them", text, ref.name)
	}
	return ref, err
}

func (r skillRef) String() string {
	return ifSet(r.fleet != "", r.fleet+"/") + r.name + ifSet(r.version != "", "@"+r.version) + ifSet(r.digest != "", ":"+r.digest)
}

// refOf returns the reference that every command accepts for a version, approve included.
func refOf(s *charterv1.Skill) string {
	return skillRef{s.GetFleet(), s.GetName(), s.GetVersion(), shortDigest(s.GetDigest())}.String()
}

// stateOf describes a version's state, with what qualifies it.
func stateOf(s *charterv1.Skill) string {
	var remarks []string
	for _, remark := range []string{
		ifSet(awaitsVotes(s), s.GetTally()+" approvals"),
		ifSet(s.GetFlagReason() != "", "flagged"),
		ifSet(s.GetCanonical(), "canonical"),
		ifSet(s.GetInventoryOnly(), "inventory only"),
	} {
		if remark != "" {
			remarks = append(remarks, remark)
		}
	}
	return enumName(s.GetState()) + ifSet(len(remarks) > 0, " ("+list(remarks)+")")
}

func awaitsVotes(s *charterv1.Skill) bool {
	states := []charterv1.SkillState{
		charterv1.SkillState_SKILL_STATE_PENDING, charterv1.SkillState_SKILL_STATE_SUSPENDED, charterv1.SkillState_SKILL_STATE_SUPERSEDED,
	}
	return s.GetTally() != "" && slices.Contains(states, s.GetState())
}

func newSkillListCommand() *cobra.Command {
	req := &charterv1.ListSkillsRequest{}
	cmd := &cobra.Command{Use: "list [NAME]", Short: "List skill versions"}
	fleetFilterFlag(cmd, &req.Fleet)
	cmd.Flags().Var(enumsFlag[charterv1.SkillState]{&req.States}, "state", "only versions in these `states`, such as approved")
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, args []string) error {
		req.Name = optionalArg(args)
		all, err := allPages(ctx, c.Skills.ListSkills, req)
		return out.response(all, err, func() {
			out.table("SKILL\tSTATE\tSOURCE\tPROPOSED\tDESCRIPTION", rows(all.GetSkills(), func(s *charterv1.Skill) []string {
				return []string{refOf(s), stateOf(s), enumName(s.GetSource()), formatTime(s.GetProposedAt()), model.ClipLine(s.GetDescription(), 60)}
			}))
		})
	})
}

func newSkillPendingCommand() *cobra.Command {
	req := &charterv1.ListPendingSkillsRequest{}
	cmd := &cobra.Command{Use: "pending", Short: "List the versions that await a person, oldest first"}
	fleetFilterFlag(cmd, &req.Fleet)
	cmd.Flags().BoolVar(&req.IncludeBlocked, "blocked", false, "also list blocked versions")
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, _ []string) error {
		all, err := allPages(ctx, c.Skills.ListPendingSkills, req)
		return out.response(all, err, func() { printQueue(out, all.GetSkills()) })
	})
}

func printQueue(out *printer, queue []*charterv1.Skill) {
	out.table("SKILL\tSTATE\tPROPOSED\tBY\tDESCRIPTION", rows(queue, func(s *charterv1.Skill) []string {
		return []string{refOf(s), stateOf(s), formatTime(s.GetProposedAt()), s.GetProposer(), model.ClipLine(s.GetDescription(), 60)}
	}))
	versions := map[[2]string]int{}
	for _, s := range queue {
		if !slices.ContainsFunc(s.GetFindings(), blocks) {
			versions[[2]string{s.GetFleet(), s.GetName()}]++
		}
	}
	var approvable []string
	for _, s := range queue {
		lines := reviewLines(s, true)
		// A pasted command must not clear a flag or a suspension, nor choose between versions.
		switch alone := "charter skill approve " + refOf(s); {
		case s.GetState() == charterv1.SkillState_SKILL_STATE_SUPERSEDED:
			lines = append(lines, "to join the rollback: charter skill rollback "+refOf(s)+" --reason TEXT")
		case slices.ContainsFunc(s.GetFindings(), blocks):
		case s.GetState() != charterv1.SkillState_SKILL_STATE_PENDING:
			lines = append(lines, "to approve it all the same: "+alone)
		case versions[[2]string{s.GetFleet(), s.GetName()}] > 1:
			lines = append(lines, "another version waits too; to choose this one: "+alone)
		default:
			approvable = append(approvable, refOf(s))
		}
		out.section(refOf(s), strings.Join(lines, "\n"))
	}
	if len(approvable) > 0 {
		out.section("Read one with `charter skill diff SKILL`. To approve, keep the lines that you accept",
			"charter skill approve \\\n  "+strings.Join(approvable, " \\\n  "))
	}
}

func blocks(f *charterv1.SkillFinding) bool {
	return f.GetSeverity() != charterv1.FindingSeverity_FINDING_SEVERITY_NOTE && f.GetWaivedBy() == ""
}

// reviewLines describes what a reviewer must consider: the flag, the findings and the votes. A brief
// one leaves out how to mend what does not block.
func reviewLines(s *charterv1.Skill, brief bool) []string {
	var lines []string
	add := func(format string, args ...any) { lines = append(lines, escapeLine(fmt.Sprintf(format, args...))) }
	if s.GetFlagReason() != "" {
		add("flagged: %s", s.GetFlagReason())
	}
	for _, f := range s.GetFindings() {
		at := model.Position{File: f.GetFile(), Line: int(f.GetLine())}.String()
		subject := cmp.Or(f.GetConstraintId(), f.GetRuleId())
		add("%s%s: %s [%s%s]", ifSet(at != "", at+": "), enumName(f.GetSeverity()), f.GetMessage(), f.GetKind(), ifSet(subject != "", ", "+subject))
		if f.GetWaivedBy() != "" {
			add("  waived by %s: %s", f.GetWaivedBy(), f.GetWaiverReason())
			continue
		}
		if f.GetMend() != "" && (!brief || blocks(f)) {
			add("  mend: %s", f.GetMend())
		}
		if f.GetSeverity() == charterv1.FindingSeverity_FINDING_SEVERITY_WAIVABLE {
			add("  or waive: charter skill waive %s %s --reason TEXT", refOf(s), f.GetId())
		}
	}
	for _, vote := range s.GetVotes() {
		add("vote of %s, %s%s", vote.GetApprover(), formatTime(vote.GetVotedAt()), ifSet(vote.GetReason() != "", ": "+vote.GetReason()))
		if vote.GetIssuedBy() != "" || vote.GetUncounted() {
			add("  %s%s%s", either(vote.GetSignedOn(), "signed on", "token issued by "+cmp.Or(vote.GetIssuedBy(), "an admin")),
				ifSet(vote.GetSharesIssuer(), "; one person could have cast this vote and another"), ifSet(vote.GetUncounted(), "; does not count without sign-on"))
		}
	}
	return lines
}

// summaryLines says what a version runs, writes and contacts, and then which of that is new.
func summaryLines(s *charterv1.SkillSummary) (lines []string) {
	if s == nil {
		return nil
	}
	var added []string
	for i, effects := range [][]*charterv1.SkillEffect{s.GetRuns(), s.GetWrites(), s.GetContacts()} {
		verb := [...]string{"runs", "writes", "contacts"}[i]
		var texts []string
		for _, e := range effects {
			if texts = append(texts, e.GetText()); e.GetAdded() {
				at := model.Position{File: e.GetFile(), Line: int(e.GetLine())}
				added = append(added, escapeLine(fmt.Sprintf("new since %s: %s %s (%s)", s.GetBaseVersion(), verb, e.GetText(), at)))
			}
		}
		lines = append(lines, escapeLine(verb+": "+cmp.Or(list(texts), "nothing that it spells out")))
	}
	if s.GetBaseVersion() != "" && len(added) == 0 {
		added = []string{"none of that is new since " + s.GetBaseVersion()}
	}
	if s.GetIncomplete() {
		added = append(added, "the skill is too large for all of it to be listed")
	}
	return append(lines, added...)
}

func printSkillSummary(out *printer, s *charterv1.SkillSummary) {
	out.section("Summary", strings.Join(summaryLines(s), "\n"))
}

func newSkillShowCommand() *cobra.Command {
	req := &charterv1.GetSkillRequest{}
	cmd := &cobra.Command{Use: "show NAME[@VERSION]", Short: "Show a version, with what it runs, its findings and its votes", Args: takes("NAME")}
	skillFleetFlag(cmd, &req.Fleet)
	cmd.Flags().BoolVar(&req.IncludeFiles, "files", false, "also print its files")
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, args []string) error {
		ref, err := parseSkillRef(args[0], req.GetFleet())
		if err != nil {
			return err
		}
		req.Fleet, req.Name, req.Version = ref.fleet, ref.name, ref.version
		got, err := c.Skills.GetSkill(ctx, req)
		s := got.GetSkill()
		return out.response(got, err, func() {
			out.fields(
				"Skill", refOf(s), "Description", s.GetDescription(), "State", stateOf(s), "Reason", s.GetReason(),
				"Digest", s.GetDigest(), "Source", enumName(s.GetSource()), "Generator", s.GetGenerator(),
				"Proposed", formatTime(s.GetProposedAt())+" by "+s.GetProposer(), "Session", s.GetSessionId(),
				"Reviewed against", "revision "+number(s.GetRevision()),
				"References", list(s.GetGovernanceRefs()), "Keeps to", strings.Join(s.GetConstraints(), "; "),
			)
			printSkillSummary(out, got.GetSummary())
			out.section("Review", strings.Join(reviewLines(s, false), "\n"))
			printFiles(out, s.GetFiles(), true)
		})
	})
}

func newSkillDiffCommand() *cobra.Command {
	req := &charterv1.DiffSkillRequest{}
	cmd := &cobra.Command{Use: "diff NAME@VERSION", Short: "Compare a version with the approved one, or the approved one with what it replaced"}
	skillFleetFlag(cmd, &req.Fleet)
	cmd.Flags().StringVar(&req.BaseVersion, "base", "", "compare with this `version` instead")
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, args []string) error {
		ref, err := parseVersionRef(args[0], req.GetFleet())
		if err != nil {
			return err
		}
		req.Fleet, req.Name, req.Version = ref.fleet, ref.name, ref.version
		diff, err := c.Skills.DiffSkill(ctx, req)
		if err == nil && req.GetBaseVersion() == "" && diff.GetBaseVersion() == ref.version && diff.GetDiff() == "" {
			req.AgainstReplaced = true
			diff, err = c.Skills.DiffSkill(ctx, req)
		}
		return out.response(diff, err, func() {
			if base := diff.GetBaseVersion(); base == "" {
				out.notef("No version %s, so all of it is new.", either(req.GetAgainstReplaced(), "was approved before it", "is approved"))
			} else {
				out.notef("From %s to %s%s", base, ref.version, either(diff.GetDiff() == "", ": no change.", "."))
			}
			for _, line := range summaryLines(diff.GetSummary()) { // Standard output stays a plain diff.
				out.notef("%s", line)
			}
			out.text(diff.GetDiff())
		})
	})
}

func newSkillContextCommand() *cobra.Command {
	req := &charterv1.GetGenerationContextRequest{}
	cmd := &cobra.Command{
		Use:     `context "WORKFLOW"`,
		Short:   "Print what a skill for a workflow must carry, for a generator's prompt",
		Example: `  charter skill context "draft a post, then run blog publish"`,
	}
	fleetFlag(cmd, &req.Fleet)
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, args []string) error {
		req.Workflow = args[0]
		got, err := c.Skills.GetGenerationContext(ctx, req)
		return out.response(got, err, func() { out.text(got.GetContext()) })
	})
}
