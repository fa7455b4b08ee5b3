package server

import (
	"context"

	"google.golang.org/protobuf/types/known/timestamppb"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/internal/paging"
	"github.com/charter-governance/charter/server/internal/sliceutil"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

func checkPlainName(name string) error {
	if !model.PlainName.MatchString(name) {
		return model.Invalid("name", `must be a lower-case letter, then lower-case letters, digits, "-" and "_"`)
	}
	return nil
}

type fleetService struct {
	charterv1.UnsafeFleetServiceServer
	*Server
}

func (s fleetService) CreateFleet(ctx context.Context, req *charterv1.CreateFleetRequest) (*charterv1.CreateFleetResponse, error) {
	caller, name := auth.Caller(ctx), req.GetName()
	if !caller.AllFleets {
		return nil, model.Refuse(model.KindForbidden, "FLEET_FORBIDDEN", "only an admin of all fleets may make one")
	}
	if err := checkPlainName(name); err != nil {
		return nil, err
	}
	fleet, err := s.changeFleet(ctx, model.Org, name, func(tx *store.Tx) error {
		if err := tx.CreateFleet(ctx, caller.Name, name); err != nil {
			return err
		}
		org, err := tx.Fleet(ctx, model.Org)
		if err != nil || org.Revision.Number == 0 {
			return err
		}
		return tx.Publish(ctx, caller.Name, name, model.Published{
			Revision: 1, OrgRevision: org.Revision.Number, OrgDigest: org.Revision.Digest, Reason: "the organisation's layer, on making the fleet",
		})
	})
	return &charterv1.CreateFleetResponse{Fleet: fleet}, err
}

func (s fleetService) ListFleets(ctx context.Context, req *charterv1.ListFleetsRequest) (*charterv1.ListFleetsResponse, error) {
	fleets, next, err := paging.Fetch(req,
		func(f model.Fleet) string { return f.Name },
		func(after string, limit int) ([]model.Fleet, error) {
			return s.store.Fleets(ctx, auth.Caller(ctx).FleetScope, after, limit)
		})
	return &charterv1.ListFleetsResponse{Fleets: sliceutil.Map(fleets, fleetToProto), NextPageToken: next}, err
}

func (s fleetService) HaltFleet(ctx context.Context, req *charterv1.HaltFleetRequest) (*charterv1.HaltFleetResponse, error) {
	fleet, err := s.lookup.Fleet(ctx, req.GetFleet())
	if err != nil {
		return nil, err
	}
	halted, err := s.changeFleet(ctx, fleet.Name, fleet.Name, func(tx *store.Tx) error { return tx.HaltFleet(ctx, auth.Caller(ctx).Name, req.GetReason()) })
	return &charterv1.HaltFleetResponse{Fleet: halted}, err
}

func (s fleetService) ResumeFleet(ctx context.Context, req *charterv1.ResumeFleetRequest) (*charterv1.ResumeFleetResponse, error) {
	fleet, err := s.lookup.Fleet(ctx, req.GetFleet())
	if err != nil {
		return nil, err
	}
	resumed, err := s.changeFleet(ctx, fleet.Name, fleet.Name, func(tx *store.Tx) error { return tx.ResumeFleet(ctx, auth.Caller(ctx).Name, req.GetReason()) })
	return &charterv1.ResumeFleetResponse{Fleet: resumed}, err
}

// changeFleet runs change under one lock, and returns a fleet as it then stands.
func (s fleetService) changeFleet(ctx context.Context, lock, name string, change func(*store.Tx) error) (*charterv1.Fleet, error) {
	var fleet model.Fleet
	err := s.store.Update(ctx, lock, func(tx *store.Tx) (err error) {
		if err := change(tx); err != nil {
			return err
		}
		fleet, err = tx.Fleet(ctx, name)
		return err
	})
	return fleetToProto(fleet), err
}

func fleetToProto(f model.Fleet) *charterv1.Fleet {
	return &charterv1.Fleet{
		Name: f.Name, Revision: f.Revision.Number, Halted: f.HaltReason != "", HaltReason: f.HaltReason, CreatedAt: timestamppb.New(f.CreatedAt),
	}
}
