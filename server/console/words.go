package console

import (
	"encoding/json"
	"fmt"
	"html/template"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/charter-governance/charter/server/model"
)

type timestamp = *timestamppb.Timestamp

// word turns an enum of the API, or a name in the ledger, into lower-case words.
func word(value any) string {
	name := fmt.Sprint(value)
	if enum, ok := value.(protoreflect.Enum); ok {
		zero := string(enum.Descriptor().Values().ByNumber(0).Name())
		name = strings.TrimPrefix(name, strings.TrimSuffix(zero, "UNSPECIFIED"))
	}
	return strings.ReplaceAll(strings.ToLower(name), "_", " ")
}

// tone returns the class that colours a state. The colour only ever repeats the word.
func tone(value any) string {
	switch word(value) {
	case "allow", "approved", "accepted", "passed", "active", "better", "confirmed", "rolled back", "added", "resumed", "session resumed", "fleet resumed":
		return "good"
	case "warn", "confirm", "ask", "pending", "open", "waivable", "unverified", "suspended", "flagged", "drift", "waived", "changed":
		return "caution"
	case "deny", "halt", "halted", "blocked", "blocking", "rejected", "revoked", "failed", "violation", "worse", "approval refused", "removed", "kept halted", "session halted", "fleet halted":
		return "bad"
	}
	return "plain"
}

// answerWord says what a person's answer did to an escalation of this kind.
func answerWord(kind, state any) string {
	switch word(kind) + " " + word(state) {
	case "halt approved":
		return "resumed"
	case "halt rejected":
		return "kept halted"
	}
	return word(state)
}

// sentence ends a message with a full stop, and capitalises it unless it starts with a name such as tidy@1.0.0.
func sentence(message string) string {
	first, size := utf8.DecodeRuneInString(message)
	if size == 0 {
		return ""
	}
	if firstWord, _, _ := strings.Cut(message, " "); !strings.ContainsAny(firstWord, "@/_-0123456789") {
		first = unicode.ToUpper(first)
	}
	return string(first) + strings.TrimSuffix(message[size:], ".") + "."
}

// codeSpan is text between backticks, or after one in a message that was cut short.
var codeSpan = model.LazyRegexp("(^|[\\s(\"])`([^`\\s](?:[^`]*[^`\\s])?)`([\\s.,:;!?)\"'…]|$)|(^|\\s)`([^`\\s][^`]*…)$")

// prose sets as code what one of Charter's messages has between backticks. If any backtick is left
// over, they may belong to a quoted command, and so all of them stay.
func prose(message string) template.HTML {
	var out strings.Builder
	rest := message
	for {
		found := codeSpan().FindStringSubmatchIndex(rest)
		if found == nil {
			break
		}
		start, end, after := found[4], found[5], found[5]+1
		if start < 0 {
			start, end, after = found[10], found[11], found[11]
		}
		out.WriteString(template.HTMLEscapeString(rest[:start-1]) + "<code>" + template.HTMLEscapeString(rest[start:end]) + "</code>")
		rest = rest[after:]
	}
	out.WriteString(template.HTMLEscapeString(rest))
	if strings.Contains(out.String(), "`") {
		return template.HTML(template.HTMLEscapeString(message))
	}
	return template.HTML(out.String())
}

func percent(rate float64) string {
	return strings.TrimSuffix(fmt.Sprintf("%.1f", 100*rate), ".0") + "%"
}

func shortHash(digest string) string {
	hex := strings.TrimPrefix(digest, "sha256:")
	return hex[:min(len(hex), 12)]
}

func ago(age time.Duration) string {
	switch {
	case age < time.Minute:
		return "just now"
	case age < time.Hour:
		return fmt.Sprintf("%d min ago", age/time.Minute)
	case age < 48*time.Hour:
		return fmt.Sprintf("%d h ago", age/time.Hour)
	}
	return fmt.Sprintf("%d days ago", age/(24*time.Hour))
}

// arguments lays out a tool's arguments, which the API and the ledger hold in different types.
func arguments(value any) (string, error) {
	if fields, ok := value.(*structpb.Struct); ok {
		value = fields.AsMap()
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false) // The template escapes it.
	encoder.SetIndent("", "  ")
	err := encoder.Encode(value)
	return strings.TrimSpace(text.String()), err
}

// revisionItems passes a template the ids of rules or constraints, with the revision that they belong to.
type revisionItems struct {
	Fleet string
	// Revision is empty for the live one.
	Revision string
	IDs      []string
}

func atRevision(fleet string, revision int64, ids []string) revisionItems {
	if revision == 0 {
		return revisionItems{Fleet: fleet, IDs: ids}
	}
	return revisionItems{fleet, fmt.Sprint(revision), ids}
}
