package store

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/charter-governance/charter/server/model"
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

func seqOfID(id string) (int64, bool) {
	parts := strings.Split(id, ":")
	if len(parts) != 3 {
		return 0, false
	}
	seq, err := strconv.ParseInt(parts[1], 10, 64)
	return seq, err == nil
}

// row is an entry in the form that the database takes, and in the end what became of it.
type row struct {
	fleet, kind, actor           string
	sessionID                    pgtype.UUID
	answersSeq, epoch            int64
	body                         []byte
	attachment                   string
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
		body, err := encodeBody(entry.Body)
		if err != nil {
			return nil, fmt.Errorf("encode a %s entry: %w", entry.Kind, err)
		}
		r := &rows[i]
		*r = row{
			fleet: entry.Fleet, kind: string(entry.Kind), actor: entry.Actor, sessionID: sessionUUID(entry.SessionID),
			answersSeq: entry.AnswersSeq, epoch: entry.Epoch, body: body, attachment: storable(entry.Attachment),
		}
		if raised, ok := entry.Body.(model.EscalationRaised); ok {
			r.escalationID, r.escalationKind = raised.ID, string(raised.Kind)
		}
		r.digest = r.contentDigest()
	}
	return rows, nil
}

// contentDigest covers every column that the chain does not add itself. Each field follows its
// length, so that no bytes can move from one to the next.
func (r *row) contentDigest() [sha256.Size]byte {
	var sessionID []byte
	if r.sessionID.Valid {
		sessionID = r.sessionID.Bytes[:]
	}
	content := make([]byte, 0, 512)
	content = appendField(content, r.fleet)
	content = appendField(content, r.kind)
	content = appendField(content, r.actor)
	content = appendField(content, sessionID)
	content = binary.BigEndian.AppendUint64(content, uint64(r.answersSeq))
	content = appendField(content, r.body)
	content = appendField(content, r.attachment)
	return sha256.Sum256(content)
}

func appendField[T string | []byte](to []byte, field T) []byte {
	return append(binary.BigEndian.AppendUint32(to, uint32(len(field))), field...)
}

const replacementCharacter = "\uFFFD"

// storable replaces what a text column refuses.
func storable(text string) string {
	return strings.ReplaceAll(model.ValidUTF8(text), "\x00", replacementCharacter)
}

// nulEscapes takes an escaped backslash as a unit, so that the text `\u0000` is left alone.
var nulEscapes = strings.NewReplacer(`\\`, `\\`, `\u0000`, replacementCharacter)

// encodeBody returns JSON that every view can read: Postgres stores \u0000, then fails on it.
func encodeBody(body any) ([]byte, error) {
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

// sessionUUID returns NULL for what is not a session id, which then matches no row.
func sessionUUID(id string) pgtype.UUID {
	if id == "" {
		return pgtype.UUID{}
	}
	parsed, err := uuid.Parse(id)
	return pgtype.UUID{Bytes: parsed, Valid: err == nil}
}
