package console

import (
	"bytes"
	"fmt"

	"golang.org/x/net/html"

	"github.com/charter-governance/charter/server/model"
)

// reveal spells out every character in a page's text that a reader could not see. It works on the
// finished page so that no template can forget it. Attributes and text areas are left alone,
// since forms must send back what they were given.
func reveal(page []byte) []byte {
	if !bytes.ContainsFunc(page, model.Invisible) {
		return page
	}
	var out bytes.Buffer
	tokens := html.NewTokenizer(bytes.NewReader(page))
	for within := ""; ; {
		switch kind := tokens.Next(); {
		case kind == html.ErrorToken:
			return out.Bytes()
		case kind == html.TextToken && within == "title":
			writeRevealed(&out, tokens.Raw(), "[", "]")
		case kind == html.TextToken && within != "textarea":
			writeRevealed(&out, tokens.Raw(), `<mark class="unseen">`, "</mark>")
		default:
			out.Write(tokens.Raw())
			if within = ""; kind == html.StartTagToken {
				name, _ := tokens.TagName()
				within = string(name)
			}
		}
	}
}

// writeRevealed writes text with each run of invisible characters as code points between two marks.
func writeRevealed(out *bytes.Buffer, text []byte, opening, closing string) {
	inRun := false
	for _, r := range string(text) {
		hidden := model.Invisible(r)
		switch {
		case hidden && inRun:
			fmt.Fprintf(out, " %U", r)
		case hidden:
			fmt.Fprintf(out, "%s%U", opening, r)
		case inRun:
			out.WriteString(closing + string(r))
		default:
			out.WriteRune(r)
		}
		inRun = hidden
	}
	if inRun {
		out.WriteString(closing)
	}
}
