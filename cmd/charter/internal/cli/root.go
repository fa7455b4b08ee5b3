// Package cli is the charter command line. Each command has a file of its own, named after it.
package cli

//go:generate go test . -run TestReferenceIsUpToDate -update

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/status"
)

// Main runs the command that the program's arguments name, and returns the exit status.
func Main() int {
	return report(os.Stderr, newRootCommand().ExecuteContext(context.Background()))
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "charter",
		Short:         "Govern AI agents while they run",
		Version:       buildVersion().Version,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.PersistentFlags().Bool("json", false, "print JSON")
	root.AddCommand(
		newServeCommand(),
		newMigrateCommand(),
		newKeysCommand(),
		newBackupCommand(),
		newRestoreCommand(),
		newSQLCommand(),
		newInitCommand(),
		newPackCommand(),
		newLintCommand(),
		newApplyCommand(),
		newExportCommand(),
		newRevisionCommand(),
		newRuleCommand(),
		newExceptionCommand(),
		newConstraintCommand(),
		newCheckCommand(),
		newPreviewCommand(),
		newRouteCommand(),
		newSkillCommand(),
		newEscalationCommand(),
		newSessionCommand(),
		newFleetCommand(),
		newPrincipalCommand(),
		newTokenCommand(),
		newSQLLoginCommand(),
		newWebhookCommand(),
		newLoginCommand(),
		newLogoutCommand(),
		newWhoAmICommand(),
		newAuditCommand(),
		newDriftCommand(),
		newHookCommand(),
		newMCPCommand(),
		newInstallCommand(),
		newUninstallCommand(),
		newDoctorCommand(),
		newVersionCommand(),
	)
	return root
}

// exitCode ends the program with that status and no message: the command has printed its own.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit status %d", int(c)) }

// exitNotPermitted is the status of a command whose answer is a refusal by the rules, not a fault.
const exitNotPermitted exitCode = 2

// report prints a command's error, and returns the program's exit status.
func report(stderr io.Writer, err error) int {
	if err == nil {
		return 0
	}
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	}
	fmt.Fprintln(stderr, "charter:", escapeLine(strings.Join(strings.Fields(errorText(err)), " ")))
	return 1
}

// grpcError is an error with a gRPC status.
type grpcError interface {
	error
	GRPCStatus() *status.Status
}

// errorText returns an error's text without gRPC's framing.
func errorText(err error) string {
	if call, ok := errors.AsType[grpcError](err); ok {
		return strings.Replace(err.Error(), call.Error(), call.GRPCStatus().Message(), 1)
	}
	return err.Error()
}
