package hook

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"
)

// Probe plays the host, to show that an installed hook delivers rules, judges a call, and denies one
// that it cannot judge. run sends one event to the hook, and returns what the hook printed. Probe
// returns how long the judged call took, and leaves one session on record.
func (h Host) Probe(project string, run func(event string, input []byte) ([]byte, error)) (time.Duration, error) {
	d := h.describe()
	send := func(kind eventKind, toolInput map[string]any) (reply, error) {
		name := h.eventName(kind)
		input, err := json.Marshal(d.probeEvent(name, project, toolInput))
		if err != nil {
			return reply{}, fmt.Errorf("encode the %s event: %w", name, err)
		}
		printed, err := run(name, input)
		if len(printed) == 0 {
			return reply{}, err
		}
		r, decodeErr := d.decodeReply(printed)
		if err == nil && decodeErr != nil {
			err = fmt.Errorf("the %s hook's answer cannot be read (%w); install the hooks again", name, decodeErr)
		}
		return r, err
	}
	started, err := send(sessionStart, nil)
	if err := cmp.Or(err, started.asFault()); err != nil {
		return 0, err
	}
	if started.context == "" {
		return 0, fmt.Errorf("the %s hook delivered no rules", h.eventName(sessionStart))
	}
	began := time.Now()
	judged, err := send(beforeTool, map[string]any{"command": "true"})
	if err := cmp.Or(err, judged.asFault()); err != nil {
		return 0, err
	}
	took := time.Since(began)
	malformed, err := send(beforeTool, nil)
	if err == nil && malformed.permission != deny {
		err = fmt.Errorf("the %s hook let through a call that it could not check", h.ToolEvent())
	}
	return took, err
}

// asFault returns the fault that a reply reports, if it does. No host's reply has a field for one, so the prefix marks it.
func (r reply) asFault() error {
	if cause, isFault := strings.CutPrefix(r.notice, FaultPrefix); isFault {
		return errors.New(cause)
	}
	return nil
}
