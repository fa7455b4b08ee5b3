package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/segmentio/encoding/json"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store/internal/pg"
)

// History is a workspace's decisions and results, as one of its sessions sees them.
//
// It has all of them from the start of the session's tree. Of what came before, it has only the last entries of
// the sessions that were still at work then: the passes of those that were over are not this session's evidence.
type History struct {
	// Events are in order. The caller may leave out those that no verdict needs.
	Events []model.Event
	// Gate is the session's own state.
	Gate model.GateState
	// Version is the workspace's. If it still stands, nothing that the gate heeds is missing.
	Version Version

	// The events lie after the entry `from`, and were read up to `through`.
	from    int64
	through Receipt
	// epoch and returns must be unchanged for the history to be extended.
	epoch, returns int64
}

// historyPage is how many entries are read before a history is shortened.
const historyPage = 4096

var (
	// atWorkSince holds for a peer that had not ended or idled out before the entry that follows. It is spelt as its index is.
	atWorkSince = `coalesce(peer.quiet_seq, 9223372036854775807) >= `

	// earlierCut is the entry after which a history begins: it reaches back 128 entries and 16 sessions before its tree, at most.
	// A history is always all that follows some entry, so it never holds a pass without the writes that came after.
	earlierCut = `(
		WITH earlier AS (
			SELECT peer.id, last.seq, row_number() OVER (ORDER BY last.seq DESC) AS place
			FROM charter.sessions AS peer, LATERAL (
				SELECT seq FROM charter.ledger WHERE ` + entriesOf(`peer.id`, firstSeq, `root.started_seq`) + newestFirst + ` LIMIT 1
			) AS last
			WHERE peer.fleet = $1 AND peer.workspace_id = root.workspace_id AND peer.owner = root.owner
			  AND peer.started_seq < root.started_seq AND ` + atWorkSince + `root.started_seq
		)
		SELECT greatest(0, (SELECT seq FROM earlier WHERE place = 17), (
			SELECT entry.seq FROM earlier, LATERAL (
				SELECT seq FROM charter.ledger WHERE ` + entriesOf(`earlier.id`, firstSeq, `earlier.seq`) + newestFirst + ` LIMIT 129
			) AS entry WHERE place < 17 ORDER BY entry.seq DESC OFFSET 128 LIMIT 1)))`

	// peersEntries is the entries after $5 and through $6 of the workspace's sessions that were at work at $4 or later.
	peersEntries = `
		FROM charter.sessions AS peer, LATERAL (
			SELECT seq, occurred_at, kind, body FROM charter.ledger
			WHERE ` + entriesOf(`peer.id`, `$5::bigint + 1`, `$6`) + ` AND kind IN ('decision', 'result') OFFSET 0
		) AS entry
		WHERE peer.fleet = $1 AND peer.workspace_id = $2 AND peer.owner = $3 AND peer.started_seq <= $6 AND ` + atWorkSince + `$4`

	historyEventsSQL = `
		SELECT entry.seq, entry.occurred_at, peer.id::text, $7 = ANY (peer.lineage), entry.kind = 'decision', entry.body::text` + peersEntries + ` LIMIT $8`

	historyPagesSQL = `
		SELECT seq FROM (SELECT entry.seq, row_number() OVER (ORDER BY entry.seq) AS place` + peersEntries + `) AS placed WHERE place % $7 = 0 ORDER BY seq`

	historyDecisionsSQL = `
		SELECT entry.seq, entry.occurred_at, peer.id::text, $2 = ANY (peer.lineage), true, entry.body::text
		FROM unnest($3::bigint[]) AS wanted (seq),
		     LATERAL (SELECT * FROM charter.ledger WHERE fleet = $1 AND seq = wanted.seq AND kind = 'decision' OFFSET 0) AS entry,
		     LATERAL (SELECT id, lineage FROM charter.sessions WHERE fleet = $1 AND id = entry.session_id OFFSET 0) AS peer`
)

var historyStateSQL = `
	SELECT heads.seq, heads.hash, heads.epoch, ` + versionOf("$3", "$1") + `, known.returns, root.started_seq,
	       CASE WHEN NOT known.stands THEN ` + earlierCut + ` END, ` + gateColumns + `
	FROM charter.heads, charter.sessions AS s, charter.sessions AS root, ` + gateOfLineage + `, LATERAL (
		SELECT returns, heads.epoch = $5 AND returns = $6 AND EXISTS (SELECT FROM charter.ledger WHERE fleet = $1 AND seq = $7 AND hash = $8) AS stands
		FROM (SELECT ` + versionOf("$4", "$1") + ` OFFSET 0) AS read (returns)
	) AS known
	WHERE heads.fleet = $1 AND s.fleet = $1 AND s.id = $2 AND root.fleet = $1 AND root.id = s.lineage[1]`

// History brings known, an earlier answer for the same session or else zero, up to date. As a rule it reads only the newer entries.
// shorten returns the events that are worth keeping. It is called after each page, so that a long past is never in memory whole.
func (r Reader) History(ctx context.Context, s model.Session, known History, shorten func(History) []model.Event) (History, error) {
	h := History{Version: Version{Scope: WorkspaceScope(s)}, Events: known.Events, from: known.from}
	var treeSeq int64
	var cut *int64
	err := r.db.QueryRow(ctx, historyStateSQL,
		s.Fleet, s.ID, [16]byte(h.Version.Scope), [16]byte(returnsScope(s)), known.epoch, known.returns, known.through.Seq, known.through.Hash,
	).Scan(append([]any{&h.through.Seq, &h.through.Hash, &h.epoch, &h.Version.Number, &h.returns, &treeSeq, &cut}, gateFields(&h.Gate)...)...)
	if err != nil {
		return History{}, fmt.Errorf("read the state of the workspace: %w", err)
	}
	after := known.through.Seq
	if cut != nil {
		h.Events, h.from, after = nil, *cut, *cut
	}
	atWork := max(treeSeq, after)
	read := func(through int64, limit *int) ([]model.Event, error) {
		return pg.Collect(ctx, r.db, scanHistoryEvent, historyEventsSQL, s.Fleet, s.WorkspaceID, s.Owner, atWork, after, through, s.ID, limit)
	}
	extend := func(newer []model.Event) error {
		// Postgres would sort the bodies too before it sent the first row.
		slices.SortFunc(newer, bySeq)
		h.Events = append(slices.Clip(h.Events), newer...)
		err := r.addAnswered(ctx, s, &h, newer)
		h.Events = shorten(h)
		return err
	}
	newer, err := read(h.through.Seq, new(historyPage))
	if err != nil {
		return History{}, err
	}
	if len(newer) < historyPage {
		err = extend(newer)
		return h, err
	}

	// Those were some of many, in no order.
	ends, err := pg.Collect(ctx, r.db, pgx.RowTo[int64], historyPagesSQL, s.Fleet, s.WorkspaceID, s.Owner, atWork, after, h.through.Seq, historyPage)
	if err != nil {
		return History{}, err
	}
	for _, end := range append(ends, h.through.Seq) {
		if newer, err = read(end, nil); err == nil {
			err = extend(newer)
		}
		if err != nil {
			return History{}, err
		}
		after = end
	}
	return h, nil
}

func bySeq(a, b model.Event) int { return cmp.Compare(a.Seq, b.Seq) }

// addAnswered adds the decisions that the newer results answer and the history lacks, since a write counts until its result.
func (r Reader) addAnswered(ctx context.Context, s model.Session, h *History, newer []model.Event) error {
	var missing []int64
	for _, event := range newer {
		if event.Result == nil {
			continue
		}
		if _, found := slices.BinarySearchFunc(h.Events, model.Event{Seq: event.Result.DecisionSeq}, bySeq); !found {
			missing = append(missing, event.Result.DecisionSeq)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	answered, err := pg.Collect(ctx, r.db, scanHistoryEvent, historyDecisionsSQL, s.Fleet, s.ID, missing)
	for _, event := range answered {
		if event.Seq <= h.from {
			// The history lacks the writes that were made as it ran, so a pass would prove nothing.
			event.Decision.Facts.Runs = nil
		}
	}
	h.Events = append(h.Events, answered...)
	slices.SortFunc(h.Events, bySeq)
	return err
}

// scanHistoryEvent is most of what a verdict costs, hence a faster decoder than the standard one.
func scanHistoryEvent(row pgx.CollectableRow) (event model.Event, err error) {
	var isDecision bool
	var body pgtype.DriverBytes
	if err := row.Scan(&event.Seq, &event.At, &event.SessionID, &event.Own, &isDecision, &body); err != nil {
		return event, err
	}
	if event.Bytes = len(body); isDecision {
		err = json.Unmarshal(body, &event.Decision)
	} else {
		err = json.Unmarshal(body, &event.Result)
	}
	return event, err
}
