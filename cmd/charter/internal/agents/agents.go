// Package agents tells whether this process runs under an agent that a data folder's server governs.
//
// The hook leaves a note in the data folder for each host process and conversation that it serves.
// A command is under an agent if a noted process is among its ancestors or, where those are hidden,
// if its environment names a noted conversation. So a host that another server governs counts for
// nothing, and a test or script with a data folder of its own works below any agent.
package agents

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/google/renameio/v2/maybe"
)

const notesFolder = "agents"

// conversationVariables are those in which a host gives its shells the id that it gives its hooks.
var conversationVariables = []string{"CLAUDE_CODE_SESSION_ID", "CODEX_SESSION_ID", "CODEX_THREAD_ID", "COPILOT_AGENT_SESSION_ID"}

// Agent is a governed host process.
type Agent struct {
	// Host is the host's name, such as "claude".
	Host string `json:"host"`
	// TokenFile is where its hook reads a token for this server, if not in the data folder.
	TokenFile string `json:"token_file,omitempty"`
	PID       int    `json:"pid"`
	// Started tells the process from a later one with the same id.
	Started uint64 `json:"started"`
	// Namespace is the space of ids to which PID belongs.
	Namespace string `json:"namespace,omitempty"`
}

// noteName lets the hook see with one stat that its note is there.
func noteName(host process, conversation string) string {
	return fmt.Sprintf("%d-%d-%s", host.pid, host.started, digest(conversation))
}

func digest(conversation string) string {
	sum := sha256.Sum256([]byte(conversation))
	return fmt.Sprintf("%x", sum[:16])
}

func (a Agent) is(p process) bool { return a.PID == p.pid && a.Started == p.started }

func (a Agent) isRunning() bool {
	p, ok := findProcess(a.PID)
	return ok && a.is(p)
}

// Find returns the governed agent that this process runs under, or nil.
func Find(dataDir string) *Agent {
	notes := readNotes(dataDir)
	if len(notes) == 0 {
		return nil
	}
	ancestors, namespace := ancestors(), namespace()
	for _, ancestor := range ancestors {
		for _, agent := range notes {
			if agent.is(ancestor) {
				return &agent
			}
		}
	}
	// A detached job has lost its ancestors, and a sandbox hides those outside it. The sandbox's
	// own first process still has the variables, even if this one has dropped them.
	own := conversationsIn(os.Environ())
	var inherited []string
	for _, ancestor := range ancestors {
		inherited = append(inherited, conversationsIn(ancestor.environment())...)
	}
	for name, agent := range notes {
		conversation := name[strings.LastIndexByte(name, '-')+1:]
		sandboxed := agent.Namespace != namespace
		if slices.Contains(own, conversation) && (sandboxed || agent.isRunning()) || sandboxed && slices.Contains(inherited, conversation) {
			return &agent
		}
	}
	return nil
}

func conversationsIn(environment []string) (digests []string) {
	for _, variable := range environment {
		if name, value, _ := strings.Cut(variable, "="); slices.Contains(conversationVariables, name) {
			digests = append(digests, digest(value))
		}
	}
	return digests
}

// readNotes returns the notes by name. An account that cannot read them cannot read the folder's secrets either.
func readNotes(dataDir string) map[string]Agent {
	dir := filepath.Join(dataDir, notesFolder)
	entries, _ := os.ReadDir(dir)
	notes := map[string]Agent{}
	for _, entry := range entries {
		var agent Agent
		if text, err := os.ReadFile(filepath.Join(dir, entry.Name())); err == nil && json.Unmarshal(text, &agent) == nil {
			notes[entry.Name()] = agent
		}
	}
	return notes
}

// Hook describes one run of the hook.
type Hook struct {
	DataDir      string
	Conversation string
	// TokenFile becomes the agent's.
	TokenFile string
	// HasOwnToken is set when the hook's token is not the data folder's. There may then be no folder yet.
	HasOwnToken bool
	// Hosts are the names of the known hosts' programs.
	Hosts []string
}

// ErrNotFromHost means that an agent, and not its host, has sent the hook an event.
var ErrNotFromHost = errors.New("this event comes from an agent's own command and not from its host, so it is not recorded")

// Admit notes the host that started this process as its hook. If something else started it, as
// when a person tries an event by hand, it notes nothing, and refuses only under a governed agent.
func (h Hook) Admit() error {
	sender, ok := eventSender()
	if !ok {
		return nil
	}
	if host := sender.hostAmong(h.Hosts); host != "" && inputIsPiped() {
		return h.note(host, sender)
	}
	if !sender.isCharter() && Find(h.DataDir) != nil {
		return ErrNotFromHost
	}
	return nil
}

func (h Hook) note(host string, p process) error {
	dir := filepath.Join(h.DataDir, notesFolder)
	path := filepath.Join(dir, noteName(p, h.Conversation))
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	makeFolder := os.Mkdir
	if h.HasOwnToken {
		makeFolder = os.MkdirAll
	}
	if isNotOurs(makeFolder(dir, 0o700)) {
		return nil
	}
	forgetEnded(h.DataDir)
	text, err := json.Marshal(Agent{Host: host, TokenFile: h.TokenFile, PID: p.pid, Started: p.started, Namespace: namespace()})
	if err == nil {
		err = maybe.WriteFile(path, text, 0o600)
	}
	if err != nil && !isNotOurs(err) {
		return fmt.Errorf("note the agent's process in the data folder: %w", err)
	}
	return nil
}

// isNotOurs reports whether a write failed because this account runs no server in the folder.
func isNotOurs(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) || errors.Is(err, syscall.ENOTDIR)
}

// forgetEnded removes the notes of hosts that have ended. Those of another namespace go by their
// age: if such a host still runs, its next event notes it again.
func forgetEnded(dataDir string) {
	here := namespace()
	for name, agent := range readNotes(dataDir) {
		path := filepath.Join(dataDir, notesFolder, name)
		ended := !agent.isRunning()
		if agent.Namespace != here {
			info, err := os.Stat(path)
			ended = err == nil && time.Since(info.ModTime()) > 7*24*time.Hour
		}
		if ended {
			os.Remove(path)
		}
	}
}
