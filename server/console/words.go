package console

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/timestamppb"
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
	case "allow", "approved", "accepted", "passed", "active", "better", "confirmed", "rolled back", "added", "session resumed", "fleet resumed":
		return "good"
	case "warn", "confirm", "ask", "pending", "open", "waivable", "unverified", "suspended", "flagged", "drift", "waived", "changed":
		return "caution"
	case "deny", "halt", "halted", "blocked", "blocking", "rejected", "revoked", "failed", "violation", "worse", "approval refused", "removed", "session halted", "fleet halted":
		return "bad"
	}
	return "plain"
}

// sentence capitalises a message and ends it with a full stop.
func sentence(message string) string {
	first, size := utf8.DecodeRuneInString(message)
	if size == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + strings.TrimSuffix(message[size:], ".") + "."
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

// fleetItems passes a template some ids together with the fleet that they belong to.
type fleetItems struct {
	Fleet string
	IDs   []string
}

func inFleet(fleet string, ids []string) fleetItems { return fleetItems{Fleet: fleet, IDs: ids} }
