package agents

import (
	"encoding/binary"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

func findProcess(pid int) (process, bool) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil || pid <= 0 {
		return process{}, false
	}
	return process{pid: pid, parent: int(info.Eproc.Ppid), started: uint64(info.Proc.P_starttime.Nano())}, true
}

// arguments reads a count, the program's path, padding, and then the arguments.
func (p process) arguments() []string {
	raw, err := unix.SysctlRaw("kern.procargs2", p.pid)
	if err != nil || len(raw) < 4 {
		return nil
	}
	_, rest, _ := strings.Cut(string(raw[4:]), "\x00")
	words := strings.Split(strings.TrimLeft(rest, "\x00"), "\x00")
	return words[:min(len(words), int(binary.NativeEndian.Uint32(raw)))]
}

// environment is not needed, since no sandbox hides ancestors here.
func (process) environment() []string { return nil }

// passesInputOn cannot see another process's files, and goes by the way in which hosts run a
// hook: a shell that is given a command with no pipe or redirected input.
func (p process) passesInputOn() bool {
	arguments := p.arguments()
	if len(arguments) < 3 || !slices.Contains([]string{"sh", "bash", "zsh", "dash", "ksh", "fish"}, filepath.Base(arguments[0])) {
		return false
	}
	option, command := arguments[len(arguments)-2], arguments[len(arguments)-1]
	return strings.HasPrefix(option, "-") && strings.HasSuffix(option, "c") && !strings.ContainsAny(strings.ReplaceAll(command, "||", ""), "|<")
}

func namespace() string { return "" }
