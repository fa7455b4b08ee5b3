package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/charter-governance/charter/cmd/charter/internal/agents"
	"github.com/charter-governance/charter/cmd/charter/internal/datadir"
	"github.com/charter-governance/charter/cmd/charter/internal/secrets"
)

// agentCommands may call the server from a governed agent's shell with no token given, and then use
// the hook's. That token could also record results, so only commands that an agent's own token
// could serve belong here.
var agentCommands = []string{
	"check", "route", "rule list", "rule show", "constraint list", "constraint show", "whoami", "mcp",
	"skill list", "skill show", "skill context", "skill propose", "skill withdraw", "skill sync", "escalation show", "escalation wait",
}

// answerCommands are refused in a governed agent's shell with any token. A member's own token is
// within their agent's reach, and would confirm its actions.
var answerCommands = []string{"escalation approve", "escalation reject", "escalation ack"}

func (c *connection) refuseAgentsAnswer() error {
	if slices.Contains(answerCommands, c.command) {
		if agent := governingAgent(c.dataDir); agent != nil {
			return errUnderAgent(agent, "a person's answer")
		}
	}
	return nil
}

// governingAgent returns the agent that this command runs under, or nil. It takes the value of --data-dir.
func governingAgent(dataDir string) *agents.Agent {
	dir, err := datadir.Find(dataDir)
	if err != nil {
		return nil
	}
	return agents.Find(dir)
}

// tokenPath returns the file of the token that a command uses when it is given none.
func (c *connection) tokenPath(dir string) (string, error) {
	hookToken := filepath.Join(dir, datadir.OrchestratorTokenFile)
	// The hook and doctor name no command: admitEvent guards the one, and the other only reads.
	if c.command == "" {
		return filepath.Join(dir, c.localToken), nil
	}
	forAgents := slices.Contains(agentCommands, c.command)
	if agent := agents.Find(dir); agent != nil {
		if !forAgents {
			return "", errUnderAgent(agent, "a person's token")
		}
		return cmp.Or(agent.TokenFile, hookToken), nil
	}
	path := filepath.Join(dir, c.localToken)
	// A server that was given its admin's token keeps no copy.
	if keys, err := secrets.FindKeys(""); err == nil && c.localToken == datadir.AdminTokenFile && !canRead(path) && canRead(keys.AdminToken.Path()) {
		return keys.AdminToken.Path(), nil
	}
	// Where the server has an account of its own, this one holds only the hook's token.
	if forAgents && !canRead(path) && canRead(hookToken) {
		return hookToken, nil
	}
	return path, nil
}

func errUnderAgent(agent *agents.Agent, secret string) error {
	return fmt.Errorf("this command needs %s, and runs under an agent that Charter governs (%s, process %d): "+
		"a person must run it in their own terminal, one that the agent's program did not start", secret, agent.Host, agent.PID)
}

// admitEvent is the hook's part in keeping people's secrets from agents. See package agents.
func (c *connection) admitEvent(conversation string) error {
	dir, err := datadir.Find(c.dataDir)
	if err != nil {
		return nil //nolint:nilerr // With no data folder there is nothing to keep from the agent.
	}
	run := agents.Hook{DataDir: dir, Conversation: conversation, Hosts: hostNames()}
	run.HasOwnToken = c.tokenFile != "" || os.Getenv("CHARTER_TOKEN") != ""
	if addr := c.givenAddr(); c.tokenFile != "" && (addr == "" || isLoopback(addr)) {
		if run.TokenFile, err = filepath.Abs(c.tokenFile); err != nil {
			return err
		}
	}
	return run.Admit()
}
