package e2e

import (
	"errors"
	"slices"
	"testing"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/messages"
)

// behindCrash sends a request so that it is the first thing that a rebuilt actor handles.
func behindCrash[R any](d *daemon, path string, request messages.RequestFor[R]) (*R, error) {
	d.t.Helper()
	crash := &messages.DebugCrash{Actor: messages.Actor{Path: path}}
	sent, err := d.connect().Send(d.ctx(), messages.Envelope{Request: crash}, messages.Envelope{Request: request})
	check(d.t, err)
	return client.Decode[R](sent[1].Wait(d.ctx()))
}

func TestRebuiltActorKnowsOfTheExitAtOnce(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withFaults())
	id := d.createTerminal("true")
	must(d, &messages.TerminalWait{Terminal: terminal(id)})
	for range 10 {
		resize := &messages.TerminalResize{Terminal: terminal(id), Rows: 5, Cols: 5}
		if _, err := behindCrash(d, id, resize); !errors.Is(err, messages.Exited) {
			t.Fatalf("a resize of an ended terminal gave %v", err)
		}
		if out, err := behindCrash(d, id, &messages.TerminalRead{Terminal: terminal(id)}); err != nil || !out.EOF {
			t.Fatalf("a read of an ended terminal gave %+v, %v", out, err)
		}
	}
}

// A busy daemon often hears of a quick child's exit before that child's actor has its first call.
func TestRunThatEndsBeforeItsActorStartsKeepsItsHead(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	run := &messages.ProcessRun{Launch: launch("seq", "1000")}
	run.BufferSize = 1024
	sent, err := d.connect().Send(d.ctx(), slices.Repeat([]messages.Envelope{{Request: run}}, 200)...)
	check(t, err)
	for _, pending := range sent {
		ran, err := client.Decode[messages.Ran](pending.Wait(d.ctx()))
		check(t, err)
		if ran.OmittedBytes != 0 {
			t.Fatalf("%d bytes were omitted from %.40q", ran.OmittedBytes, ran.Stdout)
		}
	}
}
