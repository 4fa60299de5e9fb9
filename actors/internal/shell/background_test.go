package shell

import (
	"testing"
	"testing/synctest"

	"golang.org/x/sys/unix"
)

func TestAZshPromptIsNoBackgroundOutputHoweverItArrives(t *testing.T) {
	const output = "hook\r\n\r\x1b[Jtop\r\nready> \x1b[K\x1b[67Cright\x1b[72D\x1b[?2004hjob\r\n"
	for cut := range len(output) {
		synctest.Test(t, func(t *testing.T) {
			h := newFakeHost()
			h.reach(idle)
			h.Shell.Kind, h.terminal.Iflag = zsh, unix.INLCR
			h.print(output[:cut])
			h.print(output[cut:])
			h.closeGap()
			if h.Background != "hook\njob\n" {
				t.Errorf("cut after %q: got %q", output[:cut], h.Background)
			}
		})
	}
}

func TestABashPromptIsNoBackgroundOutputWhenTheDaemonLagsBehind(t *testing.T) {
	const output = "hook\r\n\x1b[?2004hready> "
	for cut := range len(output) {
		synctest.Test(t, func(t *testing.T) {
			h := newFakeHost()
			h.reach(idle)
			h.behind = true
			h.print(output[:cut])
			h.behind = false
			h.print(output[cut:])
			h.closeGap()
			if h.Background != "hook\n" {
				t.Errorf("cut after %q: got %q", output[:cut], h.Background)
			}
		})
	}
}

func TestALineIsBackgroundOutputThoughItsEndComesLate(t *testing.T) {
	for _, c := range []struct {
		shell  shellProcess
		pieces []string
	}{
		{shellProcess{Kind: posix}, []string{"line", "\r\ntop", "\r\n$ "}},
		{shellProcess{Kind: bash, Editor: true}, []string{"line", "\r\n\x1b[?2004htop", "\r\n$ "}},
		{shellProcess{Kind: posix, ID: "id"}, []string{markOpen + "id;p;0;/\a", "top", "\r\n$ ", "line", "\r\n"}},
	} {
		synctest.Test(t, func(t *testing.T) {
			h := newFakeHost()
			h.reach(idle)
			h.Shell.Kind, h.Shell.Editor, h.Shell.ID, h.Shell.PromptRows = c.shell.Kind, c.shell.Editor, c.shell.ID, 1
			for _, piece := range c.pieces {
				h.print(piece)
			}
			h.closeGap()
			if h.Background != "line\n" {
				t.Errorf("%q gave %q", c.pieces, h.Background)
			}
		})
	}
}
