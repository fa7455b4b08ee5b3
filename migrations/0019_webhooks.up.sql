-- Destinations that are told when something awaits a person, and the queue of what they are to be told.

CREATE TABLE charter.webhooks (
    id              bigint PRIMARY KEY,
    name            text COLLATE "C" NOT NULL UNIQUE,
    format          text NOT NULL,
    kinds           text[] NOT NULL,
    all_fleets      boolean NOT NULL,
    fleets          text[] NOT NULL CHECK (all_fleets = (cardinality(fleets) = 0)),
    private_network boolean NOT NULL,
    url             text NOT NULL,
    secret          text NOT NULL,
    former_secret   text NOT NULL DEFAULT '',
    created_by      text NOT NULL,
    created_at      timestamptz NOT NULL,
    rotated_at      timestamptz,
    leased_until    timestamptz NOT NULL DEFAULT 'epoch',
    paused_until    timestamptz NOT NULL DEFAULT 'epoch'
);
COMMENT ON TABLE charter.webhooks IS 'The url and the secrets are credentials: no view may show them.';
COMMENT ON COLUMN charter.webhooks.id IS 'The seq of the entry that made it, in the organisation''s ledger.';
COMMENT ON COLUMN charter.webhooks.leased_until IS 'Until then one replica sends its messages. That replica knows its lease by this value.';
COMMENT ON COLUMN charter.webhooks.paused_until IS 'What the receiver last asked for with Retry-After.';

CREATE TABLE charter.webhook_cursors (
    webhook bigint NOT NULL REFERENCES charter.webhooks ON DELETE CASCADE,
    fleet   text COLLATE "C" NOT NULL,
    seq     bigint NOT NULL,
    PRIMARY KEY (webhook, fleet)
);
COMMENT ON TABLE charter.webhook_cursors IS 'How far each ledger has been read for a webhook. A fleet that is newer than the webhook starts with no row, which means 0.';

CREATE TABLE charter.webhook_deliveries (
    webhook      bigint NOT NULL REFERENCES charter.webhooks ON DELETE CASCADE,
    fleet        text COLLATE "C" NOT NULL,
    seq          bigint NOT NULL,
    message_id   text COLLATE "C" NOT NULL,
    kind         text NOT NULL,
    occurred_at  timestamptz NOT NULL,
    state        text NOT NULL DEFAULT 'pending' CHECK (state IN ('pending', 'delivered', 'failed')),
    queued_at    timestamptz NOT NULL DEFAULT now(),
    due_at       timestamptz NOT NULL DEFAULT now(),
    attempts     int NOT NULL DEFAULT 0,
    attempted_at timestamptz,
    error        text NOT NULL DEFAULT '',
    error_at     timestamptz,
    PRIMARY KEY (webhook, fleet, seq)
);
COMMENT ON TABLE charter.webhook_deliveries IS
    'The entries that each webhook is told of. A message is worded when it is sent, so no copy of erased text stays here.';

CREATE INDEX webhook_deliveries_due ON charter.webhook_deliveries (webhook, due_at) WHERE state = 'pending';
CREATE INDEX webhook_deliveries_by_state ON charter.webhook_deliveries (state, attempted_at);
