package server

import (
	"cmp"
	"context"
	"math"

	"google.golang.org/protobuf/types/known/timestamppb"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

func (s constitutionService) Publish(ctx context.Context, req *charterv1.PublishRequest) (*charterv1.PublishResponse, error) {
	fleet, err := s.fleetOrOrg(ctx, req.GetFleet())
	if err != nil {
		return nil, err
	}
	p := &publication{
		by: callerOf(ctx), fleet: fleet.Name, files: each(req.GetFiles(), fileFromProto),
		reason: req.GetReason(), dryRun: req.GetDryRun(), trustApproved: req.GetTrustApproved(),
		holdIfWeaker: req.GetHoldIfWeaker(), confirmed: req.GetConfirmation(),
	}
	if err := s.publish(ctx, p); err != nil {
		return nil, err
	}
	response := &charterv1.PublishResponse{
		Problems: each(p.problems, problemToProto), SkillChanges: p.skillChanges, RuleChanges: p.ruleChanges(), Held: p.held,
	}
	response.Revision, response.Changed = p.outcome()
	if p.held || p.dryRun {
		response.Confirmation = p.confirmation()
	}
	if !p.dryRun {
		return response, nil
	}
	live, err := s.store.Files(ctx, p.stages[0].from.Digest)
	if err != nil {
		return nil, err
	}
	response.Diff = diffFiles(live, p.files)
	response.Replay, err = s.replay(ctx, p.stages, int(cmp.Or(req.GetReplayLimit(), defaultReplayLimit)))
	return response, err
}

func (s constitutionService) RollbackRevision(ctx context.Context, req *charterv1.RollbackRevisionRequest) (*charterv1.RollbackRevisionResponse, error) {
	old, err := s.revision(ctx, req.GetFleet(), req.GetRevision())
	if err != nil {
		return nil, err
	}
	if old.Digest == "" {
		return nil, model.Invalid("revision", "%d has no files of the fleet's own to go back to", old.Number)
	}
	p := &publication{
		by: callerOf(ctx), fleet: old.Fleet, reason: req.GetReason(), rollbackOf: old.Number,
		holdIfWeaker: req.GetHoldIfWeaker(), confirmed: req.GetConfirmation(),
	}
	if p.files, err = s.store.Files(ctx, old.Digest); err != nil {
		return nil, err
	}
	if err := s.publish(ctx, p); err != nil {
		return nil, err
	}
	response := &charterv1.RollbackRevisionResponse{SkillChanges: p.skillChanges, RuleChanges: p.ruleChanges(), Held: p.held}
	response.Revision, response.Changed = p.outcome()
	if p.held {
		response.Confirmation = p.confirmation()
	}
	return response, nil
}

// revision returns the revision that a request names; 0 is the live one.
func (s constitutionService) revision(ctx context.Context, fleetName string, number int64) (model.Revision, error) {
	fleet, err := s.fleetOrOrg(ctx, fleetName)
	switch {
	case err != nil:
		return model.Revision{}, err
	case number != 0:
		return s.store.Revision(ctx, fleet.Name, number)
	case fleet.Revision.Number == 0:
		return model.Revision{}, errNoConstitution(fleet.Name)
	}
	return fleet.Revision, nil
}

func (s constitutionService) ListRevisions(ctx context.Context, req *charterv1.ListRevisionsRequest) (*charterv1.ListRevisionsResponse, error) {
	reach, err := s.listScope(ctx, req.GetFleet())
	if err != nil {
		return nil, err
	}
	revisions, next, err := page(req,
		func(r model.Revision) store.RevisionKey {
			return store.RevisionKey{PublishedAt: r.PublishedAt, Fleet: r.Fleet, Number: r.Number}
		},
		func(after store.RevisionKey, limit int) ([]model.Revision, error) {
			return s.store.Revisions(ctx, reach, after, limit)
		})
	return &charterv1.ListRevisionsResponse{Revisions: each(revisions, revisionToProto), NextPageToken: next}, err
}

func (s constitutionService) GetRevision(ctx context.Context, req *charterv1.GetRevisionRequest) (*charterv1.GetRevisionResponse, error) {
	revision, err := s.revision(ctx, req.GetFleet(), req.GetRevision())
	if err != nil {
		return nil, err
	}
	files, err := s.store.Files(ctx, revision.Digest)
	return &charterv1.GetRevisionResponse{Revision: revisionToProto(revision), Files: each(files, fileToProto)}, err
}

func (s constitutionService) DiffRevisions(ctx context.Context, req *charterv1.DiffRevisionsRequest) (*charterv1.DiffRevisionsResponse, error) {
	to, err := s.revision(ctx, req.GetFleet(), req.GetToRevision())
	if err != nil {
		return nil, err
	}
	var from model.Revision
	if number := cmp.Or(req.GetFromRevision(), to.Number-1); number > 0 {
		if from, err = s.store.Revision(ctx, to.Fleet, number); err != nil {
			return nil, err
		}
	}
	before, err := s.bothLayers(ctx, from)
	if err != nil {
		return nil, err
	}
	after, err := s.bothLayers(ctx, to)
	return &charterv1.DiffRevisionsResponse{Diff: diffFiles(before, after), FromRevision: from.Number, ToRevision: to.Number}, err
}

func (s constitutionService) bothLayers(ctx context.Context, revision model.Revision) ([]model.File, error) {
	files, err := s.store.Files(ctx, revision.OrgDigest)
	if err != nil {
		return nil, err
	}
	for i := range files {
		files[i].Path = model.Org + "/" + files[i].Path
	}
	own, err := s.store.Files(ctx, revision.Digest)
	return append(files, own...), err
}

// diffFiles returns a diff that a proto string can hold, whatever the files' encoding.
func diffFiles(before, after []model.File) string {
	return model.Clip(constitution.DiffFiles(before, after), math.MaxInt)
}

func revisionToProto(r model.Revision) *charterv1.Revision {
	return &charterv1.Revision{
		Fleet: r.Fleet, Number: r.Number, Digest: r.Digest, OrgRevision: r.OrgRevision,
		PublishedBy: r.PublishedBy, PublishedAt: timestamppb.New(r.PublishedAt), Reason: r.Reason,
	}
}
