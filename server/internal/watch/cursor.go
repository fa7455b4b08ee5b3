package watch

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

// cursorFormat is one line of a cursor: a ledger, then the fields of its position.
const cursorFormat = "%s %d %d %s\n"

// position is how far a stream has come in one ledger.
type position struct {
	seq int64
	// prunedBefore is where the anchor stood when the stream first read this ledger. Entries that
	// were gone by then do not count as missed.
	prunedBefore int64
	// hashPrefix is the start of the chain hash at seq. It shows when a restore from backup has put
	// another entry there.
	hashPrefix string
}

func hashPrefix(hash []byte) string { return fmt.Sprintf("%.6x", hash) }

func (p position) movedTo(entry store.Receipt) position {
	return position{seq: entry.Seq, prunedBefore: p.prunedBefore, hashPrefix: hashPrefix(entry.Hash)}
}

// cursor holds a position for each ledger. Its text is all that a stream needs to resume on any replica.
type cursor map[string]position

func (c cursor) String() string {
	var text []byte
	for _, fleet := range slices.Sorted(maps.Keys(c)) {
		p := c[fleet]
		text = fmt.Appendf(text, cursorFormat, fleet, p.seq, p.prunedBefore, p.hashPrefix)
	}
	return base64.RawURLEncoding.EncodeToString(text)
}

// parseCursor undoes String. The empty text gives an empty cursor.
func parseCursor(encoded string) (cursor, error) {
	invalid := model.Invalid("cursor", "is not one that WatchEvents returned")
	text, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil {
		return nil, invalid
	}
	if len(text) == 0 && encoded != "" { // The decoder skips line breaks.
		return nil, invalid
	}
	c := cursor{}
	for line := range strings.Lines(string(text)) {
		var fleet string
		var p position
		if _, err := fmt.Sscanf(line, cursorFormat, &fleet, &p.seq, &p.prunedBefore, &p.hashPrefix); err != nil {
			return nil, invalid
		}
		if p.seq < 0 || !strings.HasSuffix(line, "\n") || fleet != model.Org && !model.PlainName.MatchString(fleet) {
			return nil, invalid
		}
		c[fleet] = p
	}
	return c, nil
}
