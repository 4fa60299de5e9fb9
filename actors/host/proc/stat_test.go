package proc

import (
	"errors"
	"fmt"
	"testing"

	"golang.org/x/sys/unix"
)

func statLine(tty, threads int) []byte {
	return fmt.Appendf(nil, "7 (a) R (b) S 6 5 4 %d -1 64 0 0 0 0 2 3 0 0 -2 -20 %d 0 900 0 11 18446744073709551615 "+
		"1 2 140737488347136 0 0 0 0 0 0 0 0 0 17 0 0 0 0 0 0 0 0 0 0 0 8 9 256\n", tty, threads)
}

func TestParseProcStat(t *testing.T) {
	t.Parallel()
	want := procStat{
		pid: 7, ppid: 6, group: 5, session: 4, name: "a) R (b", state: 'S', tty: 34816, flags: flagForkedNoExec,
		threads: 1, start: 900, cpu: 5, rss: 11, stackBase: 140737488347136, status: 256,
	}
	if got, err := parseProcStat(statLine(34816, 1)); err != nil || got != want {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
	if got, err := parseProcStat(statLine(-34816, 1)); err != nil || got.tty != 0 {
		t.Errorf("a negative terminal number was read as %d, %v", got.tty, err)
	}
	if _, err := parseProcStat(statLine(0, 0)); !errors.Is(err, unix.ESRCH) {
		t.Errorf("the line of a reaped process gave %v", err)
	}
}
