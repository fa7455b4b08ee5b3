package console

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

var errNotARevision = refuse(http.StatusBadRequest, "A revision is named by its number.")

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

func (c *console) routingReport(v *visit) error {
	report, err := c.insight.GetRoutingReport(v.ctx, &charterv1.GetRoutingReportRequest{Fleet: v.oneFleet()})
	return v.showLive("routing", "Routing", report, err)
}

// dated says which revision a rule or a constraint was read from.
type dated struct {
	Revision int64
	// Live is the live revision, if that is another. Removed is set instead if it has nothing by this id.
	Live    int64
	Removed bool
}

// readDated reads from the revision that the address names, or else from the live one.
func readDated[Answer interface{ GetRevision() int64 }](v *visit, read func(fleet, id string, revision int64) (Answer, error)) (got Answer, d dated, _ error) {
	number, err := strconv.ParseInt(cmp.Or(v.Query("revision"), "0"), 10, 64)
	if err != nil {
		return got, d, errNotARevision
	}
	if got, err = read(v.oneFleet(), v.Query("id"), number); err != nil || number == 0 {
		return got, dated{Revision: got.GetRevision()}, err
	}
	live, err := read(v.Fleet, v.Query("id"), 0)
	d = dated{Revision: number, Removed: status.Code(err) == codes.NotFound}
	if d.Removed {
		return got, d, nil
	}
	if live.GetRevision() != number {
		d.Live = live.GetRevision()
	}
	return got, d, err
}

type datedRule struct {
	*charterv1.Rule
	dated
	Report *charterv1.ShadowReport
}

func (c *console) rulePage(v *visit) error {
	got, when, err := readDated(v, func(fleet, id string, revision int64) (*charterv1.GetRuleResponse, error) {
		return c.constitution.GetRule(v.ctx, &charterv1.GetRuleRequest{Fleet: fleet, Id: id, Revision: revision})
	})
	return v.showLive("rule", v.Query("id"), datedRule{got.GetRule(), when, got.GetShadowReport()}, err)
}

func (c *console) constraintList(v *visit) error {
	list, err := c.constitution.ListConstraints(v.ctx,
		&charterv1.ListConstraintsRequest{Fleet: v.oneFleet(), PageSize: pageSize, PageToken: v.Query("page")})
	return v.showLive("registry", "Registry", list, err)
}

type datedConstraint struct {
	*charterv1.Constraint
	dated
}

func (c *console) constraintPage(v *visit) error {
	got, when, err := readDated(v, func(fleet, id string, revision int64) (*charterv1.GetConstraintResponse, error) {
		return c.constitution.GetConstraint(v.ctx, &charterv1.GetConstraintRequest{Fleet: fleet, Id: id, Revision: revision})
	})
	return v.showLive("constraint", cmp.Or(got.GetConstraint().GetId(), "Registry"), datedConstraint{got.GetConstraint(), when}, err)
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
		return errNotARevision
	}
	got, err := c.constitution.GetRevision(v.ctx, &charterv1.GetRevisionRequest{Fleet: v.oneFleet(), Revision: number})
	if err != nil {
		return err
	}
	revision := got.GetRevision()
	req := &charterv1.DiffRevisionsRequest{Fleet: v.Fleet, FromRevision: from, ToRevision: revision.GetNumber()}
	diff, err := c.constitution.DiffRevisions(v.ctx, req)
	if code := status.Code(err); code == codes.NotFound || code == codes.InvalidArgument {
		v.Problem, req.FromRevision = refusalOf(err), 0
		diff, err = c.constitution.DiffRevisions(v.ctx, req)
	}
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
	if status.Code(err) == codes.InvalidArgument {
		err = v.excuse(err)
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
