package erasure_test

import (
	"encoding/json"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/server/erasure"
	"github.com/charter-governance/charter/server/model"
)

// fill gives each text within a value its own path, such as <facts.runs.command>, and each hash one number.
func fill(v reflect.Value, path string) {
	switch v.Kind() {
	case reflect.String:
		v.SetString("<" + strings.TrimPrefix(path, ".") + ">")
	case reflect.Uint16, reflect.Uint32:
		v.SetUint(54321)
	case reflect.Interface:
		v.Set(reflect.ValueOf("<" + path + ">"))
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), path)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0), path)
	case reflect.Map:
		member := reflect.New(v.Type().Elem()).Elem()
		fill(member, path)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(reflect.ValueOf("<"+path+" key>"), member)
	case reflect.Struct:
		for i := range v.NumField() {
			if field := v.Type().Field(i); field.IsExported() {
				key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
				fill(v.Field(i), strings.TrimSuffix(path+"."+key, "."))
			}
		}
	}
}

// A new key that holds text fails here until it is either erased or listed as no private text.
func TestOnlyListedTextOutlivesAnErasure(t *testing.T) {
	t.Parallel()
	const ofVerdict = "criteria.criterion criteria.source escalation_id findings.criterion findings.failure_mode outcome profile request_id style test_scope"
	counted := func(key string) string {
		return strings.ReplaceAll(" $.amount $.counter $.mark $.rule_id $.total", "$", key)
	}
	kinds := map[model.EntryKind]struct {
		body             any
		stays, untilOver string
	}{
		model.EntryDecision:           {&model.Decision{}, "action.tool effect escalation_id exceptions.id exceptions.rule_id facts.runs.check facts.runs.scope.runner guarded rules shadowed.effect shadowed.rule_id" + counted("counts") + counted("counts_if_run"), "call_id"},
		model.EntryResult:             {&model.RecordedResult{}, "facts.runs.check facts.runs.formats facts.runs.status workspace_digest" + counted("counts"), ""},
		model.EntryDelivery:           {&model.Delivery{}, "cause rules skills summarized", ""},
		model.EntryVerdict:            {&model.RecordedVerdict{}, ofVerdict, ""},
		model.EntryTurnLeftOpen:       {&model.RecordedVerdict{}, ofVerdict, ""},
		model.EntrySessionStarted:     {&model.SessionStarted{}, "agent owner parent_id task_type workspace_id", "external_id workspace_root"},
		model.EntrySessionHalted:      {&model.Reasoned{}, "", ""},
		model.EntrySessionResumed:     {&model.Reasoned{}, "", ""},
		model.EntryEscalationRaised:   {&model.EscalationRaised{}, "action.tool action_digest agent approvers.groups id kind rules shown_digest unshown", ""},
		model.EntryEscalationVoted:    {&model.EscalationVoted{}, "groups id issued_by role", ""},
		model.EntryEscalationResolved: {&model.EscalationResolved{}, "id kind role state", ""},
	}
	paths := regexp.MustCompile(`\\u003c(.*?)\\u003e`)
	for _, kind := range model.ErasableKinds {
		c, listed := kinds[kind]
		require.True(t, listed, kind)
		fill(reflect.ValueOf(c.body).Elem(), "")
		body, err := json.Marshal(c.body)
		require.NoError(t, err)
		for over, want := range map[bool]string{true: c.stays, false: c.stays + " " + c.untilOver} {
			entry, err := erasure.Decode(kind, body, "")
			require.NoError(t, err)
			entry.Body[model.SaltKey] = "<salt>"
			texts, err := entry.Erase(over)
			require.NoError(t, err)
			assert.NotEmpty(t, texts, kind)
			left, err := json.Marshal(entry.Body)
			require.NoError(t, err)
			var stays []string
			for _, match := range paths.FindAllSubmatch(left, -1) {
				stays = append(stays, string(match[1]))
			}
			slices.Sort(stays)
			assert.ElementsMatch(t, strings.Fields(want), slices.Compact(stays), kind)
			assert.NotContains(t, string(left), "54321", kind)
			assert.NoError(t, json.Unmarshal(left, reflect.New(reflect.TypeOf(c.body).Elem()).Interface()), "what is left of a %s keeps its shape", kind)
		}
	}
}

func TestAnEntryWithNoTextNeedsNoErasure(t *testing.T) {
	t.Parallel()
	for kind, body := range map[model.EntryKind]string{
		model.EntryResult: `{"decision_seq":4,"exit_code":0,"salt":"x"}`, model.EntryDelivery: `{"revision":1,"rules":["a"]}`,
		model.EntrySessionResumed: `{}`, model.EntryPublished: `{"reason":"why"}`,
		model.EntrySessionStarted: `{"agent":"child","labels":{"[erased]":"[erased]"}}`,
	} {
		entry, err := erasure.Decode(kind, []byte(body), "")
		require.NoError(t, err)
		texts, err := entry.Erase(true)
		require.NoError(t, err)
		assert.Empty(t, texts, kind)
	}
}

func TestQuotesAreFoundThoughCutOrRespaced(t *testing.T) {
	t.Parallel()
	sources := erasure.NewSources()
	sources.Add(12, []string{"Refund   the order of customer 4711, and then close the ticket", "ls", "PASS\nok\ncharged order 99 to account 5"})
	for text, want := range map[string]bool{
		"Refund the order of customer 4711, an…": true, "It printed: charged order 99 to account 5": true,
		"tools": false, "it is ok": false, "Refund the order": false,
	} {
		assert.Equal(t, want, sources.QuotedBy([]string{text}), text)
	}
	assert.True(t, sources.CitedBy([]string{"", "Event 12 wrote `a.go`"}))
	assert.False(t, sources.CitedBy([]string{"`go test` (event 120) failed"}))
}
