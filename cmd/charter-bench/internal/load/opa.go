package load

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"
)

// callTimeout is how long past its round a caller waits for an engine that has stopped answering.
const callTimeout = time.Minute

// rego opens every rule with the equalities that OPA's rule index selects on.
func (w *workload) rego() []byte {
	policy := []byte("package bench\n")
	for _, r := range w.rules {
		if r.shell {
			policy = fmt.Appendf(policy, "\ndeny contains %q if {\n\tinput.group == %q\n\tinput.verb == %q\n\t%q in input.flags\n}\n", r.id, r.group, r.verb, r.flag)
		} else {
			policy = fmt.Appendf(policy, "\ndeny contains %q if {\n\tinput.group == %q\n\tinput.verb == %q\n\tglob.match(%q, [\"/\"], input.path)\n}\n", r.id, r.group, r.verb, r.glob())
		}
	}
	return policy
}

// forOPA returns a whole HTTP request.
func (a *action) forOPA() []byte {
	detail := fmt.Sprintf(`"path":%q`, a.operand)
	if a.shell {
		detail = fmt.Sprintf(`"flags":[%q],"operands":[%q]`, a.flag, a.operand)
	}
	body := fmt.Sprintf(`{"input":{"group":%q,"verb":%q,%s}}`, a.group, a.verb, detail)
	return fmt.Appendf(nil, "POST /v1/data/bench/deny HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
}

// startOPA runs OPA, with its decision log going to a file if it is logged.
func (b *bench) startOPA(ctx context.Context, name string, w *workload, logged bool) (contender, error) {
	dir, err := b.folder()
	if err != nil {
		return contender{}, err
	}
	addr, err := freeAddr()
	if err != nil {
		return contender{}, err
	}
	if err := os.WriteFile(filepath.Join(dir, "bench.rego"), w.rego(), 0o600); err != nil {
		return contender{}, err
	}
	args := []string{"run", "--server", "--addr", addr, "--skip-version-check", "--log-level", "error", "bench.rego"}
	if logged {
		args = append(args, "--set", "decision_logs.console=true")
	}
	server, err := b.start(ctx, dir, addr, b.OPA, args...)
	if err != nil {
		return contender{}, err
	}
	requests := make([][]byte, len(w.actions))
	for i := range w.actions {
		requests[i] = w.actions[i].forOPA()
	}

	begin := func(_ context.Context, callers int) (round, error) {
		conns := make([]*httpConn, callers)
		for i := range conns {
			conn, err := net.Dial("tcp", addr)
			if err != nil {
				return round{}, err
			}
			b.onClose(func() { conn.Close() })
			conns[i] = &httpConn{conn, bufio.NewReader(conn)}
			if err := conn.SetDeadline(time.Now().Add(b.Round + callTimeout)); err != nil {
				return round{}, err
			}
		}
		before, err := os.Stat(server.logPath)
		if err != nil {
			return round{}, err
		}
		var asked atomic.Int64
		decide := func(_ context.Context, caller, n int) error {
			asked.Add(1)
			broken, err := conns[caller].ask(requests[n%len(requests)])
			if err != nil {
				return err
			}
			return w.actions[n%len(requests)].check(broken...)
		}
		end := func(context.Context) error {
			for _, conn := range conns {
				conn.Close()
			}
			if logged {
				return requireGrowth(server.logPath, before.Size(), asked.Load())
			}
			return nil
		}
		return round{decide: decide, end: end}, nil
	}
	return contender{name: name, servers: []int{server.pid}, begin: begin}, nil
}

// httpConn is one caller's connection. It costs far less than an http.Client, which leaves more
// of the machine to the engine.
type httpConn struct {
	net.Conn
	replies *bufio.Reader
}

func (c *httpConn) ask(request []byte) (broken []string, _ error) {
	if _, err := c.Write(request); err != nil {
		return nil, err
	}
	response, err := http.ReadResponse(c.replies, nil)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, err
	}
	var answer struct{ Result []string }
	if json.Unmarshal(body, &answer) != nil || answer.Result == nil {
		return nil, fmt.Errorf("no result: %s: %s", response.Status, body)
	}
	return answer.Result, nil
}

// requireGrowth fails unless a log has grown by enough to hold so many decisions.
func requireGrowth(path string, sizeBefore, decisions int64) error {
	const leastEntryBytes = 200
	info, err := os.Stat(path)
	if err == nil && info.Size()-sizeBefore < decisions*leastEntryBytes {
		return fmt.Errorf("its log grew by %d bytes, too few for %d decisions", info.Size()-sizeBefore, decisions)
	}
	return err
}
