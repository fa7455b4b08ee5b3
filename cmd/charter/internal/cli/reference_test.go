package cli

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/require"
)

var updateReference = flag.Bool("update", false, "rewrite docs/reference/cli.md")

const referenceIntro = `# Command line reference

<!-- Generated from the commands by "go generate ./cmd/charter/...". Do not edit. -->

This page has the text of ` + "`charter COMMAND --help`" + ` for every command. Every command takes ` + "`--json`" + `, to print JSON.
A command exits with status 0 when it succeeds and with 1 on an error, unless its section says otherwise.

`

func TestReferenceIsUpToDate(t *testing.T) {
	t.Parallel()
	path := filepath.Join("..", "..", "..", "..", "docs", "reference", "cli.md")
	want := referencePage(newRootCommand())
	if *updateReference {
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, []byte(want), 0o644))
	}
	got, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, want, string(got), "the page is out of date: run go generate ./cmd/charter/...")
}

func referencePage(root *cobra.Command) string {
	var page strings.Builder
	page.WriteString(referenceIntro + "| Command | What it does |\n|---|---|\n")
	for _, cmd := range root.Commands() {
		fmt.Fprintf(&page, "| [`%s`](#charter-%[1]s) | %s |\n", cmd.Name(), cmd.Short)
	}
	shared := pflag.NewFlagSet("", pflag.ContinueOnError)
	(&connection{localToken: "admin.token"}).addFlags(shared)
	page.WriteString("\n## Connection flags\n\nCommands that call the server share these flags. A command lists one again where its default differs.\n")
	writeFlags(&page, shared, nil)
	for _, cmd := range root.Commands() {
		writeCommand(&page, cmd, "##", shared)
	}
	return page.String()
}

func writeCommand(page *strings.Builder, cmd *cobra.Command, heading string, shared *pflag.FlagSet) {
	fmt.Fprintf(page, "\n%s %s\n\n%s\n", heading, cmd.CommandPath(), either(cmd.Long != "", cmd.Long, cmd.Short+"."))
	if !isGroup(cmd) {
		writeUsage(page, cmd, shared)
	}
	for _, sub := range cmd.Commands() {
		writeCommand(page, sub, heading+"#", shared)
	}
}

// isGroup reports whether a command only holds others.
func isGroup(cmd *cobra.Command) bool { return cmd.HasSubCommands() && cmd.Args == nil }

func writeUsage(page *strings.Builder, cmd *cobra.Command, shared *pflag.FlagSet) {
	fmt.Fprintf(page, "\n```text\n%s\n```\n", cmd.UseLine())
	if cmd.Flags().Lookup("addr") == nil {
		shared = nil
	}
	writeFlags(page, cmd.LocalNonPersistentFlags(), shared)
	if shared != nil {
		page.WriteString("\nIt takes the [connection flags](#connection-flags).\n")
	}
	if cmd.Example != "" {
		fmt.Fprintf(page, "\n```sh%s\n```\n", strings.ReplaceAll("\n"+cmd.Example, "\n  ", "\n"))
	}
}

// writeFlags writes a table of the flags, leaving out those that are the same in shared.
func writeFlags(page *strings.Builder, flags, shared *pflag.FlagSet) {
	header := "\n| Flag | Meaning |\n|---|---|\n"
	flags.VisitAll(func(f *pflag.Flag) {
		if shared != nil && shared.Lookup(f.Name) != nil && flagRow(shared.Lookup(f.Name)) == flagRow(f) {
			return
		}
		page.WriteString(header + flagRow(f))
		header = ""
	})
}

func flagRow(f *pflag.Flag) string {
	value, usage := pflag.UnquoteUsage(f)
	switch f.DefValue {
	case "", "0", "false", "[]":
	default:
		usage += " (default " + f.DefValue + ")"
	}
	name := strings.TrimSpace(ifSet(f.Shorthand != "", "-"+f.Shorthand+", ") + "--" + f.Name + " " + value)
	return fmt.Sprintf("| `%s` | %s |\n", name, strings.NewReplacer("|", `\|`, "$", `\$`).Replace(usage))
}
