package server

import (
	"context"

	"google.golang.org/protobuf/types/known/timestamppb"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/internal/fleets"
	"github.com/charter-governance/charter/server/internal/sliceutil"
	"github.com/charter-governance/charter/server/model"
)

type fleetService struct {
	charterv1.UnsafeFleetServiceServer
	fleets *fleets.Manager
}

func (s fleetService) CreateFleet(ctx context.Context, req *charterv1.CreateFleetRequest) (*charterv1.CreateFleetResponse, error) {
	fleet, err := s.fleets.Create(ctx, req.GetName())
	return &charterv1.CreateFleetResponse{Fleet: fleetToProto(fleet)}, err
}

func (s fleetService) ListFleets(ctx context.Context, req *charterv1.ListFleetsRequest) (*charterv1.ListFleetsResponse, error) {
	listed, next, err := s.fleets.List(ctx, req)
	return &charterv1.ListFleetsResponse{Fleets: sliceutil.Map(listed, fleetToProto), NextPageToken: next}, err
}

func (s fleetService) HaltFleet(ctx context.Context, req *charterv1.HaltFleetRequest) (*charterv1.HaltFleetResponse, error) {
	fleet, err := s.fleets.Halt(ctx, req.GetFleet(), reasonOf(req))
	return &charterv1.HaltFleetResponse{Fleet: fleetToProto(fleet)}, err
}

func (s fleetService) ResumeFleet(ctx context.Context, req *charterv1.ResumeFleetRequest) (*charterv1.ResumeFleetResponse, error) {
	fleet, err := s.fleets.Resume(ctx, req.GetFleet(), reasonOf(req))
	return &charterv1.ResumeFleetResponse{Fleet: fleetToProto(fleet)}, err
}

func fleetToProto(f model.Fleet) *charterv1.Fleet {
	return &charterv1.Fleet{
		Name: f.Name, Revision: f.Revision.Number, Halted: f.HaltReason != "", HaltReason: f.HaltReason, CreatedAt: timestamppb.New(f.CreatedAt),
	}
}
