package bench

import (
	"fmt"
	"time"

	"github.com/deskbrid/deskbrid/messages"
)

var workspacesRow = &row{
	name: "workspaces", work: "memory with 200 workspaces of 5 terminals",
	unit: inBytes, target: 1.1, baseline: "one workspace", fresh: true, rounds: 3,
	method: "As memory, a second after 1000 terminals with `cat` have started, against the same in one workspace.",
	sides:  []side{{ours, inWorkspaces(200)}, {"one workspace", inWorkspaces(1)}},
}

func inWorkspaces(n int) func(*trial) sampler {
	return func(t *trial) sampler {
		return t.scoped(func() float64 {
			d := startDaemon(t, manyChildrenConfig)
			for i := range manyChildren {
				_, err := d.Call(t.ctx, messages.Envelope{
					Request: &messages.TerminalCreate{Command: "cat"},
					Origin:  messages.Origin{Workspace: fmt.Sprint("project", i%n)},
				})
				t.check(err)
			}
			time.Sleep(settleTime)
			return measureMemory(t, d, d.group().Memory)
		})
	}
}

var watchedRow = &row{
	name: "watched", work: "CPU to watch the limits of 100 trees, as a share of a core",
	unit: inCores, target: 0.05, fresh: true, rounds: 3,
	method: "The CPU clocks of the keeper and the worker over two seconds in which 100 trees of three processes have " +
		"limits and no cgroup. One in ten forks ten times a second, and the others sleep.",
	sides: onFreshHosts("limits = {memory = '512MB', processes = 100}", func(t *trial, h host) float64 {
		d := h.(*daemon)
		for i := range 100 {
			third := sleepCommand + " & wait"
			if i%10 == 0 {
				third = "while sleep 0.1; do :; done"
			}
			do(d, &messages.ProcessStart{Launch: launch("sh", "-c", sleepCommand+" & "+third)})
		}
		time.Sleep(settleTime)
		return shareOfCore(t, d)
	}, ours),
}
