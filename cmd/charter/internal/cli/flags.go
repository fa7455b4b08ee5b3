package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// refuseEmpty refuses these flags with an empty value, as from an unset shell variable, where the
// default would reach further than was meant: every fleet, or the admin's token.
func refuseEmpty(cmd *cobra.Command, names ...string) error {
	return refuseEmptyIn(cmd.Flags(), names...)
}

func refuseEmptyIn(flags *pflag.FlagSet, names ...string) error {
	if flags == nil {
		return nil
	}
	for _, name := range names {
		if flag := flags.Lookup(name); flag != nil && flag.Changed && flag.Value.String() == "" {
			return fmt.Errorf("--%s is empty", name)
		}
	}
	return nil
}

// orgFleet is the fleet name of the organisation's layer.
const orgFleet = "@org"

const fleetDefault = "(default $CHARTER_FLEET, else the only one that the token reaches)"

// envFleet is the fleet of a command about one fleet, when its command line names none.
func envFleet() string { return strings.TrimSpace(os.Getenv("CHARTER_FLEET")) }

// fleetFlag adds --fleet to a command about one fleet. A --session names its fleet too.
func fleetFlag(cmd *cobra.Command, fleet *string) {
	skillFleetFlag(cmd, fleet)
	cmd.PreRun = func(cmd *cobra.Command, _ []string) {
		if !cmd.Flags().Changed("fleet") && !cmd.Flags().Changed("session") {
			*fleet = envFleet()
		}
	}
}

// skillFleetFlag is fleetFlag where an argument may name the fleet: parseSkillRef applies the default.
func skillFleetFlag(cmd *cobra.Command, fleet *string) {
	cmd.Flags().StringVar(fleet, "fleet", "", "the fleet's `name`, or "+orgFleet+" "+fleetDefault)
	cobra.CheckErr(cmd.Flags().SetAnnotation("fleet", defaultsToEnv, nil))
}

// defaultsToEnv marks a --fleet flag that CHARTER_FLEET stands in for.
const defaultsToEnv = "defaults-to-env"

// explainMissingFleet says how to name a fleet, if the server wanted one and cmd was given none.
func explainMissingFleet(cmd *cobra.Command, err error) error {
	flag := cmd.Flags().Lookup("fleet")
	if flag == nil || flag.Changed || !isAboutFleet(err) {
		return err
	}
	if _, readsEnv := flag.Annotations[defaultsToEnv]; !readsEnv {
		return fmt.Errorf("%w; name one with --fleet", err)
	}
	if envFleet() == "" {
		return fmt.Errorf("%w; name one with --fleet or CHARTER_FLEET", err)
	}
	return err
}

// isAboutFleet reports whether the server refused a request for its fleet field.
func isAboutFleet(err error) bool {
	for _, detail := range status.Convert(err).Details() {
		if bad, ok := detail.(*errdetails.BadRequest); ok {
			return slices.ContainsFunc(bad.GetFieldViolations(), func(v *errdetails.BadRequest_FieldViolation) bool { return v.GetField() == "fleet" })
		}
	}
	return false
}

// fleetFilterFlag adds --fleet to a command that spans fleets. The environment never narrows it:
// a forgotten variable would hide an escalation, or a broken ledger.
func fleetFilterFlag(cmd *cobra.Command, fleet *string) {
	cmd.Flags().StringVar(fleet, "fleet", "", "only the fleet with this `name` (default: all that the token reaches)")
}

func reasonFlag(cmd *cobra.Command, reason *string) {
	cmd.Flags().StringVar(reason, "reason", "", "why, for the record")
}

func requiredReasonFlag(cmd *cobra.Command, reason *string) {
	cmd.Flags().StringVar(reason, "reason", "", "why, for the record (required)")
	cobra.CheckErr(cmd.MarkFlagRequired("reason"))
}

type enum interface {
	~int32
	protoreflect.Enum
}

// enumFlag is a flag whose value is an enum's, as enumName writes it.
type enumFlag[E enum] struct{ target *E }

func (f enumFlag[E]) Type() string { return "word" }

func (f enumFlag[E]) String() string { return ifSet(*f.target != 0, enumName(*f.target)) }

func (f enumFlag[E]) Set(text string) error {
	var words []string
	values := E(0).Descriptor().Values()
	for i := 1; i < values.Len(); i++ {
		value := E(values.Get(i).Number())
		if strings.EqualFold(strings.TrimSpace(text), enumName(value)) {
			*f.target = value
			return nil
		}
		words = append(words, enumName(value))
	}
	return fmt.Errorf("not one of %s", list(words))
}

// enumsFlag is an enumFlag that may be repeated, or given a list with commas.
type enumsFlag[E enum] struct{ target *[]E }

func (f enumsFlag[E]) Type() string { return "words" }

func (f enumsFlag[E]) String() string { return "" }

func (f enumsFlag[E]) Set(text string) error {
	for item := range strings.SplitSeq(text, ",") {
		var value E
		if err := (enumFlag[E]{&value}).Set(item); err != nil {
			return err
		}
		*f.target = append(*f.target, value)
	}
	return nil
}

// durationFlag is a positive duration that may also be given in days.
type durationFlag struct {
	length time.Duration
	text   string
}

func (f *durationFlag) Type() string { return "duration" }

func (f *durationFlag) String() string { return f.text }

func (f *durationFlag) Set(text string) error {
	const longest = 100 * 365 * 24 * time.Hour
	scale, spelled := time.Duration(1), text
	if days, ok := strings.CutSuffix(text, "d"); ok && strings.Trim(days, "0123456789.") == "" {
		scale, spelled = 24, days+"h"
	}
	length, err := time.ParseDuration(spelled)
	if valid := err == nil && length > 0 && length <= longest/scale; !valid {
		return errors.New("not a length of time such as 12h or 30d")
	}
	f.length, f.text = length*scale, text
	return nil
}
