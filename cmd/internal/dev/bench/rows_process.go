package bench

import (
	"bytes"
	"os/exec"
	"strings"
	"syscall"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/messages"
)

var runRow = &row{
	name: "run", work: "`process.run` of `/bin/true`", target: 1.9, baseline: "os/exec",
	method: "Median of 100 runs to exit code 0, against `exec.Cmd.Run` in the client; both capture stdout and stderr.",
	sides: []side{
		{ours, func(t *trial) sampler {
			run := startDaemon(t, "").caller(&messages.ProcessRun{Launch: launch("/bin/true")}, `"exit_code":0`)
			return medianTime(100, func() { run() })
		}},
		{"os/exec", func(t *trial) sampler {
			return medianTime(100, func() {
				cmd := exec.Command("/bin/true")
				cmd.Stdout, cmd.Stderr = new(bytes.Buffer), new(bytes.Buffer)
				t.check(cmd.Run())
			})
		}},
	},
}

const (
	manyChildren       = 1000
	manyChildrenConfig = "process.max_tracked = 1000\nterminal.max_sessions = 1000"
	sleepCommand       = "sleep 86400"
)

func (d *daemon) startSleepers(n int) {
	for range n {
		do(d, &messages.ProcessStart{Launch: launch(strings.Fields(sleepCommand)...)})
	}
}

var listRow = &row{
	name: "list", work: "`process.list` with 1000 processes", target: 0.5, baseline: "ps",
	method: "Median of 3 listings of the whole machine while 1000 `sleep`s run, against `ps -e` with the same " +
		"columns; the client counts the sleeps in both and parses neither.",
	sides: []side{
		{ours, func(t *trial) sampler {
			d := startDaemon(t, manyChildrenConfig)
			d.startSleepers(manyChildren)
			return listing(t, d.caller(&messages.ProcessList{}, ""))
		}},
		{"ps", func(t *trial) sampler {
			return listing(t, func() []byte {
				const columns = "pid,comm,pcpu,pmem,state,ppid,user,rss,lstart,args"
				out, err := exec.Command("ps", "-eww", "-o", columns).Output()
				t.check(err)
				return out
			})
		}},
	},
}

func listing(t *trial, list func() []byte) sampler {
	return medianTime(3, func() {
		if n := bytes.Count(list(), []byte(sleepCommand)); n < manyChildren {
			t.failf("only %d of %d processes are listed", n, manyChildren)
		}
	})
}

var restartRow = &row{
	name: "restart", work: "from `kill -9` of the worker to the first reply, 32 terminals", target: 0.100, fresh: true,
	method: "With 32 terminals of 1000 lines each, the time from KILL until a new connection has the last terminal's " +
		"screen from the next worker.",
	sides: onFreshHosts("", func(t *trial, h host) float64 {
		d := h.(*daemon)
		last := filledTerminals(t, d, 32, 1000)[31].(*session)
		worker := d.group()[1]
		var screen *messages.Screen
		took := timed(func() {
			t.check(d.SignalWorker(worker, syscall.SIGKILL))
			// The dying worker may yet accept a connection, so ask again, and without Retry's pause.
			err := client.ErrLost
			for client.Interrupted(err) {
				screen, err = client.Do(t.ctx, d, &messages.TerminalScreen{Terminal: last.Terminal})
			}
			t.check(err)
		})
		info, err := d.Info(t.ctx)
		t.check(err)
		shown := strings.Join(screen.Lines, "\n")
		if info.WorkerPid == worker || info.Terminals != 32 || !strings.Contains(shown, lastLine) {
			t.failf("after the kill of worker %d, worker %d has %d terminals and shows %q",
				worker, info.WorkerPid, info.Terminals, screen.Lines)
		}
		return took
	}, ours),
}

var confirmRow = &row{
	name: "confirm", work: "`ping` with confirmation patterns configured", target: 1.1, baseline: "none configured",
	method: "Median of 2000 pings to a daemon with three `confirm.patterns`, against one with none.",
	sides: []side{
		{ours, pings(`confirm.patterns = ['\brm\s+-\w*r', '\bgit\s+push\b', '(?i)drop\s+table']`)},
		{"none configured", pings("")},
	},
}

func pings(config string) func(*trial) sampler {
	return func(t *trial) sampler {
		ping := startDaemon(t, config).caller(&messages.Ping{}, "")
		return medianTime(2000, func() { ping() })
	}
}
