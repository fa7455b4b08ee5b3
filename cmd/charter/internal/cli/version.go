package cli

import (
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

type versionInfo struct {
	Version  string `json:"version"`
	Commit   string `json:"commit"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

func buildVersion() versionInfo {
	version := versionInfo{Version: "(devel)", Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
	if build, ok := debug.ReadBuildInfo(); ok {
		if build.Main.Version != "" {
			version.Version = build.Main.Version
		}
		for _, setting := range build.Settings {
			if setting.Key == "vcs.revision" {
				version.Commit = setting.Value
			}
		}
	}
	return version
}

func newVersionCommand() *cobra.Command {
	return local(&cobra.Command{
		Use:   "version",
		Short: "Print this binary's version",
	}, func(out *printer, _ []string) error {
		version := buildVersion()
		return out.result(version, func() { out.linef("charter %s (%s, %s)", version.Version, version.Go, version.Platform) })
	})
}
