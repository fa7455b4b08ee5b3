package server

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/internal/revisions"
	"github.com/charter-governance/charter/server/internal/sliceutil"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/skills"
	"github.com/charter-governance/charter/store"
)

// lateProposals is how many versions that arrive between staging and the lock a publish reviews
// under the lock. With none, a busy generator could make it start over for ever.
const lateProposals = 8

// stageSkills rehearses what a publication does to skills, so that their reviews are ready.
func (s *Server) stageSkills(ctx context.Context, p *publication) error {
	if p.desk == nil {
		p.desk = s.newReviewDesk()
	}
	for i, st := range p.stages {
		if _, _, err := p.planSkills(ctx, p.desk, i); err != nil {
			return err
		}
		if _, err := s.newlyWithheld(ctx, s.store.Reader, st); err != nil {
			return err
		}
	}
	return nil
}

// commitSkills imports the folder's skills, and reviews every fleet's again under its new revision.
func (s *Server) commitSkills(ctx context.Context, tx *store.Tx, p *publication) error {
	desk := p.desk.under(tx, lateProposals)
	p.skillChanges = nil
	for i, st := range p.stages {
		steps, warnings, err := p.planSkills(ctx, desk, i)
		if err != nil {
			return err
		}
		p.problems = append(p.problems, warnings...)
		if err := p.recordSkills(ctx, tx, steps); err != nil {
			return err
		}
		withheld, err := s.newlyWithheld(ctx, tx.Reader, st)
		if err != nil {
			return err
		}
		for _, v := range withheld {
			p.reportSkill(v, model.ActionSuspended, v.Reason)
			if err := tx.NotifySkillHolders(ctx, st.To.Fleet, v); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *publication) recordSkills(ctx context.Context, tx *store.Tx, steps []model.SkillStep) error {
	for _, step := range steps {
		if step.First {
			if err := tx.SaveFiles(ctx, p.desk.arriving[step.After.Digest]); err != nil {
				return err
			}
		}
		if step.Action != model.ActionReviewed {
			p.reportSkill(step.After, step.Action, step.Reason)
		}
	}
	return recordSkillSteps(ctx, tx, steps)
}

func (p *publication) reportSkill(v model.SkillRecord, action model.SkillAction, reason string) {
	p.skillChanges = append(p.skillChanges, &charterv1.SkillChange{
		Fleet: v.Fleet, Name: v.Name, Version: v.Version, Action: string(action), State: toEnum[charterv1.SkillState](v.State), Reason: model.Clip(reason, 8192),
	})
}

// planSkills works out what one stage does to its fleet's own skills.
func (p *publication) planSkills(ctx context.Context, desk *reviewDesk, stage int) (steps []model.SkillStep, warnings []model.Problem, _ error) {
	st := p.stages[stage]
	stored, err := desk.reader.SkillVersions(ctx, st.To.Fleet, "")
	if err != nil {
		return nil, nil, err
	}
	versions, imports := map[string][]model.SkillRecord{}, map[string][]model.SkillImport{}
	for _, v := range stored {
		versions[v.Name] = append(versions[v.Name], v)
	}
	for _, imp := range st.After.Imports {
		if stage == 0 && isImportable(imp) {
			imports[imp.Name], versions[imp.Name] = append(imports[imp.Name], imp), slices.Clip(versions[imp.Name])
		}
	}
	for _, name := range slices.Sorted(maps.Keys(versions)) {
		l := desk.lifecycle(ctx, p.by.Principal, st.After, st.To.Number, versions[name])
		if st.Changes() {
			if err := l.Republish(); err != nil {
				return nil, nil, err
			}
		}
		for _, imp := range imports[name] {
			problems, err := p.importSkill(l, imp)
			if err != nil {
				return nil, nil, err
			}
			warnings = append(warnings, problems...)
		}
		steps = append(steps, l.Steps...)
	}
	if model.HasErrors(warnings) {
		return nil, nil, revisions.ErrFolder(warnings)
	}
	return steps, warnings, nil
}

// isImportable leaves out what lint has warned of: a revision that was compiled for use keeps those.
func isImportable(imp model.SkillImport) bool {
	if len(imp.Files) == 0 {
		return skills.ValidateEntry(imp.SkillProposal) == nil
	}
	return skills.Validate(imp.SkillProposal) == nil
}

func (p *publication) importSkill(l *skills.Lifecycle, imp model.SkillImport) ([]model.Problem, error) {
	problem := func(severity model.Severity, format string, args ...any) []model.Problem {
		return []model.Problem{{Position: imp.At, Severity: severity, Message: fmt.Sprintf(format, args...)}}
	}
	if imp.Source == "" {
		imp.Source = model.SkillCurated
	}
	imported := newSkillRecord(p.fleet, imp.SkillProposal, model.Importer)
	p.desk.arriving[imported.Digest] = imp.Files
	claim := skills.Claim{Trusted: imp.Approved && p.trustApproved, Deprecated: imp.Deprecated}
	v, err := l.Import(imported, claim)
	if refusal, ok := errors.AsType[*model.Error](err); ok && refusal.Kind == model.KindExists {
		return problem(model.SeverityError, "%s", refusal.Message), nil
	}
	switch {
	case err != nil:
		return nil, err
	case claim.Trusted && v.State != model.SkillApproved:
		return problem(model.SeverityWarning, "%s is listed as approved, but is %s here and stays so", v, v.State), nil
	case v.Digest == imported.Digest && !skills.SameStatements(*v, imported):
		return problem(model.SeverityWarning, "%s keeps the references and constraints that it came with; give it a new version to change them", v), nil
	}
	return nil, nil
}

// newlyWithheld returns the organisation's skills that a fleet's new revision stops it from being
// served. They stay approved for the other fleets.
func (s *Server) newlyWithheld(ctx context.Context, r store.Reader, st stage) (withheld []model.SkillRecord, _ error) {
	if !st.Changes() || st.To.Fleet == model.Org {
		return nil, nil
	}
	approved, err := skillsOf(ctx, r, model.Org, model.SkillApproved)
	if err != nil {
		return nil, err
	}
	for _, v := range approved {
		before := v
		if st.Before != nil {
			if before, err = s.asSeenBy(ctx, r, st.Before, st.From, v); err != nil {
				return nil, err
			}
		}
		after, err := s.asSeenBy(ctx, r, st.After, st.To, v)
		if err != nil {
			return nil, err
		}
		if before.State == model.SkillApproved && after.State != model.SkillApproved {
			withheld = append(withheld, after)
		}
	}
	return withheld, nil
}

func (s constitutionService) ExportFolder(ctx context.Context, req *charterv1.ExportFolderRequest) (*charterv1.ExportFolderResponse, error) {
	revision, err := s.reader.Find(ctx, req.GetFleet(), 0)
	if err != nil {
		return nil, err
	}
	files, err := s.store.Files(ctx, revision.Digest)
	if err != nil {
		return nil, err
	}
	versions, err := s.store.SkillVersions(ctx, revision.Fleet, "")
	if err != nil {
		return nil, err
	}
	var inventory []constitution.ExportedSkill
	for _, v := range versions {
		// A folder lists a version once, so an entry gives way to the files proposed under its version.
		if v.InventoryOnly() && slices.ContainsFunc(versions, func(other model.SkillRecord) bool {
			return other.Name == v.Name && other.Version == v.Version && !other.InventoryOnly()
		}) {
			continue
		}
		own, err := s.store.Files(ctx, v.Digest)
		if err != nil {
			return nil, err
		}
		inventory = append(inventory, constitution.ExportedSkill{SkillProposal: v.Proposal(own), State: v.State, Created: v.ProposedAt})
	}
	return &charterv1.ExportFolderResponse{Files: sliceutil.Map(constitution.Export(files, inventory), fileToProto), Revision: revision.Number}, nil
}
