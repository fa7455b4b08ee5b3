package cli

import (
	"cmp"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
)

// releaseVersion is set by the linker, in .goreleaser.yaml.
var releaseVersion string

type versionInfo struct {
	Version  string `json:"version"`
	Commit   string `json:"commit"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

func buildVersion() versionInfo {
	build, _ := debug.ReadBuildInfo()
	return versionOf(releaseVersion, cmp.Or(build, &debug.BuildInfo{}))
}

// versionOf prefers a release's version, then the module's, which Go also works out in a clone.
// Go records neither for `go run`, or for source without its history.
func versionOf(release string, build *debug.BuildInfo) versionInfo {
	version := versionInfo{Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
	for _, setting := range build.Settings {
		if setting.Key == "vcs.revision" {
			version.Commit = setting.Value
		}
	}
	version.Version = cmp.Or(release, build.Main.Version, "(devel)")
	return version
}

func (v versionInfo) String() string {
	details := []string{v.Go, v.Platform}
	// A version that Go worked out for an untagged commit already ends in these 12 digits.
	if short := v.Commit[:min(len(v.Commit), 12)]; !strings.Contains(v.Version, short) {
		details = append(details, "commit "+short)
	}
	return "charter " + v.Version + " (" + strings.Join(details, ", ") + ")"
}

func newVersionCommand() *cobra.Command {
	return local(&cobra.Command{
		Use:   "version",
		Short: "Print this binary's version",
	}, func(out *printer, _ []string) error {
		version := buildVersion()
		return out.result(version, func() { out.linef("%s", version) })
	})
}
