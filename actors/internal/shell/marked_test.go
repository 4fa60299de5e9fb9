package shell

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/deskbrid/deskbrid/actors/host/proc"
	"github.com/deskbrid/deskbrid/messages"
)

const farCommand = "echo far"

func (h *fakeHost) markAs(nonce string, kind markKind, rest string) {
	h.print(fmt.Sprintf("%s%s;%s;%s\a", markOpen, nonce, kind, rest))
}

// seeRelay has the kernel show ssh for a while.
func (h *fakeHost) seeRelay(lasting time.Duration) {
	ssh := proc.Program{PID: programPid, Name: "ssh"}
	fg := proc.Foreground{Activity: proc.Reading, Program: ssh, Besides: proc.Besides{Peer: true}}
	h.see(Terminal{Group: programPid}, fg, lasting)
}

// reachFar takes a new fakeHost through ssh, and on to a state of the first command there. It returns ssh's nonce.
func (h *fakeHost) reachFar(s state) (outer string) {
	h.reach(running)
	outer = h.Job.Nonce
	h.print("far$ ")
	h.seeRelay(time.Second)
	h.call(messages.TerminalRun{Command: farCommand, AssumeShell: true})
	h.seeRelay(2 * time.Second)
	h.markAs(h.pendingChallenge().nonce, markShell, `0;\\`)
	for _, step := range []func(){
		func() {
			h.markAs(h.Nonce, markReady, "0;bash")
			h.mark(markEnd)
			h.markAs(h.Nonce, markPrompt, "0;/")
			h.print("\r\nfar$ ")
			h.seeRelay(time.Second)
		},
		func() { h.markAs(h.Shell.Nonce, markReady, "") },
		func() { h.mark(markStart) },
		func() { h.mark(markEnd) },
	} {
		if h.Phase != s {
			step()
		}
	}
	h.replies = nil
	return outer
}

// inFarStates runs a test in each state, and checks the next state and the replies that it leads to.
func inFarStates(t *testing.T, outcomes map[state]string, test func(h *fakeHost, outer string)) {
	for from, want := range outcomes {
		synctest.Test(t, func(t *testing.T) {
			h := newFakeHost()
			outer := h.reachFar(from)
			if h.Phase != from {
				t.Fatalf("reached %s, not %s", h.Phase, from)
			}
			h.typed = ""
			test(h, outer)
			if got := strings.Join(append([]string{h.State()}, h.replies...), " "); got != want {
				t.Errorf("from %s: got %q, want %q", from, got, want)
			}
			if strings.Contains(h.typed, farCommand) {
				t.Errorf("from %s, the command was typed: %q", from, h.typed)
			}
		})
	}
}

func TestACommandForADroppedLinkNeverReachesTheOuterShell(t *testing.T) {
	outcomes := map[state]string{
		settingUp: "idle exited", opening: "idle done", starting: "idle done", running: "idle done", idle: "idle",
	}
	inFarStates(t, outcomes, func(h *fakeHost, outer string) {
		h.markAs(outer, markEnd, "255;/")
		h.print("\r\n$ ")
		h.seePrompt()
		h.seePrompt()
	})
}

func TestALinkThatDropsWithNoOuterMarkEndsItsCommand(t *testing.T) {
	inFarStates(t, map[state]string{starting: "asking", running: "asking"}, func(h *fakeHost, _ string) {
		h.name = ""
		for range 2 {
			if h.Phase != askingStatus {
				h.seePrompt()
			}
		}
	})
}

func TestACommandThatEndsWithNoStartMarkIsNotTypedAgain(t *testing.T) {
	inFarStates(t, map[state]string{starting: "idle busy"}, func(h *fakeHost, _ string) {
		h.mark(markEnd)
		h.markAs(h.Job.Nonce, markPrompt, "0;/")
		h.print("\r\nfar$ ")
		h.seeRelay(10 * time.Second)
	})
}

func TestASilentLinkIsGivenUpOnOnlyBeforeTheCommandIsTyped(t *testing.T) {
	outcomes := map[state]string{opening: "idle busy", starting: "starting", running: "running"}
	inFarStates(t, outcomes, func(h *fakeHost, _ string) {
		h.print("\r\n")
		h.seeRelay(10 * time.Second)
		h.seeRelay(15 * time.Second)
	})
}

func TestARecordingOfAFarShellEndsNoCommand(t *testing.T) {
	inFarStates(t, map[state]string{running: "running"}, func(h *fakeHost, _ string) {
		h.print(string(h.stream) + "\r\n")
	})
}

func TestAFarCommandIsNotTypedAgainAfterACrash(t *testing.T) {
	outcomes := map[state]string{opening: "idle", starting: "idle", running: "running"}
	inFarStates(t, outcomes, func(h *fakeHost, _ string) {
		h.crash()
		h.markAs(h.Shell.Nonce, markReady, "")
		h.seeRelay(5 * time.Second)
	})
}

func TestAnInterruptedHookStillEndsItsCommand(t *testing.T) {
	inFarStates(t, map[state]string{running: "idle done"}, func(h *fakeHost, _ string) {
		h.Input([]byte(interrupt))
		h.mark(markOutputEnd)
		h.print("\r\nfar$ ") // A second interrupt has cut the hook short.
		h.seeRelay(answerTimeout / 2)
		if h.Phase != running {
			t.Error("the mark may still have come")
		}
		h.seeRelay(answerTimeout)
		if h.Status != 130 {
			t.Errorf("the status is %d", h.Status)
		}
	})
}
