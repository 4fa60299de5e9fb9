package testdaemon

import (
	"fmt"
	"slices"

	"github.com/prometheus/procfs"
)

// Runs asks the kernel whether pid is a living child of the keeper.
func (d *Daemon) Runs(pid int) bool {
	p, err := procfs.NewProc(pid)
	if err != nil {
		return false
	}
	stat, err := p.Stat()
	return err == nil && stat.PPID == d.Keeper && stat.State != "Z" && stat.State != "X"
}

// Strays describes every process that came from the daemon, zombies included, other than those expected.
func (d *Daemon) Strays(expected ...int) (strays []string, err error) {
	all, err := procfs.AllProcs()
	for _, p := range all {
		stat, err := p.Stat()
		if err != nil || slices.Contains(expected, p.PID) {
			continue
		}
		environ, _ := p.Environ() // unreadable if it is a zombie or another user's
		if slices.Contains(expected, stat.PPID) || slices.Contains(environ, "HOME="+d.Home) {
			argv, _ := p.CmdLine() // likewise
			stray := fmt.Sprintf("%d (%s, state %s, parent %d) %q", p.PID, stat.Comm, stat.State, stat.PPID, argv)
			strays = append(strays, stray)
		}
	}
	return strays, err
}
