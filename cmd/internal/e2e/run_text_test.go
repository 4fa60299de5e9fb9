package e2e

import (
	"strings"
	"testing"

	"github.com/deskbrid/deskbrid/messages"
)

func TestRunLeavesOutWhatWasDrawnOver(t *testing.T) {
	inEachShell(t, func(s *liveShell) {
		s.open("")
		s.prints(`printf 'a 1\nb 1\n\033[2A\033[Ka 2\n\033[Kb 2\n'`, "a 2\nb 2\n")
		s.prints(`printf 'error\n\033[H\033[2J\033[3Jnext\n'`, "error\nnext\n")
		mended := run{Command: `printf 'FAIL x\n\033[A\033[2KPASS x\n'`}
		mended.Grep = "FAIL"
		s.expect(mended, "done 0", "")
		long := run{Command: `printf '%020000d needle %020000d\n' 0 0`}
		long.Grep = "needle"
		s.expect(long, "done 0", `(?s).*omitted.*0 needle 0.*omitted.*`)
	})
}

func TestRunReturnsTheScreenOfAMenuDrawnInPlace(t *testing.T) {
	inBash(t, map[string]string{"": ""}, func(s *liveShell, _ string) {
		const menu = `tty.setcbreak(0); say('\x1b[?25l')
for n in range(3):
    say('\x1b[3A' * (n > 0) + ''.join(f'{"> " if i == n else "  "}{i}\n' for i in range(3)))
    while n < 2 and os.read(0, 1) != b'B': pass
os.read(0, 1); say('\x1b[?25h')`
		shows := func(reply *ran, want string) {
			s.t.Helper()
			expectWithin(s.t, strings.Join(reply.Lines, "\n"), want)
			expectSame(s.t, reply.AltScreen, false)
		}
		shows(s.expect(run{Command: s.python(menu)}, "input", "> 0\n  1\n  2\n"), "> 0\n  1\n  2\n")
		shows(s.expect(pressing("Down", "Down"), "input", "  0\n  1\n> 2\n"), "  0\n  1\n> 2\n")
		expectSame(s.t, s.expect(pressing("Enter"), "done 0", "").Lines, nil)
		expectSame(s.t, s.expect(run{Command: "cat"}, "input", "").Lines, nil)
	})
}

func TestTheHelpersNeverShowInText(t *testing.T) {
	inEachShell(t, func(s *liveShell) {
		s.openWith("", messages.TerminalCreate{BufferSize: 1 << 20})
		read := func(from int64) *messages.TerminalRead {
			return &messages.TerminalRead{Terminal: terminal(s.id), Read: messages.Read{
				Offset: &from, Format: messages.Text, Timeout: messages.MillisOf(patience),
			}}
		}
		followed := make(chan string)
		go func() {
			text, from := "", int64(0)
			for !strings.Contains(text, "\nthe end\n") {
				output, err := try(s.daemon, read(from))
				if err != nil {
					break
				}
				text, from = text+output.Data, output.NextOffset
			}
			followed <- text
		}()
		for range 20 {
			s.prints("echo one", "one\n")
			s.prints("echo 'two'\n: "+strings.Repeat("long ", 300), "two\n")
		}
		s.expect(run{Command: "cat"}, "input", "")
		s.expect(pressing("C-c"), "done 130", anything)
		s.prints("echo the end", "the end\n")
		for _, text := range []string{<-followed, must(s.daemon, read(0)).Data} {
			if strings.Contains(text, "__d") || strings.Count(text, "echo one\none\n") != 20 {
				s.t.Errorf("the text is %q", text)
			}
		}
		if !s.is("bash", "zsh", "dash") {
			return // The other editors break or scroll a long line themselves, and a pattern sees the pieces.
		}
		// The first match counts, and the handshake is long enough to wrap.
		waited := must(s.daemon, &messages.TerminalWait{
			Terminal: terminal(s.id), Offset: new(int64(0)), Pattern: "__d|&:|the end",
		})
		if waited.Match != "the end" {
			s.t.Errorf("a pattern found %q", waited.Match)
		}
	})
}
