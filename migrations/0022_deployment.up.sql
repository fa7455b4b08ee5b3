-- Random numbers that a Postgres in FIPS mode can make, and a way for replicas to notice that their console keys differ.

CREATE OR REPLACE FUNCTION charter.new_epoch() RETURNS bigint LANGUAGE sql VOLATILE
RETURN ('x' || left(encode(sha256(uuid_send(gen_random_uuid())), 'hex'), 16))::bit(64)::bigint | 1;

CREATE TABLE charter.console_keys (
    digest  bytea PRIMARY KEY,
    used_at timestamptz NOT NULL
);
COMMENT ON TABLE charter.console_keys IS 'The digests of the console keys that replicas have used lately.';
