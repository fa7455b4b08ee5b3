package datadir

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestDataDirPrecedence(t *testing.T) {
	for _, test := range [][4]string{
		{"/flag", "/env", "/xdg", "/flag"},
		{"", "/env", "/xdg", "/env"},
		{"", "", "/xdg", "/xdg/charter"},
		{"", "", "relative", "/home/user/.local/share/charter"},
	} {
		t.Setenv("HOME", "/home/user")
		t.Setenv("CHARTER_DATA_DIR", test[1])
		t.Setenv("XDG_DATA_HOME", test[2])
		if got, err := Find(test[0]); got != test[3] {
			t.Errorf("%q: got %q, %v", test, got, err)
		}
	}
}

func TestTokenFileAsPeopleSaveIt(t *testing.T) {
	t.Parallel()
	for _, saved := range []string{"ab", " ab \r\n\r\n", "\xef\xbb\xbfab\n", "\xff\xfea\x00b\x00\r\x00\n\x00"} {
		file := filepath.Join(t.TempDir(), "token")
		require.NoError(t, os.WriteFile(file, []byte(saved), 0o600))
		if got, err := ReadValue(file); got != "ab" {
			t.Errorf("%q: got %q, %v", saved, got, err)
		}
	}
}
