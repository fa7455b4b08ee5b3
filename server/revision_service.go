package server

import (
	"cmp"
	"context"

	"google.golang.org/protobuf/types/known/timestamppb"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/internal/revisions"
	"github.com/charter-governance/charter/server/internal/sliceutil"
	"github.com/charter-governance/charter/server/model"
)

func (s constitutionService) Publish(ctx context.Context, req *charterv1.PublishRequest) (*charterv1.PublishResponse, error) {
	fleet, err := s.lookup.FleetOrOrg(ctx, req.GetFleet())
	if err != nil {
		return nil, err
	}
	p := &publication{
		by: auth.Caller(ctx), fleet: fleet.Name, files: sliceutil.Map(req.GetFiles(), fileFromProto),
		reason: req.GetReason(), dryRun: req.GetDryRun(), trustApproved: req.GetTrustApproved(),
		holdIfWeaker: req.GetHoldIfWeaker(), confirmed: req.GetConfirmation(),
	}
	if err := s.publish(ctx, p); err != nil {
		return nil, err
	}
	response := &charterv1.PublishResponse{
		Problems: sliceutil.Map(p.problems, problemToProto), SkillChanges: sliceutil.Map(p.skillChanges, skillChangeToProto), RuleChanges: p.ruleChanges(), Held: p.held,
	}
	response.Revision, response.Changed = p.outcome()
	if p.held || p.dryRun {
		response.Confirmation = p.confirmation()
	}
	if !p.dryRun {
		return response, nil
	}
	live, err := s.store.Files(ctx, p.stages[0].From.Digest)
	if err != nil {
		return nil, err
	}
	response.Diff = revisions.DiffFiles(live, p.files)
	response.Replay, err = s.replay(ctx, p.stages, int(cmp.Or(req.GetReplayLimit(), defaultReplayLimit)))
	return response, err
}

func (s constitutionService) RollbackRevision(ctx context.Context, req *charterv1.RollbackRevisionRequest) (*charterv1.RollbackRevisionResponse, error) {
	old, err := s.reader.Find(ctx, req.GetFleet(), req.GetRevision())
	if err != nil {
		return nil, err
	}
	if old.Digest == "" {
		return nil, model.Invalid("revision", "%d has no files of the fleet's own to go back to", old.Number)
	}
	p := &publication{
		by: auth.Caller(ctx), fleet: old.Fleet, reason: req.GetReason(), rollbackOf: old.Number,
		holdIfWeaker: req.GetHoldIfWeaker(), confirmed: req.GetConfirmation(),
	}
	if p.files, err = s.store.Files(ctx, old.Digest); err != nil {
		return nil, err
	}
	if err := s.publish(ctx, p); err != nil {
		return nil, err
	}
	response := &charterv1.RollbackRevisionResponse{SkillChanges: sliceutil.Map(p.skillChanges, skillChangeToProto), RuleChanges: p.ruleChanges(), Held: p.held}
	response.Revision, response.Changed = p.outcome()
	if p.held {
		response.Confirmation = p.confirmation()
	}
	return response, nil
}

func revisionToProto(r model.Revision) *charterv1.Revision {
	return &charterv1.Revision{
		Fleet: r.Fleet, Number: r.Number, Digest: r.Digest, OrgRevision: r.OrgRevision,
		PublishedBy: r.PublishedBy, PublishedAt: timestamppb.New(r.PublishedAt), Reason: r.Reason,
	}
}

func (s constitutionService) ListRevisions(ctx context.Context, req *charterv1.ListRevisionsRequest) (*charterv1.ListRevisionsResponse, error) {
	listed, next, err := s.reader.List(ctx, req.GetFleet(), req)
	return &charterv1.ListRevisionsResponse{Revisions: sliceutil.Map(listed, revisionToProto), NextPageToken: next}, err
}

func (s constitutionService) GetRevision(ctx context.Context, req *charterv1.GetRevisionRequest) (*charterv1.GetRevisionResponse, error) {
	revision, files, err := s.reader.Files(ctx, req.GetFleet(), req.GetRevision())
	return &charterv1.GetRevisionResponse{Revision: revisionToProto(revision), Files: sliceutil.Map(files, fileToProto)}, err
}

func (s constitutionService) DiffRevisions(ctx context.Context, req *charterv1.DiffRevisionsRequest) (*charterv1.DiffRevisionsResponse, error) {
	diff, err := s.reader.Diff(ctx, req.GetFleet(), req.GetFromRevision(), req.GetToRevision())
	return &charterv1.DiffRevisionsResponse{Diff: diff.Text, FromRevision: diff.From, ToRevision: diff.To}, err
}
