-- Schema charter exists already: it holds the version table.
COMMENT ON SCHEMA charter IS 'Charter''s own tables. They may change in any release: query schema audit instead.';

CREATE SCHEMA audit;
COMMENT ON SCHEMA audit IS 'Stable views of Charter''s history, for people and reports.';

-- Default privileges could have opened either schema to every role.
REVOKE ALL ON SCHEMA charter, audit FROM PUBLIC;
