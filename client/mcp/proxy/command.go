package proxy

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"
)

const (
	// exitGrace is how long the server has after each request to end. Hosts give the proxy itself about four seconds.
	exitGrace = time.Second
	// maxQueued lets the proxy go on reading from the host while the server is too busy to read.
	maxQueued = 4096
)

// command is a server that the proxy has started.
type command struct {
	process *os.Process
	queue   chan []byte
	// closing is closed by close, exited once the process is reaped, and drained once its output has been read too.
	closing, exited, drained chan struct{}
	exitErr                  error
}

func startCommand(config Config, p *proxy) (*command, error) {
	cmd := exec.Command(config.Command[0], config.Command[1:]...)
	cmd.Dir, cmd.Env, cmd.Stderr, cmd.WaitDelay = config.Dir, append([]string{}, config.Env...), config.Log, exitGrace
	cmd.SysProcAttr = ownGroup()
	// With cmd.StdoutPipe, Wait would throw away what is still unread.
	stdout, itsStdout, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer itsStdout.Close()
	cmd.Stdout = itsStdout
	stdin, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		stdout.Close()
		return nil, fmt.Errorf("start the MCP server: %w", err)
	}
	c := &command{process: cmd.Process, queue: make(chan []byte, maxQueued), closing: make(chan struct{}), exited: make(chan struct{}), drained: make(chan struct{})}
	go c.write(stdin)
	go func() {
		c.exitErr = cmd.Wait()
		signalGroup(c.process, syscall.SIGKILL)               // A launcher such as npx may leave the server itself behind.
		_ = stdout.SetReadDeadline(time.Now().Add(exitGrace)) // Something outside the group may hold the pipe.
		close(c.exited)
	}()
	go func() {
		defer close(c.drained)
		defer stdout.Close()
		_ = readLines(stdout, maxServerBytes, p.fromServer, p.tooLargeFromServer) // Its exit says more.
	}()
	return c, nil
}

func (c *command) write(stdin io.WriteCloser) {
	defer stdin.Close()
	lines := lineWriter{to: stdin, broken: func() {}}
	for {
		select {
		case line := <-c.queue:
			lines.write(line)
		case <-c.closing:
			for len(c.queue) > 0 {
				lines.write(<-c.queue)
			}
			return
		}
	}
}

func (c *command) send(m *message) {
	select {
	case c.queue <- m.raw:
	case <-c.closing:
	}
}

func (c *command) ended() <-chan struct{} { return c.drained }

// close ends the server's input, then asks it to end, and then kills it.
func (c *command) close() error {
	close(c.closing)
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		if !closesWithin(c.exited, exitGrace) {
			signalGroup(c.process, signal)
		}
	}
	<-c.exited
	closesWithin(c.drained, 2*exitGrace)
	return c.exitErr
}

func closesWithin(done <-chan struct{}, limit time.Duration) bool {
	select {
	case <-done:
		return true
	case <-time.After(limit):
		return false
	}
}
