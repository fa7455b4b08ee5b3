// Package erasure says what is left of a ledger entry once its text is erased, and which other entries quote that text.
package erasure

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/charter-governance/charter/server/model"
)

// Entry is the part of a ledger entry that can hold text.
type Entry struct {
	Kind       model.EntryKind
	Body       map[string]any
	Attachment string
}

// Decode reads an entry. It keeps every key of the body, known or not.
func Decode(kind model.EntryKind, body []byte, attachment string) (*Entry, error) {
	e := &Entry{Kind: kind, Attachment: attachment}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.UseNumber()
	if err := decoder.Decode(&e.Body); err != nil {
		return nil, fmt.Errorf("its body is no JSON object: %w", err)
	}
	return e, nil
}

// Erase leaves in the entry only what is not private, and returns the texts that it took out. With none, the entry
// needs no erasure. Unless the session is over for good, it keeps the names by which calls find it and its decisions.
func (e *Entry) Erase(sessionOver bool) ([]string, error) {
	var taken texts
	var err error
	body := e.Body
	switch e.Kind {
	case model.EntrySessionStarted:
		taken.replace(body, "task")
		taken.replaceMap(body, "labels")
		if sessionOver {
			taken.replace(body, "workspace_root")
			taken.drop(body, "external_id")
		}
	case model.EntryDelivery:
		taken.replace(body, "task")
	case model.EntryDecision:
		taken.action(body)
		// An id that a hook made from the call's contents would confirm a guess at them.
		if id, _ := body["call_id"].(string); sessionOver || model.IsFromContents(id) {
			delete(body, "call_id")
		}
		body["facts"], err = convert(body["facts"], taken.actionFacts)
	case model.EntryResult:
		taken.drop(body, "output_digest")
		body["facts"], err = convert(body["facts"], taken.resultFacts)
		taken.attachment(e, model.Erased)
	case model.EntryVerdict, model.EntryTurnLeftOpen:
		taken.replace(body, "reason")
		taken.replaceInEach(body["findings"], "message", "mend")
		taken.replaceInEach(body["criteria"], "text")
		taken.attachment(e, `{"markdown":"`+model.Erased+`"}`)
	case model.EntryEscalationRaised:
		taken.replace(body, "summary")
		taken.action(body)
	default:
		// These words are Charter's, and tell a refusal that may be asked again from one that stands.
		if e.Kind.Erasable() && body["reason"] != model.DeclinedInHost {
			taken.replace(body, "reason")
		}
	}
	delete(body, model.SaltKey)
	return taken, err
}

// texts collects what is taken out of an entry.
type texts []string

// add takes every text within a JSON value.
func (t *texts) add(value any) {
	switch value := value.(type) {
	case string:
		if value != "" && value != model.Erased {
			*t = append(*t, value)
		}
	case []any:
		for _, item := range value {
			t.add(item)
		}
	case map[string]any:
		for _, member := range value {
			t.add(member)
		}
	}
}

func (t *texts) drop(object map[string]any, key string) {
	t.add(object[key])
	delete(object, key)
}

func (t *texts) replace(object map[string]any, keys ...string) {
	for _, key := range keys {
		if text, _ := object[key].(string); text != "" {
			object[key] = t.text(text)
		}
	}
}

func (t *texts) replaceInEach(list any, keys ...string) {
	items, _ := list.([]any)
	for _, item := range items {
		object, _ := item.(map[string]any)
		t.replace(object, keys...)
	}
}

// replaceMap takes the keys too, which are the caller's words as much as the values.
func (t *texts) replaceMap(object map[string]any, key string) {
	members, _ := object[key].(map[string]any)
	for name, value := range members {
		t.add(name)
		t.add(value)
		object[key] = map[string]any{model.Erased: model.Erased}
	}
}

func (t *texts) text(text string) string {
	if text == "" {
		return ""
	}
	t.add(text)
	return model.Erased
}

func (t *texts) list(items []string) []string {
	for _, item := range items {
		t.add(item)
	}
	if len(items) == 0 {
		return nil
	}
	return []string{model.Erased}
}

func (t *texts) attachment(e *Entry, left string) {
	if e.Attachment == "" {
		return
	}
	var report map[string]any
	if e.Kind != model.EntryResult && json.Unmarshal([]byte(e.Attachment), &report) == nil {
		t.add(report)
	} else {
		t.add(e.Attachment)
	}
	e.Attachment = left
}

// action leaves the tool's name, and a sign of each thing that it was given.
func (t *texts) action(body map[string]any) {
	action, _ := body["action"].(map[string]any)
	for key := range action {
		switch key {
		case "tool":
		case "command", "path":
			t.replace(action, key)
		case "arguments":
			t.replaceMap(action, key)
		default:
			t.drop(action, key)
		}
	}
}

// convert reads a JSON value as a T, and returns what reduce makes of it.
func convert[T any](value any, reduce func(T) T) (T, error) {
	var typed T
	encoded, err := json.Marshal(value)
	if err == nil {
		err = json.Unmarshal(encoded, &typed)
	}
	return reduce(typed), err
}
