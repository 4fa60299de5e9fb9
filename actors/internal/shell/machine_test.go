package shell

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/deskbrid/deskbrid/actors/host/proc"
	"github.com/deskbrid/deskbrid/messages"
)

var events = map[string]func(r *rig){
	"command": func(r *rig) { r.call(messages.TerminalRun{Command: "true"}) },
	"data":    func(r *rig) { r.call(messages.TerminalRun{Data: "y\n"}) },
	"C-c":     func(r *rig) { r.call(messages.TerminalRun{Keys: []string{"C-c"}}) },
	"wait":    func(r *rig) { r.call(messages.TerminalRun{}) },
	"client leaves": func(r *rig) {
		for _, call := range r.calls {
			r.Left(call)
		}
	},
	"person types": func(r *rig) { r.Input([]byte("ls")) },
	"output":       func(r *rig) { r.print("text\r\n") },
	"ready mark":   func(r *rig) { r.mark(markReady) },
	"loaded mark":  func(r *rig) { r.mark(markLoaded) },
	"start mark":   func(r *rig) { r.mark(markStart) },
	"end mark":     func(r *rig) { r.mark(markEnd) },
	"old mark":     func(r *rig) { r.print(markOpen + "old;e;0;/\a") },
	"prompt":       (*rig).seePrompt,
	"reader":       func(r *rig) { r.seeProgram(proc.Reading) },
	"sleeper":      func(r *rig) { r.seeProgram(proc.Elsewhere) },
	"timeout":      func(r *rig) { r.pass(30 * time.Second) },
	"kill_after":   func(r *rig) { r.pass(time.Minute) },
	"stopped":      func(r *rig) { r.Stopped(false) },
	"exit":         func(r *rig) { r.Exited(1) },
	"crash":        (*rig).crash,
}

// reach takes a new rig to a state. In all but idle and ended, a caller waits whose command has a minute to live.
func (r *rig) reach(s state) {
	switch s {
	case idle:
		r.reach(running)
		r.mark(markEnd)
	case finding:
		r.call(messages.TerminalRun{Command: strings.Repeat("long ", maxPiece), KillAfter: 60_000})
	case greeting:
		r.reach(finding)
		r.seePrompt()
	case opening:
		r.reach(greeting)
		r.mark(markEnd)
		r.print("$ ")
	case loading:
		r.reach(opening)
		r.mark(markReady)
	case starting:
		r.reach(loading)
		r.mark(markLoaded)
	case running:
		r.reach(starting)
		r.mark(markStart)
	case stopping:
		r.reach(running)
		r.pass(time.Minute)
		r.call(messages.TerminalRun{})
	case asking:
		r.reach(running)
		r.seePrompt()
	case measuring:
		r.reach(asking)
		r.mark(markEnd)
	case ended:
		r.reach(running)
		r.Exited(1)
	}
}

// outcomes has what each event leads to: the next state, and then the replies. An event that is not
// listed must leave the state as it is and answer nobody.
var outcomes = map[state]map[string]string{
	idle: {
		"command": "finding", "data": "finding", "C-c": "finding", "wait": "idle done", "exit": "ended",
	},
	finding: {
		"command": "finding busy", "data": "finding busy", "wait": "finding busy",
		"prompt": "greeting", "reader": "idle busy", "timeout": "idle busy", "kill_after": "idle busy",
		"exit": "ended exited", "crash": "idle",
	},
	greeting: {
		"command": "greeting busy", "data": "greeting busy", "wait": "greeting busy",
		"end mark": "finding", "prompt": "finding", "reader": "finding", "timeout": "greeting busy", "kill_after": "greeting busy",
		"exit": "ended exited",
	},
	opening: {
		"command": "opening busy", "data": "opening busy", "wait": "opening busy",
		"ready mark": "loading", "start mark": "running", "prompt": "finding", "reader": "finding",
		"timeout": "opening timeout", "kill_after": "opening timeout", "exit": "ended exit", "crash": "starting",
	},
	loading: {
		"command": "loading busy", "data": "loading busy", "wait": "loading busy",
		"loaded mark": "starting", "start mark": "running", "prompt": "finding", "reader": "finding",
		"timeout": "loading timeout", "kill_after": "loading timeout", "exit": "ended exit", "crash": "starting",
	},
	starting: {
		"command": "starting busy", "data": "starting busy", "wait": "starting busy",
		"start mark": "running", "prompt": "finding", "reader": "finding",
		"timeout": "starting timeout", "kill_after": "starting timeout", "exit": "ended exit",
	},
	running: {
		"command": "running busy", "data": "running busy", "wait": "running busy", "client leaves": "running unavailable",
		"end mark": "idle done", "prompt": "asking", "reader": "running input",
		"timeout": "running timeout", "kill_after": "stopping timeout", "exit": "ended exit",
	},
	stopping: {
		"command": "stopping busy", "data": "stopping busy", "wait": "stopping busy", "client leaves": "stopping unavailable",
		"timeout": "stopping timeout", "kill_after": "stopping timeout", "stopped": "running", "exit": "ended exit",
	},
	asking: {
		"command": "asking busy", "data": "asking busy", "wait": "asking busy", "client leaves": "asking unavailable",
		"end mark": "measuring", "prompt": "running", "reader": "running",
		"timeout": "asking timeout", "kill_after": "asking timeout", "exit": "ended exit",
	},
	measuring: {
		"command": "measuring busy", "data": "measuring busy", "wait": "measuring busy", "client leaves": "measuring unavailable",
		"prompt": "idle done", "timeout": "measuring timeout", "kill_after": "measuring timeout", "exit": "ended done",
	},
	ended: {
		"command": "ended exited", "data": "ended exited", "C-c": "ended exited", "wait": "ended exit",
	},
}

func TestEveryEventInEveryState(t *testing.T) {
	for from, listed := range outcomes {
		for name := range listed {
			if events[name] == nil {
				t.Errorf("%q is no event", name)
			}
		}
		for name, event := range events {
			t.Run(string(from)+"/"+name, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					r := newRig()
					r.reach(from)
					if r.Phase != from {
						t.Fatalf("reached %s", r.Phase)
					}
					r.replies = nil
					event(r)
					want, changes := listed[name]
					if !changes {
						want = string(from)
					}
					if got := strings.Join(append([]string{r.State()}, r.replies...), " "); got != want {
						t.Errorf("got %q, want %q", got, want)
					}
					r.pass(time.Minute)
					for _, call := range r.calls {
						if !call.Answered() {
							t.Errorf("%+v outlived its timeout", call.Request)
						}
					}
				})
			})
		}
	}
}

func TestAPromptIsReportedInTimeHoweverLateItComes(t *testing.T) {
	for silence := time.Millisecond; silence < 20*time.Second; silence *= 3 {
		synctest.Test(t, func(t *testing.T) {
			r := newRig()
			r.reach(running)
			r.see(lineModes, proc.Foreground{Activity: proc.Elsewhere}, silence)
			r.print("Go? ")
			r.see(lineModes, proc.Foreground{Activity: proc.Reading}, quiet-time.Millisecond)
			if len(r.replies) > 0 {
				t.Errorf("%q came before the program was quiet", r.replies)
			}
			r.see(lineModes, proc.Foreground{Activity: proc.Reading}, 250*time.Millisecond-quiet)
			if len(r.replies) != 1 {
				t.Errorf("after %v of silence, the replies are %q", silence, r.replies)
			}
		})
	}
}

func TestNothingIsProbedForACommandThatNobodyAwaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig()
		r.reach(idle)
		r.terminal = editorModes
		r.print("$ ")
		r.call(messages.TerminalRun{Command: "sleep 600"})
		r.mark(markStart)
		r.Left(r.calls[1])
		r.pass(time.Minute)
		if r.Phase != running || r.probed {
			t.Errorf("%s, and probed is %v", r.Phase, r.probed)
		}
	})
}

func TestAShellThatNeverAnswersIsGivenUpOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig()
		r.reach(finding)
		for range 2 * maxTries {
			r.seePrompt()
		}
		if r.Phase != idle || len(r.replies) != 1 || r.replies[0] != "busy" {
			t.Errorf("%s, with the replies %q", r.Phase, r.replies)
		}
	})
}

func TestAPromptDoesNotCutOffOutputThatIsOnItsWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig()
		r.reach(running)
		r.seeProgram(proc.Working)
		r.behind = true
		r.seePrompt()
		r.print("the last line\r\n")
		r.mark(markEnd)
		if got := r.Last; got == nil || got.NextOffset-got.StartOffset != int64(len("the last line\r\n")) {
			t.Errorf("%s, with the result %+v", r.Phase, got)
		}
	})
}

func TestABackgroundFloodDoesNotHideAPrompt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig()
		r.reach(running)
		r.behind = true
		r.seePrompt()
		r.print(strings.Repeat("y", ptyHolds))
		r.seePrompt()
		if r.Phase != asking {
			t.Errorf("it is %s", r.Phase)
		}
	})
}

func TestEchoComesBackAfterACrashInMidCommand(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig()
		r.reach(opening)
		r.terminal = lineModes
		r.mark(markReady)
		if r.terminal == lineModes {
			t.Fatal("echo is on while loading")
		}
		r.crash()
		if r.terminal != lineModes {
			t.Errorf("the modes are %+v", r.terminal)
		}
	})
}

func TestMarksAreFoundHoweverOutputIsSplit(t *testing.T) {
	const text = "a\x1b]77\x1b]7717;no mark\r\nb"
	for size := 1; size < 40; size++ {
		synctest.Test(t, func(t *testing.T) {
			r := newRig()
			r.reach(running)
			for rest := text + markOpen + r.Job.Nonce + ";e;3;/a;b\a$ "; rest != ""; rest = rest[min(size, len(rest)):] {
				r.print(rest[:min(size, len(rest))])
			}
			if got := r.Last; got == nil || *got.ExitCode != 3 || got.Cwd != "/a;b" || got.NextOffset-got.StartOffset != int64(len(text)) {
				t.Errorf("in pieces of %d: %+v", size, got)
			}
		})
	}
}

func TestOnlyAShellThatReadsCommandsFromItsTerminalIsOne(t *testing.T) {
	for line, want := range map[string]kind{
		"bash": bash, "bash --rcfile rc -il": bash, "bash -o vi": bash, "bash -s arg": bash, "zsh-5.9 -f": zsh, "dash -": posix,
		"bash script": "", "bash -ic true": "", "bash -- script": "", "zsh -o xtrace script": "", "fish": "", "python3": "",
	} {
		args := strings.Fields(line)
		if got := kindOf(proc.Program{Exe: "/bin/" + args[0], Args: args}); got != want {
			t.Errorf("%s is %q, not %q", line, got, want)
		}
	}
}

func TestTheGreetingFitsInALine(t *testing.T) {
	for name, d := range dialects {
		if size := len(d.lessonLine(newNonce(), "")); size > 3900 {
			t.Errorf("%s is sent %d bytes, which with the wipe and the status is more than the kernel takes", name, size)
		}
	}
}
