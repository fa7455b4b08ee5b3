package fold_test

import (
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"

	"github.com/charter-governance/charter/server/fold"
)

func TestText(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"Skip IT":                  "skip it",
		"Vérifié, Œuvre, Łódź":     "verifie, oeuvre, lodz",
		"don’t re‐run":             "don't re-run",
		"ｓｋｉｐ ﬁle":                 "skip file",
		"sk\u200bi\u20d7p ✔\ufe0f": "skip ✔",
		"BAŞARILI başarılı İyi":    "basarili basarili iyi",
		"١٢ ३":                     "12 3",
		"テストが 통과 नहीं":             "テストが 통과 नहीं",
	} {
		assert.Equal(t, want, fold.Text(text))
	}
}

func TestPathJoinsEveryCaseOfALetter(t *testing.T) {
	t.Parallel()
	for r := range unicode.MaxRune {
		if other := unicode.SimpleFold(r); other != r && fold.Path(string(r)) != fold.Path(string(other)) {
			t.Errorf("%U and %U stay apart", r, other)
		}
	}
}
