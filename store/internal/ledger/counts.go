package ledger

import "github.com/charter-governance/charter/store/internal/pg"

// CountSQL stores the counts of all the entries that a commit has appended. One statement for each would cost more than the entries do.
const CountSQL = `
	INSERT INTO charter.counts (counter, fleet, seq, counted_at, amount, total)
	SELECT counter::uuid, sent.fleet, entry.seq, entry.occurred_at, amount::numeric, total::numeric
	FROM (SELECT unnest($1::int[]), unnest($2::text[]), unnest($3::text[]), unnest($4::text[]), unnest($5::text[])) AS sent (place, fleet, counter, amount, total), LATERAL (
		SELECT seq, occurred_at FROM charter.ledger
		WHERE fleet = sent.fleet COLLATE "C" AND seq = (SELECT current_setting('charter.seqs')::bigint[])[place] OFFSET 0
	) AS entry`

func addCounts(pipeline *pg.Pipeline, groups []*group) error {
	var places []int32
	var fleets, counters, amounts, totals []string
	var place int32
	for _, g := range groups {
		for i := range g.rows {
			place++
			for _, count := range g.rows[i].counts {
				places, fleets, counters = append(places, place), append(fleets, g.fleet), append(counters, count.Counter)
				amounts, totals = append(amounts, count.Amount), append(totals, count.Total)
			}
		}
	}
	if len(places) == 0 {
		return nil
	}
	return pipeline.Add(CountSQL, []any{places, fleets, counters, amounts, totals})
}
