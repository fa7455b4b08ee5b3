package ledger

import (
	"bytes"
	cryptorand "crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"

	"github.com/charter-governance/charter/server/model"
)

const saltBytes = 12

// saltSources spare each entry a system call.
var saltSources = sync.Pool{New: func() any {
	var seed [32]byte
	_, _ = cryptorand.Read(seed[:]) // It never fails.
	return rand.NewChaCha8(seed)
}}

// salted adds a salt to the body of an entry that can be erased. It may write to the body's array.
func salted(entry *Entry, body []byte) []byte {
	if entry.SessionID == "" || !entry.Kind.Erasable() || len(body) <= len("{}") || body[len(body)-1] != '}' {
		return body
	}
	var salt [saltBytes]byte
	source := saltSources.Get().(*rand.ChaCha8)
	_, _ = source.Read(salt[:]) // It never fails.
	saltSources.Put(source)
	body = append(body[:len(body)-1], `,"`+model.SaltKey+`":"`...)
	return append(base64.RawURLEncoding.AppendEncode(body, salt[:]), `"}`...)
}

// An erased body opens with these two, each followed by its value.
const (
	byOpening     = `{"erased":{"by":`
	digestOpening = `,"digest":"`
)

// IsErased is SQL that holds for a row of the ledger whose text is erased.
const IsErased = `starts_with(body::text, '` + byOpening + `')`

// Mark is the first key of an erased entry's body.
type Mark struct {
	// By is the entry that records the erasure.
	By int64
	// Digest is that of the entry as it was written, which its hash still covers.
	Digest [sha256.Size]byte
}

// On returns a body, which is an object with at least one key, with the mark at its start.
func (m Mark) On(body []byte) []byte {
	return fmt.Appendf(nil, `%s%d%s%x"},%s`, byOpening, m.By, digestOpening, m.Digest, body[1:])
}

// MarkOf reads the mark of an erased body.
func MarkOf(body []byte) (m Mark, erased bool) {
	rest, erased := bytes.CutPrefix(body, []byte(byOpening))
	if !erased {
		return Mark{}, false
	}
	number, rest, _ := bytes.Cut(rest, []byte(digestOpening))
	by, err := strconv.ParseInt(string(number), 10, 64)
	if err != nil || by <= 0 || len(rest) < 2*sha256.Size {
		return Mark{}, false
	}
	if _, err := hex.Decode(m.Digest[:], rest[:2*sha256.Size]); err != nil {
		return Mark{}, false
	}
	m.By = by
	return m, true
}
