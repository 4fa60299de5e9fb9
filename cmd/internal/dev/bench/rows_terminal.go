package bench

import (
	"errors"
	"fmt"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/cmd/internal/dev/testdaemon"
	"github.com/deskbrid/deskbrid/messages"
)

var echoRow = &row{
	name: "echo", work: "a keystroke to `cat` and its echo back", target: 1, baseline: tmux,
	method: "Median of 500 letters typed one at a time to `cat` in line mode, each until it is acknowledged and its " +
		"echo has arrived: `terminal.write` and `terminal.read` sent together, against `send-keys` and `%output`.",
	sides: onHosts(func(t *trial, h host) sampler {
		return func() float64 { return median(keystrokes(t, h)) }
	}, ours, tmux, barePTY),
}

var echoBesideRow = &row{
	name: "echo-p99", work: "the same, 99th percentile, beside a flood", target: 0.8, baseline: tmux,
	method: "The 99th percentile of the same keystrokes while a second terminal runs `yes` with a line of 72 " +
		"characters, which is taken in but sent to no client (in tmux it is in another session).",
	sides: onHosts(func(t *trial, h host) sampler {
		return func() float64 {
			yes := h.background("yes", strings.Repeat("flooding ", 8))
			written := func() (int64, error) { return testdaemon.Written(yes.pid()) }
			awaitScreen(t, yes, "flooding")
			before := readMetric(t, written)
			times := keystrokes(t, h)
			if readMetric(t, written) == before {
				t.failf("yes was held up all along")
			}
			yes.kill()
			awaitExit(t, yes.pid())
			return quantile(times, 0.99)
		}
	}, ours, tmux, barePTY),
}

func keystrokes(t *trial, h host) []float64 {
	const letters = "abcdefghijklmnopqrstuvwxyz"
	term := h.open("cat", t.file("ready"), "-")
	term.sendAndAwait("", "ready")
	typed := 0
	times := repeat(500, func() float64 {
		key := letters[typed%len(letters):][:1]
		typed++
		return timed(func() { term.sendAndAwait(key, key) })
	})
	term.kill()
	return times
}

var bash = []string{"bash", "--norc", "--noprofile"}

// prompt is what testdaemon.Environ has bash print after a success.
const prompt = "[0]> "

var trueRow = &row{
	name: "true", work: "`true` in a live bash, to its exit code", target: 1.8, baseline: tmux,
	method: "Median of 200 runs in `bash --norc`: `terminal.run` until `done` with 0, against typing `true; echo " +
		"status=$?` until `status=0` arrives, with the wait for the next prompt left out.",
	sides: append([]side{runTrue}, onHosts(func(_ *trial, h host) sampler {
		term := h.open(bash...)
		term.sendAndAwait("", prompt)
		return func() float64 {
			return median(repeat(200, func() float64 {
				defer term.sendAndAwait("", prompt)
				return timed(func() { term.sendAndAwait("true; echo status=$?\r", "status=0") })
			}))
		}
	}, tmux, barePTY)...),
}

var trueBareRow = &row{
	name: "true-bare", work: "`true` by `terminal.run`, against typing it", target: 3, baseline: barePTY,
	method: "Median of 200 runs in `bash --norc`: `terminal.run` until `done` with 0, against typing only `true` " +
		"until a prompt that shows `$?` arrives.",
	sides: append([]side{runTrue}, onHosts(func(_ *trial, h host) sampler {
		term := h.open(bash...)
		term.sendAndAwait("", prompt)
		return medianTime(200, func() { term.sendAndAwait("true\r", prompt) })
	}, tmux, barePTY)...),
}

var runTrue = side{ours, func(t *trial) sampler {
	d := startDaemon(t, "")
	run := d.caller(&messages.TerminalRun{Terminal: d.create(bash...).Terminal, Command: "true"}, `"exit_code":0`)
	return medianTime(200, func() { run() })
}}

var promptRow = &row{
	name: "prompt", work: "a prompt is reported", target: 0.250,
	method: "Time from sending `terminal.run` of `read -p 'Go? ' x` to its reply with `input` and that prompt.",
	sides: []side{{ours, func(t *trial) sampler {
		d := startDaemon(t, "")
		shell := d.create(bash...).Terminal
		ask := d.caller(&messages.TerminalRun{Terminal: shell, Command: "read -p 'Go? ' x"}, `"prompt":"Go?`)
		answer := d.caller(&messages.TerminalRun{Terminal: shell, Data: "y\n"}, `"exit_code":0`)
		return func() float64 {
			defer answer()
			return timed(func() { ask() })
		}
	}}},
}

var screenRow = &row{
	name: "screen", work: "fetch the screen", target: 0.8, baseline: tmux,
	method: "Median of 1000 fetches of an unchanging 80x24 screen full of log lines, each checked for its last line: " +
		"`terminal.screen` against `capture-pane -p`.",
	sides: onHosts(func(t *trial, h host) sampler {
		term := filledTerminals(t, h, 1, 100)[0]
		return medianTime(1000, func() {
			if !term.shows(lastLine) {
				t.failf("the screen lacks its last line")
			}
		})
	}, ours, tmux),
}

var cliRow = &row{
	name: "cli", work: "one call from the command line", target: 3, baseline: tmux,
	method: "Median of 100 runs of `deskbrid terminal.screen` against `tmux capture-pane -p`, each from its start " +
		"to its exit, for the screen of the row screen.",
	sides: onHosts(func(t *trial, h host) sampler {
		argv := filledTerminals(t, h, 1, 100)[0].(interface{ screenCommand() []string }).screenCommand()
		return medianTime(100, func() {
			out, err := t.command(argv...).Output()
			if t.check(err); !strings.Contains(string(out), lastLine) {
				t.failf("%s printed %s", argv[0], out)
			}
		})
	}, ours, tmux),
}

var openRow = &row{
	name: "open", work: "open a terminal, see its first output, kill it", target: 0.65, baseline: tmux,
	method: "Median of 30 times that `cat FILE -` is started without a shell, its greeting read and the terminal " +
		"killed; `terminal.kill` replies after the death of the whole tree, while the wait for that after " +
		"`kill-pane` is left out.",
	sides: onHosts(func(t *trial, h host) sampler {
		greeting := t.file("ready")
		return func() float64 {
			return median(repeat(30, func() float64 {
				var term terminal
				took := timed(func() {
					term = h.open("cat", greeting, "-")
					term.sendAndAwait("", "ready")
					term.kill()
				})
				awaitExit(t, term.pid())
				return took
			}))
		}
	}, ours, tmux, barePTY),
}

// awaitExit does not sleep, since a host that has gone idle would start its next sample cold.
func awaitExit(t *trial, pid int) {
	fd, err := unix.PidfdOpen(pid, 0)
	if errors.Is(err, unix.ESRCH) || errors.Is(err, unix.EINVAL) { // it is reaped, or being reaped
		return
	}
	t.check(err)
	defer unix.Close(fd)
	for {
		polled := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
		ready, err := unix.Poll(polled, int(testdaemon.Patience.Milliseconds()))
		if ready > 0 {
			return
		} else if !errors.Is(err, unix.EINTR) {
			t.failf("process %d outlived its terminal", pid)
		}
	}
}

// lastLine ends every text that is printed.
const lastLine = "that was all"

// filledTerminals returns n terminals, once each shows the last of so many log lines.
func filledTerminals(t *trial, h host, n, lines int) []terminal {
	var text strings.Builder
	for i := range lines - 1 {
		text.WriteString(logLine(i))
	}
	fmt.Fprintln(&text, lastLine)
	file, terms := t.file(text.String()), make([]terminal, n)
	for i := range terms {
		terms[i] = h.background("cat", file, "-")
	}
	for _, term := range terms {
		awaitScreen(t, term, lastLine)
	}
	return terms
}
