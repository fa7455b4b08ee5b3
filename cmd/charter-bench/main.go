// Command charter-bench measures Charter: its speed, and the quality of its answers on public data.
package main

import (
	"os"

	"github.com/spf13/cobra"
)

func main() {
	root := &cobra.Command{
		Use:          "charter-bench",
		Short:        "Measure Charter's speed and the quality of its answers",
		SilenceUsage: true,
	}
	root.AddCommand(
		// One command a line.
		newCommandsCommand(),
		newDecisionsCommand(),
		newGateCommand(),
		newTrajectoriesCommand(),
		newRunsCommand(),
		newRoutingCommand(),
		newSkillsCommand(),
	)
	if err := root.Execute(); err != nil {
		os.Exit(1)
	}
}
