package ctl

import (
	"strings"
	"testing"

	"github.com/deskbrid/deskbrid/messages"
)

func TestTreeLines(t *testing.T) {
	row := func(path, kind, state, name, command string) messages.ActorRow {
		vitals := messages.Vitals{State: state, Name: name, Command: command}
		return messages.ActorRow{Path: path, Kind: kind, Vitals: vitals, Mailbox: 1, Processed: 20, Restarts: 3}
	}
	got := strings.Join(treeLines([]messages.ActorRow{
		row("worker", "root", "running", "", ""),
		row("worker/events", "events", "running", "", ""),
		row("worker/processes", "supervisor", "running", "", ""),
		row("worker/terminals", "supervisor", "running", "", ""),
		row("worker/processes/8", "process", "exited", "", "true"),
		row("worker/processes/100", "process", "running", "", "echo '\x1b[2J'"),
		row("worker/processes/99", "process", "running", "", "sleep 1000000000000000000"),
		row("worker/terminals/pty_1", "terminal", "running", "work", "bash"),
	}, 66), "\n")
	const want = `ACTOR        STATE    MBOX  HANDLED  RESTARTS  CHILD
worker       running     1       20         3
├ terminals  running     1       20         3
│ └ pty_1    running     1       20         3  work: bash
├ processes  running     1       20         3
│ ├ 100      running     1       20         3  echo '\x1b[2J'
│ ├ 99       running     1       20         3  sleep 100000000000…
│ └ 8        exited      1       20         3  true
└ events     running     1       20         3`
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
