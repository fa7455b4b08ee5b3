package erasure

import (
	"strconv"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// Charter quotes a text from its start, and may cut it short. A report may paste any line of an output.
// Anything shorter than the least would be found by chance.
const (
	minFirstLineBytes = 4
	minLaterLineBytes = 12
	maxOpeningBytes   = 32
)

var citation = model.LazyRegexp(`(?i)\bevent (\d+)`)

// Sources are entries that are to be erased. Charter copies their text into others: an escalation
// holds its action, and a verdict quotes the task, commands and paths.
type Sources struct {
	seqs     map[int64]bool
	openings map[string]bool
}

// NewSources returns an empty set.
func NewSources() Sources { return Sources{seqs: map[int64]bool{}, openings: map[string]bool{}} }

// Add takes an entry, with the texts that Erase took out of it.
func (s Sources) Add(seq int64, texts []string) {
	s.seqs[seq] = true
	for _, text := range texts {
		least := minFirstLineBytes
		for line := range strings.Lines(strings.TrimSpace(text)) {
			if line = oneSpaced(line); len(line) >= least {
				s.openings[line[:min(len(line), maxOpeningBytes)]] = true
			}
			least = minLaterLineBytes
		}
	}
}

// Has reports whether an entry is one of the sources.
func (s Sources) Has(seq int64) bool { return s.seqs[seq] }

// CitedBy reports whether the texts name one of the entries, as the gate does whenever it quotes another session.
func (s Sources) CitedBy(texts []string) bool {
	for _, text := range texts {
		for _, match := range citation().FindAllStringSubmatch(text, -1) {
			if seq, err := strconv.ParseInt(match[1], 10, 64); err == nil && s.seqs[seq] {
				return true
			}
		}
	}
	return false
}

// QuotedBy reports whether the texts hold the opening of any line of the entries.
func (s Sources) QuotedBy(texts []string) bool {
	all := oneSpaced(strings.Join(texts, "\x00"))
	for opening := range s.openings {
		if strings.Contains(all, opening) {
			return true
		}
	}
	return false
}

func oneSpaced(text string) string { return strings.Join(strings.Fields(text), " ") }
