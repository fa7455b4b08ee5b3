package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
	"unicode/utf16"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/timestamppb"
	"mvdan.cc/sh/v3/syntax"
)

// printer writes a command's output. Agents write much of that text, so every method escapes what
// could drive a terminal or hide words from a reviewer, also in a pipe, which may end in a pager.
type printer struct {
	stdout, stderr io.Writer
	// json is the value of --json.
	json bool
	// err is the first failed write to stdout.
	err error
}

func newPrinter(cmd *cobra.Command) *printer {
	asJSON, _ := cmd.Flags().GetBool("json")
	return &printer{stdout: cmd.OutOrStdout(), stderr: cmd.ErrOrStderr(), json: asJSON}
}

// result prints value under --json, and otherwise calls forPeople.
func (p *printer) result(value any, forPeople func()) error {
	if !p.json {
		forPeople()
		return p.err
	}
	return p.printJSON(value, "  ")
}

// response is result for the response of a call, unless the call failed.
func (p *printer) response(message proto.Message, err error, forPeople func()) error {
	if err != nil {
		return err
	}
	return p.result(message, forPeople)
}

// printJSON prints a message with the field names of the API, or any other value. With no indent it takes one line.
func (p *printer) printJSON(value any, indent string) error {
	if message, ok := value.(proto.Message); ok {
		value = jsonMessage{message}
	}
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	p.write(escape(buffer.String(), "\n", jsonEscape))
	return p.err
}

// jsonMessage lets encoding/json lay out a message, since protojson varies its spacing on purpose.
type jsonMessage struct{ proto.Message }

func (m jsonMessage) MarshalJSON() ([]byte, error) {
	return protojson.MarshalOptions{UseProtoNames: true, EmitDefaultValues: true}.Marshal(m.Message)
}

func jsonList[M proto.Message](messages []M) []jsonMessage {
	all := make([]jsonMessage, len(messages))
	for i, message := range messages {
		all[i] = jsonMessage{message}
	}
	return all
}

func (p *printer) write(text string) {
	if p.err == nil {
		_, p.err = io.WriteString(p.stdout, text)
	}
}

// linef prints exactly one line, whatever its arguments hold.
func (p *printer) linef(format string, args ...any) {
	p.write(escapeLine(fmt.Sprintf(format, args...)) + "\n")
}

// notef prints one line on standard error, where it stays out of pipes.
func (p *printer) notef(format string, args ...any) {
	fmt.Fprintln(p.stderr, escapeLine(fmt.Sprintf(format, args...)))
}

// text prints a document or a diff, keeping its lines and tabs.
func (p *printer) text(text string) {
	if text != "" {
		text = strings.TrimSuffix(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
		p.write(escape(text, "\n\t", goEscape) + "\n")
	}
}

// section prints text under a title, unless it is empty. It is indented, so that it cannot pass
// for the command's own words.
func (p *printer) section(title, text string) {
	if text = strings.Trim(text, "\r\n"); text != "" {
		p.linef("")
		p.linef("%s:", title)
		p.text("  " + strings.ReplaceAll(text, "\n", "\n  "))
	}
}

// table prints rows under a header, whose titles are separated by tabs. With no rows it says so on standard error.
func (p *printer) table(header string, rows [][]string) {
	if len(rows) == 0 {
		p.notef("None.")
		return
	}
	lines := []string{header}
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = cmp.Or(escapeLine(cell), "-")
		}
		lines = append(lines, strings.Join(cells, "\t"))
	}
	p.align(lines)
}

// fields prints pairs of a label and a value, leaving out those whose value is empty.
func (p *printer) fields(pairs ...string) {
	var lines []string
	for i := 0; i+1 < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			lines = append(lines, pairs[i]+":\t"+escapeLine(pairs[i+1]))
		}
	}
	p.align(lines)
}

func (p *printer) align(lines []string) {
	var aligned strings.Builder
	writer := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, line := range lines {
		fmt.Fprintln(writer, line)
	}
	writer.Flush()
	p.write(aligned.String())
}

// rows makes a table's rows from a list.
func rows[T any](items []T, row func(T) []string) [][]string {
	all := make([][]string, len(items))
	for i, item := range items {
		all[i] = row(item)
	}
	return all
}

// escapeLine makes text safe to print as part of one line.
func escapeLine(text string) string { return escape(text, "", goEscape) }

// escape spells out control characters and invisible ones, such as direction overrides, apart
// from those in keep. Joiners stay, since scripts and emoji need them.
func escape(text, keep string, spell func(rune) string) string {
	var escaped strings.Builder
	for _, r := range text {
		hidden := unicode.IsControl(r) || r > unicode.MaxASCII && unicode.In(r, unicode.Cf, unicode.Zl, unicode.Zp) && !unicode.Is(unicode.Join_Control, r)
		if hidden && !strings.ContainsRune(keep, r) {
			escaped.WriteString(spell(r))
		} else {
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}

func goEscape(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") }

func jsonEscape(r rune) string {
	var escaped string
	for _, unit := range utf16.AppendRune(nil, r) {
		escaped += fmt.Sprintf(`\u%04x`, unit)
	}
	return escaped
}

// formatTime formats a time, in UTC; an unset one is empty.
func formatTime(t *timestamppb.Timestamp) string {
	if t == nil {
		return ""
	}
	return t.AsTime().Format(time.RFC3339)
}

func list(items []string) string { return strings.Join(items, ", ") }

func number[N int | int32 | int64](n N) string { return strconv.FormatInt(int64(n), 10) }

func either(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}

// ifSet returns text if the condition holds.
func ifSet(condition bool, text string) string { return either(condition, text, "") }

// shellQuote returns a word for a line that a person will paste, or "" if the shell cannot spell it.
func shellQuote(word string) string {
	quoted, _ := syntax.Quote(word, syntax.LangBash)
	return quoted
}

// enumName returns an enum's value as people write it: "pending" for SKILL_STATE_PENDING.
func enumName(value protoreflect.Enum) string {
	values := value.Descriptor().Values()
	known := values.ByNumber(value.Number())
	if known == nil {
		return fmt.Sprintf("unknown(%d)", value.Number())
	}
	prefix := strings.TrimSuffix(string(values.ByNumber(0).Name()), "UNSPECIFIED")
	return strings.ToLower(strings.TrimPrefix(string(known.Name()), prefix))
}

// compactStruct formats a Struct as JSON on one line, with its keys in order.
func compactStruct(fields *structpb.Struct) string {
	if len(fields.GetFields()) == 0 {
		return ""
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(fields.AsMap()) // AsMap returns only what JSON can hold
	return strings.TrimSpace(text.String())
}
