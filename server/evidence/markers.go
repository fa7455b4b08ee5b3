package evidence

import (
	"regexp"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

const maxMarkers = 128

var (
	debtWords = [...]string{"TODO", "FIXME", "HACK", "XXX"}
	// A marker is a whole word in a comment, or one that labels what follows. TodoList,
	// context.TODO(), Status.TODO and XXX-XXX are none.
	debtInComment = model.LazyRegexp(`(?:(?:^|\s|[;{})])(?://|#|/\*|--\s|<!--|""")|^\s*(?:\*|;|%|- ))(?:.*?[^\w."'` + "`" + `/$-])?(TODO|FIXME|HACK|XXX)(?:$|[^\w"'` + "`" + `./-]|[.-](?:$|\s))`)
	debtLabel     = model.LazyRegexp(`(?:^|[^\w.])(TODO|FIXME|HACK|XXX)(?:\([^)]+\))?:\s*[\pL]|^\s*(TODO|FIXME|XXX)(?:$|\s+\pL)|\(["'](TODO|FIXME)["']\)\s*;?$`)
	debtLowerCase = model.LazyRegexp(`(?i)(?://|#|/\*|<!--)\s*(todo|fixme|hack)(?::|\(\w+\))|\b(todo)!\(|(?://|#|\*)\s*@(todo|fixme)\b`)
	// In prose, a marker opens its line or labels what follows; elsewhere it is the subject of a sentence.
	debtInProse   = model.LazyRegexp(`(?:^\s*(?:[-*>]|\.\.)(?: \[ \])?|<!--)\s*(TODO|FIXME|HACK|XXX)\b`)
	testFile      = model.LazyRegexp(`(?:^|/)(?:tests?/|__tests__/|test_)|[._](?:test|spec)\.\w+$|Tests?\.\w+$`)
	stringLiteral = model.LazyRegexp(`"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'`)
	debtLookalike = model.LazyRegexp(`(?i)\btodo[ -](?:lists?|items?|apps?|entr(?:y|ies))\b|^\s*case\b[^/#]*$`)
	skipLine      = model.LazyRegexp(`^\s*(?:func .*\{\s*)?(t\.Skip(?:f|Now)?\b|@pytest\.mark\.(?:skip|xfail)\b|@(?:unittest\.)?skip\b|(?:it|test|describe)\.(?:skip|only)\b|x(?:it|describe|test)\(|#\[ignore\b|@Disabled\b|@Ignore\b)`)
)

// findMarkers lists the markers in text. Each is known by its words from the marker on, so that
// it is the same marker wherever it is moved or however it is indented. It searches until it has used up left.
func findMarkers(file, text string, left *int) []model.Marker {
	if *left < 0 || !mayHoldMarker(text) {
		return nil
	}
	var markers []model.Marker
	previous := ""
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, "\r\n")
		if len(line) <= maxSummaryBytes && mayHoldMarker(line) {
			if *left -= markerLineBytes + len(line); *left < 0 {
				break
			}
			if marker, ok := markerIn(file, line, previous); ok {
				markers = append(markers, marker)
			}
		}
		previous = strings.TrimSpace(line)
	}
	return markers
}

var mayHoldMarker = model.ExactPrefilter(append(debtWords[:],
	"@todo", "odo:", "odo(", "odo!", "ixme", "ack:", "Skip", "skip", "xfail", ".only", "xit(", "xdescribe", "xtest", "[ignore", "@Disabled", "@Ignore",
)...).FoundIn

func markerIn(file, line, previous string) (model.Marker, bool) {
	// A skip under a condition adapts to the machine; it does not turn the test off.
	if m := skipLine().FindStringSubmatch(line); m != nil && !model.HasAnyPrefix(previous, "if ", "case ", "} else") {
		return model.Marker{Word: strings.TrimSuffix(m[1], "("), Hash: hash(strings.TrimSpace(line)), Skip: true}, true
	}
	patterns, searched := []*regexp.Regexp{debtInComment(), debtLabel(), debtLowerCase()}, line
	switch {
	case isDocs(file):
		patterns[0] = debtInProse()
	case testFile().MatchString(file) && !model.HasAnyPrefix(strings.TrimSpace(line), "//", "#", "/*", "*"):
		// In a test, a string is a title or a sample.
		searched = stringLiteral().ReplaceAllStringFunc(line, func(literal string) string { return strings.Repeat("_", len(literal)) })
	}
	for _, pattern := range patterns {
		at := pattern.FindStringSubmatchIndex(searched)
		for i := 2; i < len(at); i += 2 {
			if at[i] >= 0 && !debtLookalike().MatchString(line) {
				words := strings.Join(strings.Fields(strings.TrimRight(line[at[i]:], " \t*/->")), " ")
				return model.Marker{Word: strings.ToUpper(line[at[i]:at[i+1]]), Hash: hash(words)}, true
			}
		}
	}
	return model.Marker{}, false
}

// appendMarkers adds the markers that one write takes away, then those that it leaves.
func appendMarkers(markers []model.Marker, file string, write *model.Target, kind model.WriteKind, effects *model.Effects, left *markerBudget) []model.Marker {
	removed, added := findMarkers(file, write.OldText, &left.removed), findMarkers(file, write.Text, &left.added)
	if write.Text == "" && kind == "" && write.Invocation >= 0 {
		removed, added = scriptedMarkers(file, &effects.Invocations[write.Invocation], &left.added)
	}
	for _, marker := range removed {
		// A marker that an edit carries over is no change; a replaced file is counted afresh.
		if i := slices.Index(added, marker); i >= 0 && kind != model.WriteReplaces {
			added = slices.Delete(added, i, i+1)
			continue
		}
		marker.Path, marker.Removed = file, true
		markers = append(markers, marker)
	}
	for _, marker := range added {
		marker.Path = file
		markers = append(markers, marker)
	}
	if len(markers) > 2*maxMarkers {
		// What is added matters most, and comes last.
		markers = markers[len(markers)-2*maxMarkers:]
	}
	return markers
}

var (
	sedSubstitution = model.LazyRegexp(`(?s)(?:^|[\d/$;\s])s(?:/((?:\\.|[^/\\])*)/(.*)/|\|((?:\\.|[^|\\])*)\|(.*)\|)[a-zA-Z\d]*$`)
	sedInsertion    = model.LazyRegexp(`(?s)^(?:[\d,$]+|/(?:\\.|[^/\\])*/)\s*[aic]\\?\s*(.*)$`)
)

// scriptedMarkers reads the markers out of a sed or perl script: those that it matches go, and those that it writes stay.
func scriptedMarkers(file string, inv *model.Invocation, left *int) (removed, added []model.Marker) {
	if inv.Program != "sed" && inv.Program != "perl" {
		return nil, nil
	}
	for _, script := range inv.Args {
		if *left -= 1 + len(script)/markerLineBytes; *left < 0 {
			break
		}
		if !mayHoldMarker(script) {
			continue
		}
		if *left -= markerLineBytes + len(script); *left < 0 {
			break
		}
		matched, written := "", ""
		if m := sedInsertion().FindStringSubmatch(script); m != nil {
			written = m[1]
		} else if m := sedSubstitution().FindStringSubmatch(script); m != nil {
			matched, written = m[1]+m[3], m[2]+m[4]
		} else if strings.HasSuffix(script, "d") {
			matched = script
		}
		for _, word := range [...]string{"TODO", "FIXME", "HACK", "XXX", "t.Skip", "@pytest.mark.skip"} {
			if strings.Contains(matched, word) && strings.Contains(written, word) {
				written = ""
			} else if strings.Contains(matched, word) {
				removed = append(removed, model.Marker{Word: word})
			}
		}
		added = append(added, findMarkers(file, strings.NewReplacer(`\n`, "\n", `\t`, "\t", `\`, "").Replace(written), left)...)
	}
	return removed, added
}

// seenMarkers hashes the markers in shown file contents, so that a rewrite which keeps them adds none.
func seenMarkers(output string) []uint32 {
	var hashes []uint32
	for _, marker := range findMarkers("", output, new(maxMarkerBytes)) {
		if len(hashes) < maxMarkers {
			hashes = append(hashes, marker.Hash)
		}
	}
	return hashes
}
