-- Lists one person's sessions without reading everyone's. The condition is explained at sessions_by_fleet.
CREATE INDEX CONCURRENTLY sessions_by_person ON charter.sessions (fleet, started_by, started_at, id) WHERE started_at > '-infinity';
