//go:build linux

package hosts_test

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
)

// step is one answer of the model: a tool call if tool is set, and otherwise a closing message.
type step struct {
	text string

	tool, namespace string
	// input is an object of arguments, or the text of a free-form tool.
	input any

	// tokens is the size of the context that the answer reports, by which a host decides to compact.
	tokens int
	// before runs when the host has asked for this step, and before it is answered.
	before func(asked request)
}

func say(text string) step { return step{text: text} }

func call(tool string, input any) step { return step{tool: tool, input: input} }

type object = map[string]any

// request is what a host sent to the model.
type request struct {
	path string
	body object
	// text is every string in the body, a line each, but for the host's own tools and instructions.
	text string
}

func (r request) has(text string) bool { return strings.Contains(r.text, text) }

func stringsIn(value any) (all []string) {
	switch value := value.(type) {
	case string:
		return []string{value}
	case []any:
		for _, item := range value {
			all = append(all, stringsIn(item)...)
		}
	case object:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			all = append(all, stringsIn(value[key])...)
		}
	}
	return all
}

// script is the steps of one agent, and the requests that they have answered.
type script struct {
	steps []step
	asked []request
}

// model plays a turn's scripts on loopback.
type model struct {
	url string

	mu             sync.Mutex
	turn           turn
	main, subagent script
}

func startModel(t *testing.T, h *host) *model {
	m := &model{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked := request{path: r.URL.Path}
		if json.NewDecoder(r.Body).Decode(&asked.body) != nil {
			http.NotFound(w, r)
			return
		}
		said := maps.Clone(asked.body)
		maps.DeleteFunc(said, func(key string, _ any) bool { return key == "tools" || key == "system" || key == "instructions" })
		asked.text = strings.Join(stringsIn(said), "\n")
		next, isAside := h.aside(asked)
		if !isAside {
			next = m.next(asked)
		}
		if next.before != nil {
			next.before(asked)
		}
		h.respond(w, asked, next)
	}))
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	m.url = server.URL
	return m
}

func (m *model) load(turn turn) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.turn, m.main, m.subagent = turn, script{steps: turn.steps}, script{steps: turn.subagent}
}

// next picks the step for a request. Once a script runs out, the agent gives up without a claim.
func (m *model) next(asked request) step {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := &m.main
	if m.turn.subagent != nil && !asked.has(m.turn.prompt) {
		s = &m.subagent
	}
	s.asked = append(s.asked, asked)
	if len(s.asked) > len(s.steps) {
		return say("What shall I do next?")
	}
	return s.steps[len(s.asked)-1]
}

func (m *model) conversation(output string) conversation {
	m.mu.Lock()
	defer m.mu.Unlock()
	return conversation{output: output, asked: slices.Clone(m.main.asked), subagentAsked: slices.Clone(m.subagent.asked)}
}

func newID(prefix string) string { return prefix + rand.Text() }

func (s step) contextSize() int { return cmp.Or(s.tokens, 10) }

func toJSON(value any) string {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(encoded)
}

// stream writes server-sent events. An event with a "type" is named by it.
func stream(w http.ResponseWriter, events ...object) {
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		if name, named := event["type"]; named {
			fmt.Fprintf(w, "event: %s\n", name)
		}
		fmt.Fprintf(w, "data: %s\n\n", toJSON(event))
	}
}
