package server

import (
	"context"

	"google.golang.org/protobuf/types/known/timestamppb"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/internal/notify"
	"github.com/charter-governance/charter/server/internal/sliceutil"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

type webhookService struct {
	charterv1.UnsafeWebhookServiceServer
	webhooks *notify.Webhooks
}

func (s webhookService) CreateWebhook(ctx context.Context, req *charterv1.CreateWebhookRequest) (*charterv1.CreateWebhookResponse, error) {
	made, secret, err := s.webhooks.Create(ctx, model.WebhookSettings{
		Name: req.GetName(), Format: fromEnum[model.WebhookFormat](req.GetFormat()),
		Kinds:      sliceutil.Map(req.GetKinds(), fromEnum[model.WebhookKind, charterv1.WebhookKind]),
		FleetScope: model.FleetScope{AllFleets: req.GetAllFleets(), Fleets: req.GetFleets()},
	}, req.GetUrl())
	return &charterv1.CreateWebhookResponse{Webhook: webhookToProto(store.WebhookStatus{Webhook: made}), Secret: secret}, err
}

func (s webhookService) ListWebhooks(ctx context.Context, req *charterv1.ListWebhooksRequest) (*charterv1.ListWebhooksResponse, error) {
	listed, next, err := s.webhooks.List(ctx, req)
	return &charterv1.ListWebhooksResponse{Webhooks: sliceutil.Map(listed, webhookToProto), NextPageToken: next}, err
}

func (s webhookService) TestWebhook(ctx context.Context, req *charterv1.TestWebhookRequest) (*charterv1.TestWebhookResponse, error) {
	failure, err := s.webhooks.Test(ctx, req.GetName())
	return &charterv1.TestWebhookResponse{Delivered: failure == "", Error: failure, ConsoleUrl: s.webhooks.Sender.ConsoleURL}, err
}

func (s webhookService) RotateWebhookSecret(ctx context.Context, req *charterv1.RotateWebhookSecretRequest) (*charterv1.RotateWebhookSecretResponse, error) {
	secret, err := s.webhooks.RotateSecret(ctx, req.GetName(), reasonOf(req))
	return &charterv1.RotateWebhookSecretResponse{Secret: secret}, err
}

func (s webhookService) DeleteWebhook(ctx context.Context, req *charterv1.DeleteWebhookRequest) (*charterv1.DeleteWebhookResponse, error) {
	undelivered, err := s.webhooks.Delete(ctx, req.GetName(), reasonOf(req))
	return &charterv1.DeleteWebhookResponse{Undelivered: undelivered}, err
}

func (s webhookService) ListWebhookDeliveries(ctx context.Context, req *charterv1.ListWebhookDeliveriesRequest) (*charterv1.ListWebhookDeliveriesResponse, error) {
	filter := store.WebhookDeliveryFilter{Webhook: req.GetName(), State: fromEnum[model.WebhookDeliveryState](req.GetState())}
	listed, next, err := s.webhooks.Deliveries(ctx, filter, req)
	return &charterv1.ListWebhookDeliveriesResponse{Deliveries: sliceutil.Map(listed, webhookDeliveryToProto), NextPageToken: next}, err
}

func (s webhookService) RetryWebhookDeliveries(ctx context.Context, req *charterv1.RetryWebhookDeliveriesRequest) (*charterv1.RetryWebhookDeliveriesResponse, error) {
	pending, err := s.webhooks.Retry(ctx, req.GetName())
	return &charterv1.RetryWebhookDeliveriesResponse{Pending: pending}, err
}

func webhookToProto(w store.WebhookStatus) *charterv1.Webhook {
	return &charterv1.Webhook{
		Name: w.Name, Format: toEnum[charterv1.WebhookFormat](w.Format), Kinds: sliceutil.Map(w.Kinds, toEnum[charterv1.WebhookKind, model.WebhookKind]),
		AllFleets: w.AllFleets, Fleets: w.Fleets, PrivateNetwork: w.PrivateNetwork,
		CreatedBy: w.CreatedBy, CreatedAt: timestamppb.New(w.CreatedAt), RotatedAt: timeToProto(w.RotatedAt),
		Pending: w.Pending, Failed: w.Failed, LastDeliveredAt: timeToProto(w.LastDeliveredAt),
		LastError: w.LastError, LastErrorAt: timeToProto(w.LastErrorAt), PausedUntil: timeToProto(w.PausedUntil),
	}
}

func webhookDeliveryToProto(d model.WebhookDelivery) *charterv1.WebhookDelivery {
	delivery := &charterv1.WebhookDelivery{
		Webhook: d.Webhook, MessageId: d.MessageID, Kind: toEnum[charterv1.WebhookKind](d.Kind), Fleet: d.Fleet, Seq: d.Seq,
		OccurredAt: timestamppb.New(d.OccurredAt), State: toEnum[charterv1.WebhookDeliveryState](d.State),
		Attempts: int32(d.Attempts), AttemptedAt: timeToProto(d.AttemptedAt), LastError: d.Error,
	}
	if d.State == model.WebhookPending {
		delivery.DueAt = timestamppb.New(d.DueAt)
	}
	return delivery
}
