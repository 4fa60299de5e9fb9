package shell

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/deskbrid/deskbrid/actors/host/proc"
	"github.com/deskbrid/deskbrid/messages"
)

var events = map[string]func(h *fakeHost){
	"command":  func(h *fakeHost) { h.call(messages.TerminalRun{Command: "true"}) },
	"data":     func(h *fakeHost) { h.call(messages.TerminalRun{Data: "y\n"}) },
	"C-c":      func(h *fakeHost) { h.call(messages.TerminalRun{Keys: []string{"C-c"}}) },
	"wait":     func(h *fakeHost) { h.call(messages.TerminalRun{}) },
	"ask_user": func(h *fakeHost) { h.call(messages.TerminalRun{AskUser: "Well?"}) },
	"client leaves": func(h *fakeHost) {
		for _, call := range h.calls {
			h.Left(call)
		}
	},
	"person types": func(h *fakeHost) { h.Input([]byte("ls")) },
	"output":       func(h *fakeHost) { h.print("text\r\n") },
	"ready mark":   func(h *fakeHost) { h.mark(markReady) },
	"loaded mark":  func(h *fakeHost) { h.mark(markLoaded) },
	"start mark":   func(h *fakeHost) { h.mark(markStart) },
	"end mark":     func(h *fakeHost) { h.mark(markEnd) },
	"old mark":     func(h *fakeHost) { h.print(markOpen + "old;e;0;/\a") },
	"prompt":       (*fakeHost).seePrompt,
	"reader":       func(h *fakeHost) { h.seeProgram(proc.Reading) },
	"sleeper":      func(h *fakeHost) { h.seeProgram(proc.Elsewhere) },
	"timeout":      func(h *fakeHost) { h.pass(30 * time.Second) },
	"kill_after":   func(h *fakeHost) { h.pass(time.Minute) },
	"stopped":      func(h *fakeHost) { h.Stopped(false) },
	"exit":         func(h *fakeHost) { h.Exited(1, messages.Usage{}) },
	"crash":        (*fakeHost).crash,
}

// reach takes a new fakeHost to a state. In all but idle and ended, a caller waits whose command has a minute to
// live.
func (h *fakeHost) reach(s state) {
	switch s {
	case idle:
		h.reach(running)
		h.mark(markEnd)
	case finding:
		h.call(messages.TerminalRun{Command: strings.Repeat("long ", maxPiece), KillAfter: 60_000})
	case settingUp:
		h.reach(finding)
		h.seePrompt()
	case opening:
		h.reach(settingUp)
		h.mark(markEnd)
		h.print("$ ")
	case loading:
		h.reach(opening)
		h.mark(markReady)
	case starting:
		h.reach(loading)
		h.mark(markLoaded)
	case running:
		h.reach(starting)
		h.mark(markStart)
	case stopping:
		h.reach(running)
		h.pass(time.Minute)
		h.call(messages.TerminalRun{})
	case askingStatus:
		h.reach(running)
		h.seePrompt()
	case measuringPrompt:
		h.reach(askingStatus)
		h.mark(markEnd)
	case ended:
		h.reach(running)
		h.Exited(1, messages.Usage{})
	}
}

// outcomes has what each event leads to: the next state, and then the replies. An event that is not
// listed must leave the state as it is and answer nobody.
var outcomes = map[state]map[string]string{
	idle: {
		"ask_user": "finding",
		"command":  "finding", "data": "finding", "C-c": "finding", "wait": "idle done", "exit": "ended",
	},
	finding: {
		"ask_user": "finding busy",
		"command":  "finding busy", "data": "finding busy", "wait": "finding busy",
		"prompt": "greeting", "reader": "idle busy", "timeout": "idle busy", "kill_after": "idle busy",
		"exit": "ended exited", "crash": "idle",
	},
	settingUp: {
		"ask_user": "greeting busy",
		"command":  "greeting busy", "data": "greeting busy", "wait": "greeting busy",
		"end mark": "finding", "prompt": "finding", "reader": "finding",
		"timeout": "greeting busy", "kill_after": "greeting busy", "exit": "ended exited",
	},
	opening: {
		"ask_user": "opening busy",
		"command":  "opening busy", "data": "opening busy", "wait": "opening busy",
		"ready mark": "loading", "start mark": "running", "prompt": "finding", "reader": "finding",
		"timeout": "opening timeout", "kill_after": "opening timeout", "exit": "ended exit", "crash": "starting",
	},
	loading: {
		"ask_user": "loading busy",
		"command":  "loading busy", "data": "loading busy", "wait": "loading busy",
		"loaded mark": "starting", "start mark": "running", "prompt": "finding", "reader": "finding",
		"timeout": "loading timeout", "kill_after": "loading timeout", "exit": "ended exit", "crash": "starting",
	},
	starting: {
		"ask_user": "starting busy",
		"command":  "starting busy", "data": "starting busy", "wait": "starting busy",
		"start mark": "running", "prompt": "finding", "reader": "finding",
		"timeout": "starting timeout", "kill_after": "starting timeout", "exit": "ended exit",
	},
	running: {
		"ask_user": "running busy",
		"command":  "running busy", "data": "running busy", "wait": "running busy",
		"client leaves": "running unavailable", "end mark": "idle done",
		"prompt": "asking", "reader": "running input",
		"timeout": "running timeout", "kill_after": "stopping timeout", "exit": "ended exit",
	},
	stopping: {
		"ask_user": "stopping busy",
		"command":  "stopping busy", "data": "stopping busy", "wait": "stopping busy",
		"client leaves": "stopping unavailable", "timeout": "stopping timeout",
		"kill_after": "stopping timeout", "stopped": "running", "exit": "ended exit",
	},
	askingStatus: {
		"ask_user": "asking busy",
		"command":  "asking busy", "data": "asking busy", "wait": "asking busy", "client leaves": "asking unavailable",
		"end mark": "measuring", "prompt": "running", "reader": "running",
		"timeout": "asking timeout", "kill_after": "asking timeout", "exit": "ended exit",
	},
	measuringPrompt: {
		"ask_user": "measuring busy",
		"command":  "measuring busy", "data": "measuring busy", "wait": "measuring busy",
		"client leaves": "measuring unavailable", "prompt": "idle done",
		"timeout": "measuring timeout", "kill_after": "measuring timeout", "exit": "ended done",
	},
	ended: {
		"ask_user": "ended exited",
		"command":  "ended exited", "data": "ended exited", "C-c": "ended exited", "wait": "ended exit",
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
				want, changes := listed[name]
				if !changes {
					want = string(from)
				}
				synctest.Test(t, func(t *testing.T) { checkOutcome(t, from, event, want) })
			})
		}
	}
}

func checkOutcome(t *testing.T, from state, event func(*fakeHost), want string) {
	h := newFakeHost()
	h.reach(from)
	if h.Phase != from {
		t.Fatalf("reached %s", h.Phase)
	}
	h.replies = nil
	event(h)
	if got := strings.Join(append([]string{h.State()}, h.replies...), " "); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if h.running > 1 || h.running == 1 && (h.Phase == idle || h.Phase == ended) {
		t.Errorf("%d runs are left open in the history", h.running)
	}
	h.pass(time.Minute)
	for _, call := range h.calls {
		if !call.Answered() {
			t.Errorf("%+v outlived its timeout", call.Request)
		}
	}
}

func TestEveryEventWhileAQuestionIsOpen(t *testing.T) {
	// An event that is not listed must leave the question open.
	closes := map[string]string{
		"person types": closedTyped, "end mark": closedGone, "prompt": closedGone, "sleeper": closedGone,
		"kill_after": closedGone, "exit": closedGone,
	}
	for name, event := range events {
		synctest.Test(t, func(t *testing.T) {
			h := newFakeHost()
			h.reach(running)
			h.seeProgram(proc.Reading)
			h.call(messages.TerminalRun{AskUser: "Well?"})
			h.seeProgram(proc.Reading)
			event(h)
			if got, want := strings.Join(h.questions, " "), strings.TrimSpace("asked "+closes[name]); got != want {
				t.Errorf("after %s the question was %q, want %q", name, got, want)
			}
		})
	}
}

func TestARunLetsAPersonFinishTheLine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newFakeHost()
		h.reach(running)
		h.seeProgram(proc.Reading)
		h.call(messages.TerminalRun{AskUser: "Well?"})
		h.seeProgram(proc.Reading)
		h.replies = nil
		for range 5 {
			h.Input([]byte("x"))
			h.seeProgram(proc.Reading)
		}
		if h.replies != nil {
			t.Errorf("between two keys the run got %q", h.replies)
		}
		for range 3 {
			h.seeProgram(proc.Reading)
		}
		if strings.Join(h.replies, " ") != "input" {
			t.Errorf("once the person had left, the run got %q", h.replies)
		}
	})
}

func TestAPromptIsReportedInTimeHoweverLateItComes(t *testing.T) {
	for silence := time.Millisecond; silence < 20*time.Second; silence *= 3 {
		synctest.Test(t, func(t *testing.T) {
			h := newFakeHost()
			h.reach(running)
			h.see(lineModes, proc.Foreground{Activity: proc.Elsewhere}, silence)
			h.print("Go? ")
			h.see(lineModes, proc.Foreground{Activity: proc.Reading}, quietPeriod-time.Millisecond)
			if len(h.replies) > 0 {
				t.Errorf("%q came before the program was quiet", h.replies)
			}
			h.see(lineModes, proc.Foreground{Activity: proc.Reading}, 250*time.Millisecond-quietPeriod)
			if len(h.replies) != 1 {
				t.Errorf("after %v of silence, the replies are %q", silence, h.replies)
			}
		})
	}
}

func TestACommandThatNobodyAwaitsIsProbedEverMoreSeldom(t *testing.T) {
	for name, c := range map[string]struct {
		seen proc.Foreground
		most int // probes in a minute of silence
	}{
		"a question":     {proc.Foreground{Activity: proc.Reading}, 0},
		"a long sleep":   {proc.Foreground{Activity: proc.Elsewhere, Timeout: 10 * time.Minute}, 0},
		"any other wait": {proc.Foreground{Activity: proc.Elsewhere}, 6},
	} {
		synctest.Test(t, func(t *testing.T) {
			h := newFakeHost()
			h.reach(idle)
			h.terminal = editorModes
			h.print("$ ")
			h.call(messages.TerminalRun{Command: "program"})
			h.mark(markStart)
			h.Left(h.calls[1])
			h.see(lineModes, c.seen, time.Second)
			probes := 0
			for range 600 {
				h.pass(100 * time.Millisecond)
				if h.probed {
					h.probed, probes = false, probes+1
					h.Probed(c.seen)
				}
			}
			if h.Phase != running || probes > c.most || c.most > 0 && probes == 0 {
				t.Errorf("%s: %s, after %d probes", name, h.Phase, probes)
			}
		})
	}
}

func TestAShellThatNeverAnswersIsGivenUpOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newFakeHost()
		h.reach(finding)
		for range 2 * maxTries {
			h.seePrompt()
		}
		if h.Phase != idle || len(h.replies) != 1 || h.replies[0] != "busy" {
			t.Errorf("%s, with the replies %q", h.Phase, h.replies)
		}
	})
}

func TestAPromptDoesNotCutOffOutputThatIsOnItsWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newFakeHost()
		h.reach(running)
		h.seeProgram(proc.Working)
		h.behind = true
		h.seePrompt()
		h.print("the last line\r\n")
		h.mark(markEnd)
		if got := h.Last; got == nil || got.NextOffset-got.StartOffset != int64(len("the last line\r\n")) {
			t.Errorf("%s, with the result %+v", h.Phase, got)
		}
	})
}

func TestABackgroundFloodDoesNotHideAPrompt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newFakeHost()
		h.reach(running)
		h.behind = true
		h.seePrompt()
		h.print(strings.Repeat("y", maxPTYBuffer))
		h.seePrompt()
		if h.Phase != askingStatus {
			t.Errorf("it is %s", h.Phase)
		}
	})
}

func TestEchoComesBackAfterACrashInMidCommand(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newFakeHost()
		h.reach(opening)
		h.terminal = lineModes
		h.mark(markReady)
		if h.terminal == lineModes {
			t.Fatal("echo is on while loading")
		}
		h.crash()
		if h.terminal != lineModes {
			t.Errorf("the modes are %+v", h.terminal)
		}
	})
}

func TestMarksAreFoundHoweverOutputIsSplit(t *testing.T) {
	const text = "a\x1b]77\x1b]7717;no mark\r\nb"
	for size := 1; size < 40; size++ {
		synctest.Test(t, func(t *testing.T) {
			h := newFakeHost()
			h.reach(running)
			output := text + markOpen + h.Job.Nonce + ";e;3;/a;b\a$ "
			for rest := output; rest != ""; rest = rest[min(size, len(rest)):] {
				h.print(rest[:min(size, len(rest))])
			}
			if got := h.Last; got == nil || *got.ExitCode != 3 || got.Cwd != "/a;b" ||
				got.NextOffset-got.StartOffset != int64(len(text)) {
				t.Errorf("in pieces of %d: %+v", size, got)
			}
		})
	}
}

func TestOnlyAShellThatReadsCommandsFromItsTerminalIsOne(t *testing.T) {
	for line, want := range map[string]kind{
		"bash": bash, "bash --rcfile rc -il": bash, "bash -o vi": bash, "bash -s arg": bash,
		"zsh-5.9 -f": zsh, "dash -": posix,
		"bash script": "", "bash -ic true": "", "bash -- script": "", "zsh -o xtrace script": "",
		"python3": "", "fish -l": fish, "ksh93": ksh, "mksh-static": ksh, "fish -c true": "",
		"fish -C true": fish, "bash -C script": "",
		"busybox sh": posix, "busybox.static ash -l": posix, "busybox": "", "busybox cat": "", "busybox sh script": "",
	} {
		args := strings.Fields(line)
		if got := kindOf(proc.Program{Exe: "/bin/" + args[0], Args: args}); got != want {
			t.Errorf("%s is %q, not %q", line, got, want)
		}
	}
}

func TestTheGreetingFitsInALine(t *testing.T) {
	for _, name := range []kind{bash, zsh, posix} {
		if size := len(name.helpersLine(newNonce(), "", false)); size > 3900 {
			t.Errorf("%s is sent %d bytes, which with the wipe and the status is more than the kernel takes",
				name, size)
		}
	}
}

func TestALimitThatIsHitBeforeTheStartMarkIsReadIsTheCommands(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newFakeHost()
		h.reach(starting)
		h.HitLimit(messages.Usage{Limit: messages.LimitProcesses}, false, func(int, proc.Mark) bool { return true })
		h.mark(markStart)
		h.seeProgram(proc.Working)
		if h.Phase != stopping {
			t.Errorf("%s, so the rest of the command runs on", h.Phase)
		}
		h.mark(markEnd)
		h.Stopped(true)
		if got := h.Last; got == nil || got.Reason != messages.ReasonKilled || got.Limit != messages.LimitProcesses {
			t.Errorf("%s, with the result %+v", h.Phase, got)
		}
	})
}

func TestATimerGetsItsChanceToDrawOnABusyMachine(t *testing.T) {
	const timer, delay = 700 * time.Millisecond, 200 * time.Millisecond
	ticking := proc.Foreground{
		Activity: proc.Reading, Program: proc.Program{PID: programPid}, Besides: proc.Besides{Peer: true, Timer: timer},
	}
	for name, wait := range map[string]func(h *fakeHost){
		"the program is slow to set it": func(h *fakeHost) {
			h.see(lineModes, proc.Foreground{Activity: proc.Working}, delay)
			h.see(lineModes, ticking, timer)
		},
		"a probe is slow to answer": func(h *fakeHost) {
			h.see(lineModes, ticking, timer-delay)
			h.pass(maxProbeInterval)
			time.Sleep(2 * delay)
			h.Probed(ticking)
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			h := newFakeHost()
			h.reach(running)
			h.print("Step: 1")
			wait(h)
			early := len(h.replies)
			h.see(lineModes, ticking, timer)
			if early > 0 || len(h.replies) != 1 {
				t.Errorf("%s: the replies are %q, of which %d came early", name, h.replies, early)
			}
		})
	}
}

func TestACommandIsNotCancelledWhileItsStartMarkIsOnItsWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newFakeHost()
		h.reach(starting)
		h.behind = true
		h.seeProgram(proc.Reading)
		if h.Phase != starting || strings.Contains(h.typed, interrupt) {
			t.Errorf("it is %s, and has typed %q", h.Phase, h.typed[len(h.typed)-10:])
		}
	})
}
