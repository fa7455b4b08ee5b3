package cli

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/charter-governance/charter/client"
	"github.com/charter-governance/charter/cmd/charter/internal/datadir"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/frontmatter"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/skills"
)

func newSkillProposeCommand() *cobra.Command {
	req := &charterv1.ProposeSkillRequest{Source: charterv1.SkillSource_SKILL_SOURCE_GENERATED}
	cmd := &cobra.Command{
		Use:   "propose DIR",
		Short: "Submit a skill's folder for review",
		Long: `Submit a skill's folder for review. Nothing in it is run.
The exit status is 2 if review blocks it. With no token given, this acts as the local
orchestrator, so that the local admin can approve.`,
	}
	fleetFlag(cmd, &req.Fleet)
	cmd.Flags().StringVar(&req.Version, "version", "", "its `version` (default: that in SKILL.md, else one made from its digest)")
	cmd.Flags().Var(enumFlag[charterv1.SkillSource]{&req.Source}, "source", "who wrote it: generated (an agent) or curated (a person)")
	cmd.Flags().StringVar(&req.Generator, "generator", "", "the `program` or model that wrote it")
	cmd.Flags().StringSliceVar(&req.GovernanceRefs, "ref", nil, "a `constraint` that it relies on, beyond those in SKILL.md; repeat for more")
	cmd.Flags().StringArrayVar(&req.Constraints, "keeps-to", nil, "a `statement` of what it keeps to; repeat for more")
	cmd.Flags().StringVar(&req.SessionId, "session", "", "the `id` of the session that it comes from")
	return remoteAs(datadir.OrchestratorTokenFile, cmd, func(ctx context.Context, c *client.Client, out *printer, args []string) error {
		if err := readProposal(args[0], req); err != nil {
			return err
		}
		proposed, err := c.Skills.ProposeSkill(ctx, req)
		if err != nil {
			return err
		}
		skill := proposed.GetSkill()
		err = out.result(proposed, func() {
			out.linef("%s is %s.", refOf(skill), stateOf(skill))
			printSkillSummary(out, proposed.GetSummary())
			out.section("Review", strings.Join(reviewLines(skill, false), "\n"))
		})
		if err == nil && skill.GetState() == charterv1.SkillState_SKILL_STATE_BLOCKED {
			return exitNotPermitted
		}
		return err
	})
}

// readProposal fills in a proposal's files, its name and, unless a flag gave one, its version.
func readProposal(dir string, req *charterv1.ProposeSkillRequest) error {
	if filepath.Base(dir) == model.SkillFile {
		dir = filepath.Dir(dir)
	}
	files, err := constitution.ReadSkill(dir)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(files, func(f model.File) bool { return strings.EqualFold(f.Path, model.SkillFile) })
	if i < 0 {
		return fmt.Errorf("%s has no %s", dir, model.SkillFile)
	}
	doc, err := frontmatter.Read(files[i].Data)
	if err != nil {
		return fmt.Errorf("%s: %w", filepath.Join(dir, model.SkillFile), err)
	}
	folder, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	metadata, _ := doc.Fields["metadata"].(map[string]any)
	nested := frontmatter.Document{Fields: metadata}
	req.Name = cmp.Or(skills.Name(doc.Text("name")), skills.Name(filepath.Base(folder)))
	stated := cmp.Or(nested.Text("version"), doc.Text("version"))
	req.Version = cmp.Or(req.GetVersion(), ifSet(skills.IsVersion(stated), stated), "0.0.0-"+shortDigest(model.DigestFiles(files)))
	req.Files = filesToProto(files)
	return nil
}
