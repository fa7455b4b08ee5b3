package install

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/charter-governance/charter/server/model"
)

const askTimeout = 30 * time.Second

// ask starts a host's own program, sends it lines of JSON, and passes each value that it prints to
// answered until that returns true. The error is [exec.ErrNotFound] if the program is not on PATH.
func ask(ctx context.Context, dir string, env, command, requests []string, answered func(json.RawMessage) bool) error {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Dir, cmd.Env, cmd.Stderr, cmd.WaitDelay = dir, append(os.Environ(), env...), &stderr, time.Second
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	// A child of the program may hold the pipe open after the program is killed.
	defer context.AfterFunc(ctx, func() { _ = stdout.Close() })()
	_, err := io.WriteString(stdin, strings.Join(requests, "\n")+"\n")
	for decoder := json.NewDecoder(stdout); err == nil; {
		var value json.RawMessage
		if err = decoder.Decode(&value); err == nil && answered(value) {
			break
		}
	}
	_ = stdin.Close() // Both hosts then exit.
	_, _ = io.Copy(io.Discard, stdout)
	_ = cmd.Wait() // Only the answer matters.
	if err != nil {
		return fmt.Errorf("`%s` gave no answer (%w): %s", command[0], err, model.ClipLine(stderr.String(), 300))
	}
	return nil
}
