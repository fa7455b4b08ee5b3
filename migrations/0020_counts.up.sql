-- What rules remember: the counters of limits and marks, and each session's latest failures.

CREATE TABLE charter.counts (
    counter    uuid NOT NULL,
    counted_at timestamptz NOT NULL,
    seq        bigint NOT NULL,
    fleet      text COLLATE "C" NOT NULL,
    amount     numeric NOT NULL,
    total      numeric NOT NULL,
    PRIMARY KEY (counter, counted_at, seq)
);
COMMENT ON TABLE charter.counts IS
    'Each addition to a counter, with its running total, so that the sum within a window is the difference of two rows. A prune leaves them.';

ALTER TABLE charter.sessions ADD COLUMN carries_on uuid, ADD COLUMN failures jsonb;
COMMENT ON COLUMN charter.sessions.carries_on IS 'On the root of a tree, the earlier tree whose marks and limits it shares.';
COMMENT ON COLUMN charter.sessions.failures IS 'The latest actions that failed. A check of one of them reads the ledger to see whether it is in a loop.';
