package server

import (
	"context"
	"crypto/ed25519"
	"encoding/hex"
	"maps"
	"slices"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/timestamppb"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/internal/catalog"
	"github.com/charter-governance/charter/server/internal/sliceutil"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

// progressInterval spaces the messages about a ledger that is not done yet.
const progressInterval = time.Second

func (s auditService) CreateCheckpoint(ctx context.Context, req *charterv1.CreateCheckpointRequest) (*charterv1.CreateCheckpointResponse, error) {
	reach, err := s.lookup.ListScope(ctx, req.GetFleet())
	if err != nil {
		return nil, err
	}
	key, err := s.signingKey(ctx)
	if err != nil {
		return nil, err
	}
	heads, err := s.store.Heads(ctx)
	if err != nil {
		return nil, err
	}
	checkpoint := store.Checkpoint{CreatedAt: time.Now()}
	for _, head := range heads {
		if reach.Includes(head.Fleet) {
			checkpoint.Heads = append(checkpoint.Heads, head.Receipt)
		}
	}
	return &charterv1.CreateCheckpointResponse{Checkpoint: &charterv1.Checkpoint{
		Heads: sliceutil.Map(checkpoint.Heads, func(h store.Receipt) *charterv1.Head {
			return &charterv1.Head{Fleet: h.Fleet, Seq: h.Seq, Hash: hex.EncodeToString(h.Hash)}
		}),
		CreatedAt: timestamppb.New(checkpoint.CreatedAt),
		PublicKey: hex.EncodeToString(key.Public().(ed25519.PublicKey)),
		Signature: hex.EncodeToString(ed25519.Sign(key, checkpoint.Text())),
	}}, nil
}

func trustIn(ctx context.Context, s *store.Store, checkpoint *charterv1.Checkpoint, publicKey func() (ed25519.PublicKey, error)) (store.Trust, error) {
	trust := store.Trust{PublicKey: publicKey, Describe: describeSkill}
	if checkpoint == nil {
		return trust, nil
	}
	key, err := checkpointKey(ctx, s, checkpoint, publicKey)
	if err == nil {
		trust.Heads, err = signedHeads(checkpoint, key)
	}
	return trust, err
}

func describeSkill(files []model.File) string {
	return catalog.NewRecord("", model.SkillProposal{Files: files}, "").Description
}

// checkpointKey returns the key that a checkpoint names, if that is the trusted key or one that it replaced.
func checkpointKey(ctx context.Context, s *store.Store, given *charterv1.Checkpoint, publicKey func() (ed25519.PublicKey, error)) (ed25519.PublicKey, error) {
	trusted, err := publicKey()
	if err != nil {
		return nil, err
	}
	former, err := s.FormerKeys(ctx, trusted)
	if err != nil {
		return nil, err
	}
	key, err := hex.DecodeString(given.GetPublicKey())
	if err != nil || len(key) != ed25519.PublicKeySize || !slices.Contains(append(former, hex.EncodeToString(trusted)), hex.EncodeToString(key)) {
		return nil, model.Refuse(model.KindPrecondition, "SIGNING_KEY_DIFFERS",
			"the checkpoint names key %q, which is neither the trusted key, %x, nor one that it replaced", given.GetPublicKey(), trusted)
	}
	return key, nil
}

func signedHeads(given *charterv1.Checkpoint, key ed25519.PublicKey) (map[string]store.Receipt, error) {
	heads := map[string]store.Receipt{}
	forged := model.Invalid("checkpoint", "does not match its signature: it was altered")
	checkpoint := store.Checkpoint{CreatedAt: given.GetCreatedAt().AsTime()}
	for _, head := range given.GetHeads() {
		hash, err := hex.DecodeString(head.GetHash())
		if err != nil {
			return nil, forged
		}
		heads[head.GetFleet()] = store.Receipt{Fleet: head.GetFleet(), Seq: head.GetSeq(), Hash: hash}
		checkpoint.Heads = append(checkpoint.Heads, heads[head.GetFleet()])
	}
	if signature, err := hex.DecodeString(given.GetSignature()); err != nil || !ed25519.Verify(key, checkpoint.Text(), signature) {
		return nil, forged
	}
	return heads, nil
}

func (s auditService) VerifyLedger(req *charterv1.VerifyLedgerRequest, stream grpc.ServerStreamingServer[charterv1.VerifyLedgerResponse]) error {
	return s.untilDraining(stream.Context(), func(ctx context.Context) error {
		publicKey := func() (ed25519.PublicKey, error) { return PublicKeyIn(s.dataDir) }
		return VerifyLedgers(ctx, s.store, auth.Caller(ctx).FleetScope, publicKey, req, stream.Send)
	})
}

// VerifyLedgers is the VerifyLedger RPC for one who has the database and trusts no server. It
// writes nothing, and needs the public key only for a checkpoint or a ledger that was pruned.
func VerifyLedgers(
	ctx context.Context, s *store.Store, reach model.FleetScope, publicKey func() (ed25519.PublicKey, error),
	req *charterv1.VerifyLedgerRequest, send func(*charterv1.VerifyLedgerResponse) error,
) error {
	trust, err := trustIn(ctx, s, req.GetCheckpoint(), publicKey)
	if err != nil {
		return err
	}
	ledgers, err := ledgersWithin(ctx, s, reach, req.GetFleet(), trust.Heads)
	if err != nil {
		return err
	}
	progress := throttled(func(v store.Verification) error { return send(verificationToProto(v, false)) })
	for _, fleet := range ledgers {
		verification, err := s.Verify(ctx, fleet, trust, progress)
		if err != nil {
			return err
		}
		if err := send(verificationToProto(verification, true)); err != nil {
			return err
		}
	}
	return nil
}

// ledgersWithin returns the ledgers that a request spans. A fleet that only the checkpoint or the
// caller's own grant remembers is among them, so that its vanishing shows.
func ledgersWithin(ctx context.Context, s *store.Store, reach model.FleetScope, named string, checkpoint map[string]store.Receipt) ([]string, error) {
	ledgers, err := s.Ledgers(ctx)
	if err != nil {
		return nil, err
	}
	ledgers = slices.AppendSeq(append(ledgers, reach.Fleets...), maps.Keys(checkpoint))
	slices.Sort(ledgers)
	ledgers = slices.DeleteFunc(slices.Compact(ledgers), func(fleet string) bool { return !reach.Includes(fleet) })
	switch {
	case named == "":
		return ledgers, nil
	case !reach.Includes(named):
		return nil, auth.ErrForeignFleet(named)
	case !slices.Contains(ledgers, named):
		return nil, model.Refuse(model.KindNotFound, "FLEET_NOT_FOUND", "there is no fleet %q", named)
	}
	return []string{named}, nil
}

// throttled passes on the first report of progress, and then one at intervals.
func throttled[T any](report func(T) error) func(T) error {
	var reportedAt time.Time
	return func(progress T) error {
		if time.Since(reportedAt) < progressInterval {
			return nil
		}
		reportedAt = time.Now()
		return report(progress)
	}
}

func verificationToProto(v store.Verification, done bool) *charterv1.VerifyLedgerResponse {
	return &charterv1.VerifyLedgerResponse{
		Fleet: v.Fleet, Verified: v.Verified, HeadSeq: v.HeadSeq, AnchorSeq: v.AnchorSeq, Done: done,
		CheckpointSeq: v.CheckpointSeq, CheckpointPruned: v.CheckpointPruned,
		Faults: sliceutil.Map(v.Faults, func(f store.Fault) *charterv1.LedgerFault {
			return &charterv1.LedgerFault{Seq: f.Seq, Message: model.Clip(f.Message, 2048)}
		}),
	}
}

func (s auditService) PruneLedger(req *charterv1.PruneLedgerRequest, stream grpc.ServerStreamingServer[charterv1.PruneLedgerResponse]) error {
	if err := req.GetBefore().CheckValid(); err != nil {
		return model.Invalid("before", "is not a valid time")
	}
	return s.untilDraining(stream.Context(), func(ctx context.Context) error {
		caller := auth.Caller(ctx)
		ledgers, err := ledgersWithin(ctx, s.store, caller.FleetScope, req.GetFleet(), nil)
		if err != nil {
			return err
		}
		prune := store.Prune{Actor: caller.Name, Before: req.GetBefore().AsTime()}
		if prune.Key, err = s.signingKey(ctx); err != nil {
			return err
		}
		prune.Trust, err = trustIn(ctx, s.store, req.GetCheckpoint(), func() (ed25519.PublicKey, error) { return prune.Key.Public().(ed25519.PublicKey), nil })
		if err != nil {
			return err
		}
		progress := throttled(func(p store.Pruning) error { return stream.Send(pruningToProto(p, false)) })
		for _, prune.Fleet = range ledgers {
			pruning, err := s.store.Prune(ctx, prune, progress)
			if err != nil {
				return err
			}
			if err := stream.Send(pruningToProto(pruning, true)); err != nil {
				return err
			}
		}
		return nil
	})
}

func pruningToProto(p store.Pruning, done bool) *charterv1.PruneLedgerResponse {
	return &charterv1.PruneLedgerResponse{Fleet: p.Fleet, Pruned: p.Pruned, AnchorSeq: p.AnchorSeq, Done: done, HeldBySessionId: p.HeldBy}
}
