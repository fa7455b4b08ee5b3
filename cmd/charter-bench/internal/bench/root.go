// Package bench is the charter-bench command line. Each command has a file of its own, named after it.
package bench

import (
	"github.com/spf13/cobra"
)

// NewCommand returns the root command.
func NewCommand() *cobra.Command {
	root := &cobra.Command{
		Use:          "charter-bench",
		Short:        "Measure Charter's speed and the quality of its answers",
		SilenceUsage: true,
	}
	root.AddCommand(
		newCommandsCommand(),
		newLoopsCommand(),
		newScriptsCommand(),
		newDecisionsCommand(),
		newGateCommand(),
		newTrajectoriesCommand(),
		newRunsCommand(),
		newRoutingCommand(),
		newBroughtCommand(),
		newSkillsCommand(),
		newViewsCommand(),
	)
	return root
}
