//go:build !linux && !darwin

package agents

// No process can be seen here, so no agent is ever noted.

func findProcess(int) (process, bool) { return process{}, false }
func (process) arguments() []string   { return nil }
func (process) environment() []string { return nil }
func (process) passesInputOn() bool   { return false }
func namespace() string               { return "" }
