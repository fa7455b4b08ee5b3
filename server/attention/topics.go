package attention

import (
	_ "embed"
	"slices"
	"strings"
	"sync"
)

//go:embed topics.txt
var topicsText string

// topic is the words that rules use for one subject, as stems.
type topic struct{ stems []string }

// cue is the stem of a word, or the stems of two words in a row.
type cue struct {
	language      language
	first, second string
}

// topicsByCue leads from what a task says to what a rule would say. A fleet's own rules are too few
// to learn that "hangs" is about deadlocks, or that an endpoint calls for security.
var topicsByCue = sync.OnceValue(func() map[cue][]*topic {
	topics := map[cue][]*topic{}
	for line := range strings.Lines(topicsText) {
		cues, subject, found := strings.Cut(line, ":")
		if !found || line[0] == '#' {
			continue
		}
		t := &topic{}
		for word := range strings.FieldsSeq(subject) {
			t.stems = append(t.stems, inEnglish.stem(word))
		}
		for words := range strings.FieldsSeq(cues) {
			first, second, _ := strings.Cut(words, "-")
			for _, l := range [...]language{inEnglish, inFrench} {
				if c := (cue{l, l.stem(first), l.stem(second)}); !slices.Contains(topics[c], t) {
					topics[c] = append(topics[c], t)
				}
			}
		}
	}
	return topics
})

// taskTopic is a topic and the word of the task that raised it.
type taskTopic struct {
	*topic
	word string
}

func (t *taskText) findTopics() {
	raise := func(c cue, word string) {
		for _, found := range topicsByCue()[c] {
			if !slices.ContainsFunc(t.topics, func(known taskTopic) bool { return known.topic == found }) {
				t.topics = append(t.topics, taskTopic{found, word})
			}
		}
	}
	for _, word := range t.words {
		if !word.common {
			raise(cue{t.language, word.stem, ""}, word.written)
		}
	}
	for i := 1; i < len(t.sequence); i++ {
		first, second := t.words[t.sequence[i-1]], t.words[t.sequence[i]]
		if c := (cue{t.language, first.stem, second.stem}); len(topicsByCue()[c]) > 0 {
			raise(c, first.written+" "+second.written)
		}
	}
}
