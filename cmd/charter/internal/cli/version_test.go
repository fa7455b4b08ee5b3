package cli

import (
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheVersionOfEachKindOfBuild(t *testing.T) {
	t.Parallel()
	const commit = "0123456789abcdef0123456789abcdef01234567"
	for _, c := range []struct{ release, module, commit, want string }{
		{"v1.2.0", "v0.0.0-20260101000000-0123456789ab", commit, "charter v1.2.0 (go, os, commit 0123456789ab)"},
		{"", "v1.2.0", "", "charter v1.2.0 (go, os)"},
		{"", "v1.2.1-0.20260101000000-0123456789ab+dirty", commit, "charter v1.2.1-0.20260101000000-0123456789ab+dirty (go, os)"},
		{"", "(devel)", commit, "charter (devel) (go, os, commit 0123456789ab)"},
		{"", "", "", "charter (devel) (go, os)"},
	} {
		version := versionOf(c.release, &debug.BuildInfo{Main: debug.Module{Version: c.module}, Settings: []debug.BuildSetting{{Key: "vcs.revision", Value: c.commit}}})
		version.Go, version.Platform = "go", "os"
		assert.Equal(t, c.want, version.String())
	}
}
