package attention

import (
	"strings"
	"sync"
)

// stacks is a set of languages and platforms. A rule for one is seldom wanted in a task on another,
// however many words they share: both an iOS app and a FastAPI service have a login.
type stacks uint16

// games goes with any language, so a task on a game rules out no other stack.
const games stacks = 1

var stackByWord = sync.OnceValue(func() map[string]stacks {
	byWord := map[string]stacks{}
	for i, words := range strings.Split(strings.TrimSpace(lists.Text("stacks")), "\n") {
		for word := range strings.FieldsSeq(words) {
			byWord[word] = games << i
		}
	}
	return byWord
})

func stacksIn(text string) (found stacks) {
	eachWord(text, func(word string) { found |= stackByWord()[appendForms(nil, word)[0]] })
	return found
}

// foreignTo reports whether a document is for other stacks than a task's.
func (s stacks) foreignTo(task stacks) bool {
	if task&^games == 0 {
		return false
	}
	return s&games > task&games || s != 0 && s&task == 0
}

// goSpeller capitalizes the language and lowers the verb, where the next word shows which is meant.
var goSpeller = sync.OnceValue(func() *strings.Replacer {
	var pairs []string
	for _, next := range []string{"ahead", "and ", "back ", "for ", "into ", "on", "over ", "through ", "to ", "with "} {
		pairs = append(pairs, "Go "+next, "go "+next)
	}
	for _, next := range []string{"code", "module", "package", "service", "test", "vet"} {
		pairs = append(pairs, " go "+next, " Go "+next)
	}
	return strings.NewReplacer(pairs...)
})
