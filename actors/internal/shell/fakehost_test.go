package shell

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/actors/host/proc"
	"github.com/deskbrid/deskbrid/actors/internal/screen"
	"github.com/deskbrid/deskbrid/messages"
)

// fakeHost is a Machine together with its Host, on which the test plays the shell and the kernel. It needs
// synctest's clock.
type fakeHost struct {
	*Machine
	terminal Terminal
	screen   *screen.Screen
	stream   []byte
	saved    []byte
	typed    string // by the Machine itself
	name     string // of every process
	probed   bool
	running  int  // runs in the history
	behind   bool // the kernel has output that the Machine has yet to get

	calls   []*messages.Call
	replies []string // the reason or the error's code of each

	questions []string // what has become of them
}

const shellPid, programPid = 100, 200

var (
	bashProgram = proc.Program{PID: shellPid, Name: "bash", Exe: "/bin/bash", Args: []string{"bash"}}
	editorModes = Terminal{Group: shellPid}
	lineModes   = Terminal{Group: programPid, Iflag: unix.ICRNL, Lflag: unix.ICANON | unix.ECHO}
)

func newFakeHost() *fakeHost {
	h := &fakeHost{screen: screen.New(24, 80, 0), terminal: editorModes, name: "program"}
	h.Machine = New(h, h)
	return h
}

func (h *fakeHost) Terminal() Terminal               { return h.terminal }
func (h *fakeHost) Screen() *screen.Screen           { return h.screen }
func (h *fakeHost) InputDrained() bool               { return true }
func (h *fakeHost) OutputDrained() bool              { return !h.behind }
func (h *fakeHost) Kept(from, to int64) []byte       { return h.stream[from:to] }
func (h *fakeHost) OwnHistory() bool                 { return false }
func (h *fakeHost) DiscardInput()                    {}
func (h *fakeHost) Type(p []byte)                    { h.typed += string(p) }
func (h *fakeHost) SetLocalModes(lflag uint32)       { h.terminal.Lflag = lflag }
func (h *fakeHost) Probe(int)                        { h.probed = true }
func (h *fakeHost) Stop(int, proc.Mark, bool, bool)  {}
func (h *fakeHost) Enforced() (messages.Usage, bool) { return messages.Usage{}, false }
func (h *fakeHost) Name(int) string                  { return h.name }
func (h *fakeHost) Cwd(int) string                   { return "" }
func (h *fakeHost) Alarm(time.Time)                  {}
func (h *fakeHost) Publish(messages.Activity)        {}
func (h *fakeHost) Save(record []byte)               { h.saved = record }

func (h *fakeHost) Unrecorded(messages.RunID) bool                                    { return false }
func (h *fakeHost) TerminalRun() messages.RunID                                       { return "" }
func (h *fakeHost) BeginRun(*messages.Call, string) messages.RunID                    { h.running++; return "run" }
func (h *fakeHost) StartRun(messages.RunID, int64)                                    {}
func (h *fakeHost) EndRun(messages.RunID, int64, *int, time.Duration, messages.Usage) { h.running = 0 }

func (h *fakeHost) Send(run *messages.TerminalRun) ([]byte, error) {
	typed := []byte(run.Data)
	if len(run.Keys) > 0 {
		typed = []byte(interrupt)
	}
	h.Input(typed)
	return typed, nil
}

func (h *fakeHost) TypeAnswer(line string) ([]byte, error) { return []byte(line + "\r"), nil }

func (h *fakeHost) PublishQuestion(_ messages.QuestionRow, outcome string) {
	h.questions = append(h.questions, cmp.Or(outcome, "asked"))
}

type presentPeer struct{ messages.Peer }

func (presentPeer) Context() context.Context { return context.Background() }
func (presentPeer) Gone() bool               { return false }

func (h *fakeHost) call(run messages.TerminalRun) {
	run.Timeout, run.MaxBytes = new(messages.Millis(30_000)), 1024
	call := messages.NewCall(&run, presentPeer{}, func(a messages.Answer) {
		if a.Failure != nil {
			h.replies = append(h.replies, string(a.Failure.Code))
		} else {
			h.replies = append(h.replies, string(a.Result.(*messages.TerminalRan).Reason))
		}
	})
	h.calls = append(h.calls, call)
	h.Request(call)
}

func (h *fakeHost) print(text string) {
	offset := int64(len(h.stream))
	h.stream = append(h.stream, text...)
	h.screen.Feed([]byte(text))
	h.Output([]byte(text), offset)
}

// mark prints a mark with the newest nonce that the Machine has typed.
func (h *fakeHost) mark(kind markKind) {
	nonce := h.Nonce
	if h.Job != nil && h.Phase != settingUp && h.Phase != askingStatus {
		nonce = h.Job.Nonce
	}
	h.print(fmt.Sprintf("%s%s;%s;0;/\a", markOpen, nonce, kind))
}

func (h *fakeHost) pass(d time.Duration) {
	time.Sleep(d)
	h.Tick()
}

// see has the kernel give one answer to all probes for a while, or until the state changes.
func (h *fakeHost) see(t Terminal, fg proc.Foreground, lasting time.Duration) {
	h.terminal, fg.Leader = t, bashProgram
	for from, until := h.Phase, time.Now().Add(lasting); h.Phase == from && time.Now().Before(until); {
		h.pass(time.Millisecond)
		if h.probed {
			h.probed = false
			h.Probed(fg)
		}
	}
}

func (h *fakeHost) seePrompt() {
	h.see(editorModes, proc.Foreground{Activity: proc.Reading, Program: bashProgram}, time.Second)
}

func (h *fakeHost) seeProgram(activity proc.Activity) {
	cat := proc.Program{PID: programPid, Name: "cat"}
	h.see(lineModes, proc.Foreground{Activity: activity, Program: cat}, 1500*time.Millisecond)
}

func (h *fakeHost) crash() {
	h.calls, h.probed, h.Machine = nil, false, New(h, h)
	if err := h.Restore(h.saved, int64(len(h.stream))); err != nil {
		panic(err)
	}
}
