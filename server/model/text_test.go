package model_test

import (
	"testing"

	"github.com/charter-governance/charter/server/model"
)

func TestClip(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ got, want string }{
		"bytes that fit":       {model.Clip("été", 5), "été"},
		"a cut in a character": {model.Clip("été", 4), "ét…"},
		"invalid bytes":        {model.Clip("a\xffb", 5), "a\uFFFDb"},
		"characters that fit":  {model.ClipChars("été", 3), "été"},
		"too many characters":  {model.ClipChars("étés", 3), "ét…"},
		"several lines":        {model.ClipLine(" a\n\tb c ", 4), "a b…"},
	} {
		if c.got != c.want {
			t.Errorf("%s: got %q, want %q", name, c.got, c.want)
		}
	}
}
