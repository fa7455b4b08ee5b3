package ledger

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store/internal/pg"
)

// Entry is something to append to a ledger.
type Entry struct {
	Fleet     string
	Kind      model.EntryKind
	Actor     string
	SessionID string
	// Body is encoded as JSON. A model.EscalationRaised also opens its escalation, and is
	// appended only if that id is new.
	Body any
	// Attachment is bulky text that readers of the history need not load.
	Attachment string
	// AnswersSeq is the entry that this one answers; only the first answer is appended.
	AnswersSeq int64
	// Epoch, unless 0, is the epoch that the entry was decided under. It is appended only if that
	// is still the fleet's.
	Epoch int64
}

// Receipt names a committed entry.
type Receipt struct {
	Fleet string
	Seq   int64
	Hash  []byte
}

// ID is the entry's public name. The piece of the hash tells it from whatever takes its place
// after a restore from backup.
func (r Receipt) ID() string {
	id := append(append(make([]byte, 0, 128), r.Fleet...), ':')
	id = append(strconv.AppendInt(id, r.Seq, 10), ':')
	return string(hex.AppendEncode(id, r.Hash[:4]))
}

// SeqOfID returns the sequence number within what Receipt.ID returned.
func SeqOfID(id string) (int64, bool) {
	parts := strings.Split(id, ":")
	if len(parts) != 3 {
		return 0, false
	}
	seq, err := strconv.ParseInt(parts[1], 10, 64)
	return seq, err == nil
}

// row is an entry in the form that the database takes, and in the end what became of it.
type row struct {
	Content
	epoch                        int64
	digest                       [sha256.Size]byte
	escalationID, escalationKind string
	Outcome
}

// group is rows that commit or fail together.
type group []row

func (g group) fail(err error) { g[0].Outcome = Outcome{Err: err} }

func encodeEntries(entries []Entry) (group, error) {
	rows := make(group, len(entries))
	for i, entry := range entries {
		body, err := EncodeJSON(entry.Body)
		if err != nil {
			return nil, fmt.Errorf("encode a %s entry: %w", entry.Kind, err)
		}
		r := &rows[i]
		*r = row{
			Content: Content{
				Fleet: entry.Fleet, Kind: entry.Kind, Actor: entry.Actor, SessionID: pg.UUID(entry.SessionID),
				AnswersSeq: entry.AnswersSeq, Body: body, Attachment: pg.Text(entry.Attachment),
			},
			epoch: entry.Epoch,
		}
		if raised, ok := entry.Body.(model.EscalationRaised); ok {
			r.escalationID, r.escalationKind = raised.ID, string(raised.Kind)
		}
		r.digest = r.Digest()
	}
	return rows, nil
}

// nulEscapes takes an escaped backslash as a unit, so that the text `\u0000` is left alone.
var nulEscapes = strings.NewReplacer(`\\`, `\\`, `\u0000`, "\uFFFD")

// EncodeJSON returns JSON that every view can read: Postgres stores \u0000, then fails on it.
func EncodeJSON(body any) ([]byte, error) {
	if body == nil {
		return []byte("{}"), nil
	}
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(body); err != nil {
		return nil, err
	}
	data := bytes.TrimSuffix(encoded.Bytes(), []byte("\n"))
	if bytes.Contains(data, []byte(`\u0000`)) {
		data = []byte(nulEscapes.Replace(string(data)))
	}
	return data, nil
}
