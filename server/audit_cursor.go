package server

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

// cursorFormat is one line of a cursor: a ledger, then the fields of its place.
const cursorFormat = "%s %d %d %s\n"

// place is how far a watch has come in one ledger.
type place struct {
	seq int64
	// prunedBefore is where the anchor stood when the watch took the ledger up. What was gone by
	// then is no gap.
	prunedBefore int64
	// mark is the start of the chain hash at seq, which tells the entry from whatever takes its
	// place after a restore.
	mark string
}

func markOf(hash []byte) string { return fmt.Sprintf("%.6x", hash) }

func (p place) movedTo(entry store.Receipt) place {
	return place{seq: entry.Seq, prunedBefore: p.prunedBefore, mark: markOf(entry.Hash)}
}

// cursor holds a place for each ledger. Its text is all that a watch needs to resume on any replica.
type cursor map[string]place

func (c cursor) String() string {
	var text []byte
	for _, fleet := range slices.Sorted(maps.Keys(c)) {
		p := c[fleet]
		text = fmt.Appendf(text, cursorFormat, fleet, p.seq, p.prunedBefore, p.mark)
	}
	return base64.RawURLEncoding.EncodeToString(text)
}

func parseCursor(encoded string) (cursor, error) {
	invalid := model.Invalid("cursor", "is not one that WatchEvents returned")
	text, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil || len(text) == 0 {
		return nil, invalid
	}
	c := cursor{}
	for line := range strings.Lines(string(text)) {
		var fleet string
		var p place
		_, err := fmt.Sscanf(line, cursorFormat, &fleet, &p.seq, &p.prunedBefore, &p.mark)
		if err != nil || p.seq < 0 || !strings.HasSuffix(line, "\n") || fleet != model.Org && !plainName.MatchString(fleet) {
			return nil, invalid
		}
		c[fleet] = p
	}
	return c, nil
}
