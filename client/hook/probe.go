package hook

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

const (
	// probeSession starts the session id of a probe. No host makes such an id.
	probeSession = "doctor:"
	probePassed  = "Charter's hook reached the server. A probe is always denied."
)

// ProbeUUID is the session id for a host that doctor starts, to ask it about its settings. Its events are probes too.
const ProbeUUID = "00000000-0000-4000-8000-0000000d0c70"

// ErrNoVerdict marks a probe that the hook answered with a fault: its program runs, but cannot judge.
var ErrNoVerdict = errors.New("the hook cannot judge a call")

// Probe plays the host, to show that an installed hook runs in a folder, reaches the server and
// can deny a call. run sends the event to the hook, and returns what the hook printed. Nothing goes on record.
func (h Host) Probe(dir string, run func(input []byte) ([]byte, error)) error {
	d := h.describe()
	input, err := json.Marshal(d.probeEvent(h.ToolEvent(), dir, map[string]any{"command": "true"}))
	if err != nil {
		return fmt.Errorf("encode the probe: %w", err)
	}
	printed, err := run(input)
	if err != nil {
		return err
	}
	if len(printed) == 0 {
		return errors.New("the hook let through a call that it should deny: its program may be older than this one; install the hooks again")
	}
	r, err := d.decodeReply(printed)
	text := cmp.Or(r.notice, r.reason)
	switch cause, isFault := strings.CutPrefix(text, FaultPrefix); {
	case err != nil:
		return fmt.Errorf("the hook's answer cannot be read (%w); install the hooks again", err)
	case isFault:
		return fmt.Errorf("%w: %s", ErrNoVerdict, cause)
	case r.permission != deny || text != probePassed:
		return errors.New("the hook's program is older than this one: upgrade it, or install the hooks again")
	}
	return nil
}

// AnswerProbe stands in for [Run] at the event of [Host.Probe]. It has the server judge a call
// outside any session. The answer is always a denial, so a probe is no way round the rules.
func AnswerProbe(ctx context.Context, stdout io.Writer, config Config) error {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(config.Timeout, DefaultTimeout))
	defer cancel()
	connection, err := config.Connect()
	if err == nil {
		defer connection.Close()
		_, err = connection.Actions.ExplainAction(ctx, &charterv1.ExplainActionRequest{Fleet: config.Fleet, Action: &charterv1.Action{Tool: "Bash", Command: "true"}})
	}
	r := reply{permission: deny, reason: probePassed, notice: probePassed}
	if err != nil {
		r = progress{client: connection}.fault(config.Host, err)
	}
	return json.NewEncoder(stdout).Encode(config.Host.encode("", r))
}
