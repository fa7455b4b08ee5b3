package erasure

import (
	"fmt"
	"slices"

	"github.com/charter-governance/charter/server/model"
)

// The facts that are left are built anew, so a field that is added later is erased until it is listed here.

// actionFacts leaves of each write only that it may have touched any file, and of each run how far it can be trusted.
func (t *texts) actionFacts(facts model.ActionFacts) model.ActionFacts {
	left := model.ActionFacts{Erased: true, ShowsFiles: facts.ShowsFiles}
	t.add(facts.Base)
	t.add(facts.UnknownRunner)
	for _, write := range facts.OtherWrites {
		left.OtherWrites = []model.OtherWrite{{Path: t.text(write.Path)}}
	}
	for i, file := range facts.Writes {
		t.add(file)
		detail := model.WriteDetail{Step: model.UnorderedStep, Extent: model.ExtentTree}
		if i < len(facts.WriteDetails) {
			was := facts.WriteDetails[i]
			// These kinds are no work of the session's, whatever their path.
			if detail.Makes = was.Makes; was.Kind == model.WriteMakesFolder || was.Kind == model.WriteSwitchesBranch || was.Kind == model.WriteSyncs {
				detail.Kind = was.Kind
			}
		}
		if !slices.ContainsFunc(left.WriteDetails, func(d model.WriteDetail) bool { return d.Kind == detail.Kind && d.Makes == detail.Makes }) {
			left.Writes, left.WriteDetails = append(left.Writes, "."), append(left.WriteDetails, detail)
		}
	}
	for _, run := range facts.Runs {
		t.list(run.Subjects)
		left.Runs = append(left.Runs, model.CheckRun{
			Check: run.Check, Step: run.Step, Command: t.text(run.Command), SubjectUnknown: run.SubjectUnknown || len(run.Subjects) > 0,
			Void: t.text(run.Void), OutputDoubt: t.text(run.OutputDoubt), ForeignOutput: t.text(run.ForeignOutput),
			StatusMasked: run.StatusMasked, StatusShared: run.StatusShared, OutputFiltered: run.OutputFiltered, OutputHidden: run.OutputHidden,
			Conditional: run.Conditional, ZeroMeansRan: run.ZeroMeansRan, Silent: run.Silent, Scope: t.scope(run.Scope),
		})
	}
	return left
}

func (t *texts) scope(scope model.TestScope) model.TestScope {
	left := model.TestScope{
		Runner: scope.Runner, Suite: t.text(scope.Suite), Targets: t.list(scope.Targets), Filter: t.text(scope.Filter), Dir: scope.Dir,
		Shallow: scope.Shallow, Recursive: scope.Recursive, OutOfTree: scope.OutOfTree,
	}
	if scope.Dir != "." {
		left.Dir = t.text(scope.Dir)
	}
	return left
}

// resultFacts leaves how each run ended, and its counts.
func (t *texts) resultFacts(facts model.ResultFacts) model.ResultFacts {
	left := model.ResultFacts{Erased: true, UpToDate: facts.UpToDate, FastForward: facts.FastForward}
	t.hashes(facts.SeenMarkers)
	for _, run := range facts.Runs {
		t.hashes(slices.Concat(run.SkippedNames, run.PackageNames, run.Packages))
		left.Runs = append(left.Runs, model.RunResult{
			Check: run.Check, Status: run.Status, Reason: t.text(run.Reason), Passed: run.Passed, Failed: run.Failed, Skipped: run.Skipped,
			Formats: run.Formats, Partial: run.Partial, ManyPackages: run.ManyPackages,
			// The gate asks only whether there were none, one or more.
			Packages: make([]uint32, min(len(run.Packages), 2)),
		})
	}
	return left
}

func (t *texts) hashes(hashes []uint32) {
	if len(hashes) > 0 {
		t.add(fmt.Sprint(hashes))
	}
}
