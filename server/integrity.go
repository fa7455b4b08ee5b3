package server

import (
	"context"
	"time"

	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/protobuf/types/known/timestamppb"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/internal/sliceutil"
	"github.com/charter-governance/charter/server/model"
)

// lastCheckpointTimeout bounds the work of a replica that is stopping.
const lastCheckpointTimeout = 3 * time.Second

// StartIntegrity compares the database with the last state that the data folder knows, and takes a checkpoint.
// Run keeps both up from then on. Call it before the server serves, and StopIntegrity after its last call.
func (s *Server) StartIntegrity(ctx context.Context) error {
	if err := s.store.StartWitness(ctx, s.dataDir, s.log); err != nil {
		return err
	}
	if s.store.WentBack() {
		s.health.SetServingStatus("", grpc_health_v1.HealthCheckResponse_NOT_SERVING)
	}
	s.keeper.Start(ctx)
	return nil
}

// StopIntegrity takes a last checkpoint, if the database is there, and saves what the replica has seen.
func (s *Server) StopIntegrity() {
	ctx, cancel := context.WithTimeout(context.Background(), lastCheckpointTimeout)
	defer cancel()
	if s.store.CheckWitness(ctx) == nil {
		s.keeper.Take(ctx, lastCheckpointTimeout/2)
	}
	s.store.SaveWitness()
}

// WentBack reports whether a gap in the database awaits an admin.
func (s *Server) WentBack() bool { return s.store.WentBack() }

func (s auditService) GetIntegrity(ctx context.Context, _ *charterv1.GetIntegrityRequest) (*charterv1.GetIntegrityResponse, error) {
	status, err := s.keeper.Status(ctx)
	response := &charterv1.GetIntegrityResponse{
		WentBack: status.WentBack, Problems: status.Problems, PublicKey: status.Latest.PublicKey, Gaps: sliceutil.Map(status.Gaps, GapToProto),
	}
	if !status.Latest.CreatedAt.IsZero() {
		response.CheckpointAt = timestamppb.New(status.Latest.CreatedAt)
	}
	return response, err
}

// GapToProto is for one who reads the gaps from the database itself.
func GapToProto(g model.Gap) *charterv1.Gap {
	gap := &charterv1.Gap{
		FoundAt: timestamppb.New(g.FoundAt), SeenAt: timestamppb.New(g.SeenAt),
		Ledgers: sliceutil.Map(g.Ledgers, func(l model.LostLedger) *charterv1.LostLedger {
			return &charterv1.LostLedger{Fleet: l.Fleet, SeenSeq: l.SeenSeq, SeenHash: l.SeenHash, FoundSeq: l.FoundSeq}
		}),
		Changes: sliceutil.Map(g.Changes, func(c model.LostChange) *charterv1.LostChange {
			return &charterv1.LostChange{
				Fleet: c.Fleet, EntrySeq: c.Seq, Hash: c.Hash, OccurredAt: timestamppb.New(c.OccurredAt), Kind: string(c.Kind), Actor: c.Actor, Subject: c.Subject,
			}
		}),
	}
	if a := g.Accepted; a != nil {
		gap.AcceptedAt = timestamppb.New(g.AcceptedAt)
		gap.Accepted = &charterv1.GapAcceptedEvent{Reason: a.Reason, DatabaseRole: a.DatabaseRole, SignedAt: timestamppb.New(a.SignedAt), Signature: a.Signature}
	}
	return gap
}
