// Package ledger encodes entries, chains them by hash, and appends them: within a transaction, or
// through a Writer that commits the entries of many callers at once.
package ledger

import (
	"crypto/sha256"
	"encoding/binary"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/charter-governance/charter/server/model"
)

// Content is the columns of an entry that the chain does not add itself.
type Content struct {
	Fleet      string
	Kind       model.EntryKind
	Actor      string
	SessionID  pgtype.UUID
	AnswersSeq int64
	Body       []byte
	Attachment string
}

// Digest covers all of the content. Each field follows its length, so that no bytes can move from one to the next.
func (c *Content) Digest() [sha256.Size]byte {
	var sessionID []byte
	if c.SessionID.Valid {
		sessionID = c.SessionID.Bytes[:]
	}
	fields := make([]byte, 0, 512)
	fields = appendField(fields, c.Fleet)
	fields = appendField(fields, c.Kind)
	fields = appendField(fields, c.Actor)
	fields = appendField(fields, sessionID)
	fields = binary.BigEndian.AppendUint64(fields, uint64(c.AnswersSeq))
	fields = appendField(fields, c.Body)
	fields = appendField(fields, c.Attachment)
	return sha256.Sum256(fields)
}

// ChainHash returns the hash of an entry that follows the previous one. The SQL function
// charter.append_groups computes the same, but verification must rest on no code in the database.
func ChainHash(previous []byte, seq int64, occurredAt time.Time, digest [sha256.Size]byte) []byte {
	content := append(make([]byte, 0, 2*sha256.Size+16), previous...)
	content = binary.BigEndian.AppendUint64(content, uint64(seq))
	content = binary.BigEndian.AppendUint64(content, uint64(occurredAt.UnixMicro()))
	sum := sha256.Sum256(append(content, digest[:]...))
	return sum[:]
}

func appendField[T ~string | []byte](to []byte, field T) []byte {
	return append(binary.BigEndian.AppendUint32(to, uint32(len(field))), field...)
}
