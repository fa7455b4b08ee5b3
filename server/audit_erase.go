package server

import (
	"context"

	"google.golang.org/grpc"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/internal/privacy"
)

func (s auditService) EraseText(req *charterv1.EraseTextRequest, stream grpc.ServerStreamingServer[charterv1.EraseTextResponse]) error {
	request := privacy.Request{
		Fleet: req.GetFleet(), Entry: req.GetEntry(), SessionID: req.GetSessionId(), Principal: req.GetPrincipal(),
		Reason: reasonOf(req), DryRun: req.GetDryRun(),
	}
	return untilDraining(stream.Context(), s.draining, func(ctx context.Context) error {
		send := throttled(stream.Send)
		return s.eraser.Erase(ctx, request, func(p privacy.Progress) error {
			return send(&charterv1.EraseTextResponse{Fleet: p.Fleet, Entries: p.Entries, Sessions: p.Sessions, Done: p.Done})
		})
	})
}
