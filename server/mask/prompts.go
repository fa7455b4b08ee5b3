package mask

import (
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// Prompt is Clip for what a person typed, and also masks tokens that have no name or prefix. People paste those,
// and an id that looks the same is no loss here, since the actions that use it keep it.
func (m *Masker) Prompt(text string, limit int) string {
	p := passage{text: model.Clip(text, limit+margin)}
	p.search()
	m.searchOwn(&p)
	inWord := func(c byte) bool { return isTokenByte(c) || oneOf(c, "+/") }
	for start := 0; start < len(p.text); start++ {
		end := skip(p.text, start, inWord)
		// With a dot beside it, it is part of a file's or a host's name, or the path of a URL.
		isPart := at(p.text, start-1) == '.' || at(p.text, end) == '.' && isAlnum(at(p.text, end+1))
		if !isPart && isGenerated(p.text[start:end]) {
			p.mark(start, end, hidden)
		}
		start = end
	}
	return model.Clip(p.masked(m), limit)
}

// isGenerated tells random letters of both cases and digits from hashes and UUIDs, which have one case,
// and from names and paths, which are mostly runs of small letters.
func isGenerated(word string) bool {
	if len(word) < 20 || word == strings.ToLower(word) || word == strings.ToUpper(word) || !strings.ContainsAny(word, "0123456789") || !looksRandom(word) {
		return false
	}
	inRuns := 0
	for start := 0; start < len(word); start++ {
		end := skip(word, start, isLower)
		if end-start >= 3 {
			inRuns += end - start
		}
		start = end
	}
	return inRuns*5 < len(word)*2
}
