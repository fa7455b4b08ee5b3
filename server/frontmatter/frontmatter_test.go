package frontmatter_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/charter-governance/charter/server/frontmatter"
)

func read(t *testing.T, text string) frontmatter.Document {
	t.Helper()
	doc, err := frontmatter.Read([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return doc
}

func TestList(t *testing.T) {
	t.Parallel()
	for written, want := range map[string][]string{
		``:                                   nil,
		`[]`:                                 nil,
		`""`:                                 nil,
		`**/*.go`:                            {"**/*.go"},
		`*.go,*.md`:                          {"*.go", "*.md"},
		`**/*.{ts,tsx}, docs/**,`:            {"**/*.{ts,tsx}", "docs/**"},
		`"a/**, b/**"`:                       {"a/**", "b/**"},
		`"a/**", 'b/**'`:                     {"a/**", "b/**"},
		`“a/**”`:                             {"a/**"},
		`["*.{c,h}", "a, b"]`:                {"*.{c,h}", "a", "b"},
		`[**/*.go, *.{c,h}]`:                 {"**/*.go", "*.{c,h}"},
		"[\n  **/*.go,\n  *.md\n]":           {"**/*.go", "*.md"},
		`[src/{a,b}/**, lib/**]`:             {"src/{a,b}/**", "lib/**"},
		`[{src,lib}]`:                        {"{src,lib}"},
		`{src,lib}/**`:                       {"{src,lib}/**"},
		`{Makefile,go.mod}`:                  {"{Makefile,go.mod}"},
		`[Mm]akefile, app/[id]/**`:           {"[Mm]akefile", "app/[id]/**"},
		`!vendor/**`:                         {"!vendor/**"},
		`**/*.go # the server`:               {"**/*.go"},
		"\n  - **/*.go # why\n  - \"*.md\"":  {"**/*.go", "*.md"},
		"\n- **/*.go\n\n# note\n- !x/**":     {"**/*.go", "!x/**"},
		"\n\t- a/**\n\t- b/**":               {"a/**", "b/**"},
		"\n  **/*.go,\n  *.md":               {"**/*.go", "*.md"},
		"|\n  a/**\n  b/**":                  {"a/**", "b/**"},
		`Read, Bash(git add:*, git diff:*)`:  {"Read", "Bash(git add:*, git diff:*)"},
		"\n  - {src,lib}\n  - app/(shop)/**": {"{src,lib}", "app/(shop)/**"},
	} {
		doc := read(t, "---\nglobs: "+written+"\nalwaysApply: true\n---\n")
		if diff := cmp.Diff(want, doc.List("globs")); diff != "" || !doc.Bool("alwaysApply") {
			t.Errorf("globs: %q, alwaysApply %v (-want +got):\n%s", written, doc.Bool("alwaysApply"), diff)
		}
	}
}

func TestText(t *testing.T) {
	t.Parallel()
	for written, want := range map[string]string{
		``:                           "",
		`1.10`:                       "1.10",
		`Use for: audits, reviews`:   "Use for: audits, reviews",
		`"Quoted: \"twice\""`:        `Quoted: "twice"`,
		`'It's bare'`:                "It's bare",
		`[WIP] Shell style`:          "[WIP] Shell style",
		`[draft]`:                    "[draft]",
		"`go vet` first":             "`go vet` first",
		">-\n  One\n  two":           "One two",
		"\n  Use for: audits":        "Use for: audits",
		"Use for: audits\n  and QA":  "Use for: audits\nand QA",
		"See\nhttps://example.com/a": "See\nhttps://example.com/a",
	} {
		// The glob makes the head as a whole invalid; a value must read the same either way.
		for _, other := range []string{"name: x", "globs: *.go"} {
			if got := read(t, "---\ndescription: "+written+"\n"+other+"\n---\n").Text("description"); got != want {
				t.Errorf("description: %q beside %q = %q, want %q", written, other, got, want)
			}
		}
	}
}

func TestBrokenValueKeepsItsNeighbours(t *testing.T) {
	t.Parallel()
	doc := read(t, "---\nmetadata:\n  note: a: b\n  version: 1.10\nalwaysApply:true\n---\nBody\n")
	want := map[string]any{"metadata": map[string]any{"note": "a: b", "version": "1.10"}, "alwaysApply": true}
	if diff := cmp.Diff(want, doc.Fields); diff != "" {
		t.Error(diff)
	}
	if doc.Lines["alwaysApply"] != 5 || doc.BodyLine != 7 {
		t.Errorf("lines = %v, body on %d", doc.Lines, doc.BodyLine)
	}
}

func TestSavedForms(t *testing.T) {
	t.Parallel()
	const clean = "---\nname: café\n---\nBody\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for _, text := range []string{
		clean, utf16, "\ufeff" + clean, "\n\n" + clean, strings.ReplaceAll(clean, "\n", "\r\n"),
		strings.ReplaceAll(clean, "\n", "\r"), strings.ReplaceAll(clean, "---", "--- \t"),
	} {
		if doc := read(t, text); doc.Text("name") != "café" || doc.Body != "Body\n" {
			t.Errorf("%q: %+v", text, doc)
		}
	}
}

func TestNoFrontmatter(t *testing.T) {
	t.Parallel()
	for text, unclosed := range map[string]bool{
		"": false, "# Title\n---\na: b\n---\n": false, "---\nJust prose.\n---\nMore.\n": false, "---\nname: x\nBody\n": true,
	} {
		if doc := read(t, text); doc.Body != text || len(doc.Fields) != 0 || doc.Unclosed != unclosed {
			t.Errorf("%q: %+v", text, doc)
		}
	}
}

func TestNotText(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"a\ncaf\xe9\n", "a\nb\x00\n", "\ufeffa\n\xff"} {
		_, err := frontmatter.Decode([]byte(text))
		if fault, ok := errors.AsType[*frontmatter.NotTextError](err); !ok || fault.Line != 2 {
			t.Errorf("%q: %v, want a fault on line 2", text, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add("---\nglobs: **/*.go, {a,b}\nmetadata:\n  a: b: c\n---\nBody")
	f.Add("---\na: &a [*a, *a]\n---\n")
	f.Fuzz(func(t *testing.T, text string) {
		doc, err := frontmatter.Read([]byte(text))
		if err != nil {
			return
		}
		if decoded, _ := frontmatter.Decode([]byte(text)); !strings.HasSuffix(decoded, doc.Body) {
			t.Errorf("the body %q is not the end of the file", doc.Body)
		}
		for key := range doc.Fields {
			doc.Text(key)
			doc.List(key)
		}
	})
}
