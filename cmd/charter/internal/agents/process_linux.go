package agents

import (
	"fmt"
	"os"

	"github.com/prometheus/procfs"
)

func findProcess(pid int) (process, bool) {
	proc, err := procfs.NewProc(pid)
	if err != nil {
		return process{}, false
	}
	stat, err := proc.Stat()
	return process{pid: pid, parent: stat.PPID, started: stat.Starttime}, err == nil && stat.State != "Z"
}

func (p process) arguments() []string   { return p.list(procfs.Proc.CmdLine) }
func (p process) environment() []string { return p.list(procfs.Proc.Environ) }

// list returns nothing of a process that has ended, or that is another account's.
func (p process) list(read func(procfs.Proc) ([]string, error)) []string {
	proc, err := procfs.NewProc(p.pid)
	if err != nil {
		return nil
	}
	items, _ := read(proc)
	return items
}

func (p process) passesInputOn() bool {
	ours, err := os.Stdin.Stat()
	if err != nil || !inputIsPiped() {
		return false
	}
	theirs, err := os.Stat(fmt.Sprintf("/proc/%d/fd/0", p.pid))
	return err == nil && os.SameFile(ours, theirs)
}

func namespace() string {
	name, _ := os.Readlink("/proc/self/ns/pid") // empty on a kernel without namespaces
	return name
}
