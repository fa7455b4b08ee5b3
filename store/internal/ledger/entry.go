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
	// AnswersSeq is the entry that this one answers; only the first answer is appended. AnswersHash, if
	// it is set, must be that entry's, since a restore can put another in its place.
	AnswersSeq  int64
	AnswersHash []byte
	// Moves are the scopes whose state the entry changes. Each gets a new version.
	Moves []Scope
	// Change keeps the other tables in step with the entry.
	Change Change
	// Counts are those in Body. They are stored with the entry.
	Counts []model.Counted
}

// Change is a statement that runs in the same commit and round trip as its entry. Its SQL must join
// Appended, which takes $1, so that it does nothing unless the entry was appended. Args begin at $2.
type Change struct {
	SQL  string
	Args []any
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

// row is an entry in the form that the database takes.
type row struct {
	Content
	digest       [sha256.Size]byte
	escalationID string
	answersHash  []byte
	change       Change
	counts       []model.Counted
}

func (r *row) encode(fleet string, entry *Entry) error {
	if entry.Fleet != fleet {
		return fmt.Errorf("a group of fleet %q holds an entry of fleet %q", fleet, entry.Fleet)
	}
	body, err := EncodeJSON(entry.Body)
	if err != nil {
		return fmt.Errorf("encode a %s entry: %w", entry.Kind, err)
	}
	*r = row{
		Content: Content{
			Fleet: fleet, Kind: entry.Kind, Actor: entry.Actor, SessionID: pg.UUID(entry.SessionID),
			AnswersSeq: entry.AnswersSeq, Body: salted(entry, body), Attachment: pg.Text(entry.Attachment),
		},
		answersHash: entry.AnswersHash, change: entry.Change, counts: entry.Counts,
	}
	if raised, ok := entry.Body.(model.EscalationRaised); ok {
		r.escalationID = raised.ID
	}
	r.digest = r.Digest()
	return nil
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
