package model

import "time"

// WebhookKind is a kind of thing that a webhook can be told of.
type WebhookKind string

// The kinds. WebhookHalt covers the halt of a session and of a fleet.
const (
	WebhookAsk            WebhookKind = "ask"
	WebhookConfirm        WebhookKind = "confirm"
	WebhookHalt           WebhookKind = "halt"
	WebhookDrift          WebhookKind = "drift"
	WebhookSkillPending   WebhookKind = "skill_pending"
	WebhookSkillSuspended WebhookKind = "skill_suspended"
)

// WebhookFormat is the shape of a webhook's messages.
type WebhookFormat string

// The formats.
const (
	WebhookStandard WebhookFormat = "standard"
	WebhookSlack    WebhookFormat = "slack"
)

// WebhookSettings say what a webhook is told, and how. They never change.
type WebhookSettings struct {
	Name   string        `json:"name"`
	Format WebhookFormat `json:"format"`
	Kinds  []WebhookKind `json:"kinds"`
	FleetScope
	// PrivateNetwork lets it reach loopback and private addresses.
	PrivateNetwork bool `json:"private_network,omitempty"`
}

// WebhookChanged records a webhook being made, given a new secret or deleted.
type WebhookChanged struct {
	WebhookSettings
	// Fingerprint is the digest of its secrets and its URL, so that a swapped one shows.
	Fingerprint string `json:"fingerprint,omitempty"`
	Reason      string `json:"reason,omitempty"`
}

// Webhook is a destination, less its URL and secrets.
type Webhook struct {
	ID int64
	WebhookSettings
	CreatedBy string
	CreatedAt time.Time
	RotatedAt *time.Time
}

// WebhookDeliveryState is where one message to one webhook stands.
type WebhookDeliveryState string

// The states. A failed message is no longer tried, unless an admin asks for that.
const (
	WebhookPending   WebhookDeliveryState = "pending"
	WebhookDelivered WebhookDeliveryState = "delivered"
	WebhookFailed    WebhookDeliveryState = "failed"
)

// WebhookDelivery is one entry of a ledger that one webhook is told of.
type WebhookDelivery struct {
	WebhookID  int64
	Webhook    string
	Fleet      string
	Seq        int64
	MessageID  string
	Kind       WebhookKind
	OccurredAt time.Time
	State      WebhookDeliveryState
	DueAt      time.Time
	Attempts   int
	// AttemptedAt is when the last attempt ended, and Error why the last one that failed did.
	AttemptedAt *time.Time
	Error       string
}
