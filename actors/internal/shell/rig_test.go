package shell

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/actors/host/proc"
	"github.com/deskbrid/deskbrid/actors/internal/screen"
	"github.com/deskbrid/deskbrid/messages"
)

// rig is a Machine on a Host where the test plays the shell and the kernel. It needs synctest's clock.
type rig struct {
	*Machine
	terminal Terminal
	screen   *screen.Screen
	stream   []byte
	saved    []byte
	probed   bool
	behind   bool // the kernel has output that the Machine has yet to get

	calls   []*messages.Call
	replies []string // the reason or the error's code of each
}

const shellPid, programPid = 100, 200

var (
	bashProgram = proc.Program{PID: shellPid, Name: "bash", Exe: "/bin/bash", Args: []string{"bash"}}
	editorModes = Terminal{Group: shellPid}
	lineModes   = Terminal{Group: programPid, Iflag: unix.ICRNL, Lflag: unix.ICANON | unix.ECHO}
)

func newRig() *rig {
	r := &rig{screen: screen.New(24, 80, 0), terminal: editorModes}
	r.Machine = New(r)
	return r
}

func (r *rig) Terminal() Terminal         { return r.terminal }
func (r *rig) Screen() *screen.Screen     { return r.screen }
func (r *rig) Drained() (bool, bool)      { return true, !r.behind }
func (r *rig) Kept(from int64) []byte     { return r.stream[from:] }
func (r *rig) Type([]byte)                {}
func (r *rig) SetLocalModes(lflag uint32) { r.terminal.Lflag = lflag }
func (r *rig) Probe(int)                  { r.probed = true }
func (r *rig) Stop(int, proc.Mark)        {}
func (r *rig) Alarm(time.Time)            {}
func (r *rig) Save(record []byte)         { r.saved = record }

func (r *rig) Send(run *messages.TerminalRun) ([]byte, error) {
	typed := []byte(run.Data)
	if len(run.Keys) > 0 {
		typed = []byte(interrupt)
	}
	r.Input(typed)
	return typed, nil
}

type presentPeer struct{ messages.Peer }

func (presentPeer) Context() context.Context { return context.Background() }
func (presentPeer) Gone() bool               { return false }

func (r *rig) call(run messages.TerminalRun) {
	run.Timeout, run.MaxBytes = new(messages.Millis(30_000)), 1024
	call := messages.NewCall(&run, presentPeer{}, func(a messages.Answer) {
		if a.Failure != nil {
			r.replies = append(r.replies, string(a.Failure.Code))
		} else {
			r.replies = append(r.replies, string(a.Result.(*messages.TerminalRan).Reason))
		}
	})
	r.calls = append(r.calls, call)
	r.Request(call)
}

func (r *rig) print(text string) {
	offset := int64(len(r.stream))
	r.stream = append(r.stream, text...)
	r.screen.Feed([]byte(text))
	r.Output([]byte(text), offset)
}

// mark prints a mark with the newest nonce that the Machine has typed.
func (r *rig) mark(kind markKind) {
	nonce := r.Nonce
	if r.Job != nil && r.Phase != greeting && r.Phase != asking {
		nonce = r.Job.Nonce
	}
	r.print(fmt.Sprintf("%s%s;%s;0;/\a", markOpen, nonce, kind))
}

func (r *rig) pass(d time.Duration) {
	time.Sleep(d)
	r.Tick()
}

// see has the kernel give one answer to all probes for a while, or until the state changes.
func (r *rig) see(t Terminal, fg proc.Foreground, lasting time.Duration) {
	r.terminal, fg.Leader = t, bashProgram
	for from, until := r.Phase, time.Now().Add(lasting); r.Phase == from && time.Now().Before(until); {
		r.pass(time.Millisecond)
		if r.probed {
			r.probed = false
			r.Probed(fg)
		}
	}
}

func (r *rig) seePrompt() {
	r.see(editorModes, proc.Foreground{Activity: proc.Reading, Program: bashProgram}, time.Second)
}

func (r *rig) seeProgram(activity proc.Activity) {
	r.see(lineModes, proc.Foreground{Activity: activity, Program: proc.Program{PID: programPid, Name: "cat"}}, 1500*time.Millisecond)
}

func (r *rig) crash() {
	r.calls, r.probed, r.Machine = nil, false, New(r)
	if err := r.Restore(r.saved, int64(len(r.stream))); err != nil {
		panic(err)
	}
}
