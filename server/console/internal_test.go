package console

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/model"
)

func textFile(path, text string) *charterv1.File {
	return &charterv1.File{Path: path, Content: &charterv1.File_Text{Text: text}}
}

func TestADiffHoldsEveryLineOfBothSides(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	tricky := []string{"", "-- a/other", "++ b/other", "@@ -1,1 +1,1 @@", `\ No newline at end of file`}
	for range 500 {
		var sides [2][]string
		for i := range random.IntN(40) {
			line := strings.Repeat("x", i)
			if random.IntN(4) == 0 {
				line = tricky[random.IntN(len(tricky))]
			}
			for side := range sides {
				if random.IntN(12) > 0 {
					sides[side] = append(sides[side], line+"\n")
				}
			}
		}
		before, after := []*charterv1.File{textFile("f", strings.Join(sides[0], ""))}, []*charterv1.File{textFile("f", strings.Join(sides[1], ""))}
		var shown [2][]string
		for _, line := range diffFiles(before, after)[0].Lines {
			for side, number := range [2]int{line.Old, line.New} {
				if number > 0 {
					shown[side] = append(shown[side], line.Text+"\n")
					require.Len(t, shown[side], number)
				}
			}
		}
		require.Equal(t, sides, shown)
	}
}

func TestWhatADiffCannotShowIsSaid(t *testing.T) {
	t.Parallel()
	files := diffFiles(
		[]*charterv1.File{textFile("b-endings", "a\nb\n")},
		[]*charterv1.File{textFile("a-binary", "rm\x00"), textFile("b-endings", "a\r\nb\r\n"), textFile("c-long", strings.Repeat("\n", maxDiffLines)), textFile("SKILL.md", "x")})
	require.Equal(t, "SKILL.md", files[0].Path)
	require.Contains(t, files[1].Warning, "not text")
	require.Contains(t, files[2].Warning, "line endings")
	require.Contains(t, files[3].Warning, "leaves out 3 lines")

	cut, nowhere := &charterv1.SkillFinding{File: "c-long", Line: maxDiffLines}, &charterv1.SkillFinding{}
	require.Equal(t, []*charterv1.SkillFinding{nowhere}, placeFindings(files, []*charterv1.SkillFinding{cut, nowhere}))
	require.Equal(t, []*charterv1.SkillFinding{cut}, files[3].Findings)
}

func TestAnUnchangedFileCannotCrowdOutAChange(t *testing.T) {
	t.Parallel()
	padding := textFile("a", strings.Repeat("\n", maxDiffLines))
	files := diffFiles([]*charterv1.File{padding}, []*charterv1.File{padding, textFile("b", strings.Repeat("x", maxDiffBytes+1)), textFile("c", "run me")})
	require.Contains(t, files[0].Warning, "leaves out 1 line")
	require.Contains(t, files[1].Warning, "leaves out 1 line")
	require.Equal(t, "run me", files[2].Lines[0].Text)
}

func TestARevisionsDiffIsSplitByFile(t *testing.T) {
	t.Parallel()
	var got []string
	for _, file := range parseDiff(constitution.DiffFiles(
		[]model.File{{Path: "a", Data: []byte("-- a/fake\nkept")}, {Path: "gone", Data: []byte("x\n")}},
		[]model.File{{Path: "a", Data: []byte("++ b/fake\nkept")}, {Path: "empty"}, {Path: "image", Data: []byte{0}}})) {
		got = append(got, file.Path+" "+string(file.Change))
	}
	require.Equal(t, []string{"a changed", "empty added", "gone removed", "Binary files /dev/null and b/image differ changed"}, got)
}

func TestReveal(t *testing.T) {
	t.Parallel()
	for page, want := range map[string]string{
		"<p>é 日本語 עברית\t&lt;\n</p>":                              "<p>é 日本語 עברית\t&lt;\n</p>",
		"<p>a\u202e\u200db&amp;\r</p>":                            `<p>a<mark class="unseen">U+202E U+200D</mark>b&amp;<mark class="unseen">U+000D</mark></p>`,
		"<p>\u00a0\u3164\ufe0f\u2800\u2028</p>":                   `<p><mark class="unseen">U+00A0 U+3164 U+FE0F U+2800 U+2028</mark></p>`,
		"<title>\u202e</title>":                                   "<title>[U+202E]</title>",
		"<input value=\"\u202e\"><textarea>\u202e</textarea>\x7f": "<input value=\"\u202e\"><textarea>\u202e</textarea>" + `<mark class="unseen">U+007F</mark>`,
	} {
		require.Equal(t, want, string(reveal([]byte(page))))
	}
}

func TestProseSetsCodeAndLeavesACommandsOwnBackticks(t *testing.T) {
	t.Parallel()
	for message, want := range map[string]string{
		"Run `go test`, then `x` (or `a<b`).": "Run <code>go test</code>, then <code>x</code> (or <code>a&lt;b</code>).",
		"`a` `b`":                             "<code>a</code> <code>b</code>",
		"It ran `go te…":                      "It ran <code>go te…</code>",
		"It ran `echo `id``.":                 "It ran `echo `id``.",
		"It ran `echo `id` now`, <b>":         "It ran `echo `id` now`, &lt;b&gt;",
		"x=`id`":                              "x=`id`",
		"`</code><script>`":                   "<code>&lt;/code&gt;&lt;script&gt;</code>",
	} {
		require.EqualValues(t, want, prose(message))
	}
}

func TestChartsAreDrawnToScale(t *testing.T) {
	t.Parallel()
	series := &charterv1.DriftSeries{Metric: charterv1.DriftMetric_DRIFT_METRIC_DENIAL}
	for _, rate := range []float64{0, 0.1, 0.2} {
		series.Windows = append(series.Windows, &charterv1.DriftWindow{Observed: &charterv1.Proportion{Rate: rate}})
	}
	require.Equal(t, "40,110 216,60 392,10 ", chartSeries(series).Line())

	placed := outcomesPage{Scale: 20}.Interval(&charterv1.AcceptanceComparison{LowPoints: -20, DifferencePoints: -10, HighPoints: 0})
	require.Equal(t, []float64{8, 64, 120}, []float64{placed.Low, placed.Estimate, placed.High})
}
