package console

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

// showLive shows a page of the live revision. Having none is a state of the fleet, not a failure.
func (v *visit) showLive(name, title string, page any, err error) error {
	if client.Reason(err) == "NO_CONSTITUTION" {
		return v.show("unpublished", title, nil)
	}
	return v.showUnlessFailed(name, title, page, err)
}

func (c *console) constitutionPage(v *visit) error {
	got, err := c.constitution.GetConstitution(v.ctx, &charterv1.GetConstitutionRequest{Fleet: v.oneFleet()})
	return v.showLive("constitution", "Constitution", got, err)
}

func (c *console) ruleList(v *visit) error {
	list, err := c.constitution.ListRules(v.ctx, &charterv1.ListRulesRequest{Fleet: v.oneFleet(), PageSize: pageSize, PageToken: v.Query("page")})
	return v.showLive("rules", "Rules", list, err)
}

func (c *console) rulePage(v *visit) error {
	got, err := c.constitution.GetRule(v.ctx, &charterv1.GetRuleRequest{Fleet: v.oneFleet(), Id: v.Query("id")})
	return v.showLive("rule", v.Query("id"), got.GetRule(), err)
}

func (c *console) constraintList(v *visit) error {
	list, err := c.constitution.ListConstraints(v.ctx,
		&charterv1.ListConstraintsRequest{Fleet: v.oneFleet(), PageSize: pageSize, PageToken: v.Query("page")})
	return v.showLive("registry", "Registry", list, err)
}

func (c *console) constraintPage(v *visit) error {
	got, err := c.constitution.GetConstraint(v.ctx, &charterv1.GetConstraintRequest{Fleet: v.oneFleet(), Id: v.Query("id")})
	return v.showLive("constraint", cmp.Or(got.GetConstraint().GetId(), "Registry"), got.GetConstraint(), err)
}

func (c *console) revisionList(v *visit) error {
	list, err := c.constitution.ListRevisions(v.ctx, &charterv1.ListRevisionsRequest{Fleet: v.Fleet, PageSize: pageSize, PageToken: v.Query("page")})
	return v.showUnlessFailed("revisions", "Revisions", list, err)
}

type revisionDiff struct {
	*charterv1.Revision
	From  int64
	Diffs []*fileDiff
}

func (c *console) revisionPage(v *visit) error {
	number, errNumber := strconv.ParseInt(v.r.PathValue("number"), 10, 64)
	from, errFrom := strconv.ParseInt(cmp.Or(v.Query("from"), "0"), 10, 64)
	if errNumber != nil || errFrom != nil {
		return refuse(http.StatusBadRequest, "A revision is named by its number.")
	}
	got, err := c.constitution.GetRevision(v.ctx, &charterv1.GetRevisionRequest{Fleet: v.oneFleet(), Revision: number})
	if err != nil {
		return err
	}
	revision := got.GetRevision()
	diff, err := c.constitution.DiffRevisions(v.ctx, &charterv1.DiffRevisionsRequest{Fleet: v.Fleet, FromRevision: from, ToRevision: revision.GetNumber()})
	if err != nil {
		return err
	}
	return v.show("revision", fmt.Sprint("Revision ", revision.GetNumber()), revisionDiff{revision, diff.GetFromRevision(), truncateDiffs(parseDiff(diff.GetDiff()))})
}

// defaultTryRoot is the workspace root that the Try page assumes unless it is given one.
const defaultTryRoot = "/workspace"

type tryResult struct {
	Root      string
	Routed    *charterv1.RouteRulesResponse
	Explained *charterv1.ExplainActionResponse
}

// tryPage takes a POST although it changes nothing: a command may hold a secret, which must stay out of addresses.
func (c *console) tryPage(v *visit) (err error) {
	page := tryResult{Root: cmp.Or(strings.TrimSpace(v.Field("root")), defaultTryRoot)}
	fleet := v.oneFleet()
	if task, paths := strings.TrimSpace(v.Field("task")), linesOf(v.Field("paths")); task != "" || len(paths) > 0 {
		page.Routed, err = c.routing.RouteRules(v.ctx,
			&charterv1.RouteRulesRequest{Fleet: fleet, Task: task, Paths: paths, TaskType: strings.TrimSpace(v.Field("task_type"))})
	}
	if command := v.Field("command"); strings.TrimSpace(command) != "" && err == nil {
		page.Explained, err = c.actions.ExplainAction(v.ctx,
			&charterv1.ExplainActionRequest{Fleet: fleet, WorkspaceRoot: page.Root, Action: &charterv1.Action{Tool: "Bash", Command: command}})
	}
	return v.showLive("try", "Try", page, err)
}

func linesOf(text string) (lines []string) {
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}
