package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/charter-governance/charter/client"
	"github.com/charter-governance/charter/cmd/charter/internal/skilldir"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/model"
)

func newSkillSyncCommand() *cobra.Command {
	var fleet string
	var force bool
	cmd := &cobra.Command{
		Use:   "sync DIR",
		Short: "Install exactly the approved skills in a folder",
		Long: `Install exactly the approved skills, each in DIR/NAME, and remove those that an earlier
sync installed and that are no longer approved. A skill that was edited in DIR is reported and
left as it is, and the command then fails.`,
		Example: "  charter skill sync .claude/skills",
	}
	fleetFlag(cmd, &fleet)
	cmd.Flags().BoolVar(&force, "force", false, "discard local edits, and replace a folder that has an approved skill's name")
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, args []string) error {
		approved, err := approvedSkills(ctx, c, fleet)
		if err != nil {
			return err
		}
		outcomes, err := skilldir.Sync(args[0], approved, force)
		if err != nil {
			return err
		}
		skipped := 0
		table := rows(outcomes, func(o skilldir.Outcome) []string {
			if o.Status == skilldir.Edited || o.Status == skilldir.Conflict {
				skipped++
			}
			return []string{o.Name, o.Version, string(o.Status), o.Detail}
		})
		err = out.result(map[string]any{"skills": outcomes}, func() { out.table("SKILL\tVERSION\tSTATUS\tDETAIL", table) })
		if skipped > 0 {
			return fmt.Errorf("left as found, and not as approved: %s; propose the changes, or discard them with --force", model.Count(skipped, "folder"))
		}
		return err
	})
}

// approvedSkills returns what a fleet's agents may use: its own skills, then the organisation's.
func approvedSkills(ctx context.Context, c *client.Client, fleet string) ([]skilldir.Skill, error) {
	if fleet == "" {
		reached, err := firstItems(ctx, c.Fleets.ListFleets, &charterv1.ListFleetsRequest{}, 2)
		if err != nil {
			return nil, err
		}
		if len(reached.GetFleets()) != 1 {
			return nil, errors.New("the token does not reach exactly one fleet: give --fleet")
		}
		fleet = reached.GetFleets()[0].GetName()
	}
	listed, err := allPages(ctx, c.Skills.ListSkills, &charterv1.ListSkillsRequest{
		Fleet: fleet, States: []charterv1.SkillState{charterv1.SkillState_SKILL_STATE_APPROVED},
	})
	if err != nil {
		return nil, err
	}
	chosen := map[string]*charterv1.Skill{}
	for _, s := range listed.GetSkills() {
		if !s.GetInventoryOnly() && (chosen[s.GetName()] == nil || s.GetFleet() == fleet) {
			chosen[s.GetName()] = s
		}
	}
	var approved []skilldir.Skill
	for _, s := range chosen {
		approved = append(approved, skilldir.Skill{Name: s.GetName(), Version: s.GetVersion(), Digest: s.GetDigest(), Fetch: func() ([]model.File, error) {
			got, err := c.Skills.GetSkill(ctx, &charterv1.GetSkillRequest{Fleet: s.GetFleet(), Name: s.GetName(), Version: s.GetVersion(), IncludeFiles: true})
			if err == nil && got.GetSkill().GetState() != charterv1.SkillState_SKILL_STATE_APPROVED {
				err = fmt.Errorf("it has just become %s; sync again", enumName(got.GetSkill().GetState()))
			}
			return filesFromProto(got.GetSkill().GetFiles()), err
		}})
	}
	return approved, nil
}
