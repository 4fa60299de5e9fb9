package messages

import (
	"slices"
	"syscall"
	"testing"
	"time"
)

func TestMatchEvents(t *testing.T) {
	for filter, want := range map[string][]string{
		"*":                eventNames,
		"process.*":        {ProcessStarted, ProcessExited},
		"terminal.exited":  {TerminalExited},
		"process":          nil,
		"proc*":            nil,
		"*.exited":         nil,
		"process.exited.*": nil,
		"debug.*":          nil,
		"":                 nil,
	} {
		if got := MatchEvents(filter); !slices.Equal(got, want) {
			t.Errorf("%q matches %q; want %q", filter, got, want)
		}
	}
}

func TestSignalNames(t *testing.T) {
	for name, want := range map[Signal]syscall.Signal{
		"TERM": syscall.SIGTERM, "hup": syscall.SIGHUP, "SigUsr1": syscall.SIGUSR1, "SIG": 0, "SIGSIGINT": 0, "": 0,
	} {
		if got := name.Number(); got != want {
			t.Errorf("%q is signal %d; want %d", name, got, want)
		}
	}
}

func TestStatusOf(t *testing.T) {
	const coreDumped = 0x80
	for ws, want := range map[syscall.WaitStatus]struct {
		code   int
		signal Signal
	}{0: {0, ""}, 3 << 8: {3, ""}, 9: {137, "KILL"}, 11 | coreDumped: {139, "SEGV"}, 40: {168, "40"}} {
		if got := StatusOf(ws); *got.ExitCode != want.code || got.Signal != want.signal {
			t.Errorf("status %#x gave %d %q; want %v", ws, *got.ExitCode, got.Signal, want)
		}
	}
}

func TestTheLongestTimeoutLiesInTheFuture(t *testing.T) {
	if d := Millis(maxInteger).Duration(); d < 50*365*24*time.Hour || d+d < d {
		t.Errorf("it lasts %v", d)
	}
}

func TestPatternsAnchorAtLineEnds(t *testing.T) {
	if got := Pattern(`^b+$`).Regexp().FindString("ab\nbb\nc"); got != "bb" {
		t.Errorf("matched %q", got)
	}
}
