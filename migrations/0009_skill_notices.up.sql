-- A notice was stored as a sentence, which verification had to compose again. Store its facts instead.
-- A notice in any other words than those of schema 8 was edited. It keeps its text and gets no state,
-- so it goes on failing verification.

CREATE FUNCTION charter.notice_facts(notice text, fleet text, skill_fleet text, skill text) RETURNS jsonb LANGUAGE sql STRICT
RETURN coalesce((
    SELECT jsonb_strip_nulls(jsonb_build_object('state', state, 'reason', reason, 'withheld',
               nullif(skill_fleet = '@org' AND state = 'suspended' AND starts_with(reason, 'under the constitution of fleet ' || fleet), false)))
    FROM unnest(ARRAY['revoked', 'suspended']) AS state,
         format('The skill %s, which this session uses, was %s. Stop following it, and check what you did under it; '
                'then repeat this action if it is still right. The reason: ', skill, state) AS opening,
         substr(notice, length(opening) + 1) AS reason
    WHERE starts_with(notice, opening)
), jsonb_build_object('reason', notice));

ALTER TABLE charter.activations ALTER COLUMN notice TYPE jsonb USING charter.notice_facts(notice, fleet, skill_fleet, name || '@' || version);
DROP FUNCTION charter.notice_facts;

COMMENT ON COLUMN charter.activations.notice IS
    'Set from when the skill is withdrawn until the session is told: its state, the reason, and whether only this fleet withholds it.';
