package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/deskbrid/deskbrid/messages"
)

func TestRunDrivesAPager(t *testing.T) {
	needSystem(t, "less")
	inEachShell(t, func(s *liveShell) {
		paged := s.open("").expect(run{Command: "seq 1000 | less"}, "input :", "")
		if !paged.AltScreen || paged.Lines[0] != "1" || paged.Cursor.Row != 23 {
			s.t.Errorf("got %+v", paged)
		}
		s.refuses(run{Command: "echo swallowed"}, messages.Busy, s.seenAs("less"))
		if end := s.expect(pressing("G"), `input \(END\)`, ""); end.Lines[22] != "1000" {
			s.t.Errorf("got %+v", end)
		}
		if quit := s.expect(pressing("q"), "done 0", ""); quit.AltScreen || quit.Lines != nil {
			s.t.Errorf("got %+v", quit)
		}
		s.usable()
	})
}

func TestRunDrivesGit(t *testing.T) {
	needSystem(t, "git", "vim")
	inEachShell(t, func(s *liveShell) {
		s.open("export EDITOR='vim -u NONE' GIT_PAGER=cat")
		s.prints("git init -q -b main repo && cd repo && "+
			"git config user.name test && git config user.email test@localhost", "")
		s.prints("seq 30 >file; git add file", "")
		editor := s.expect(run{Command: "git commit -q"}, "input ?", anything)
		if !strings.Contains(editor.Lines[1], "commit message") {
			s.t.Errorf("got %+v", editor)
		}
		s.expect(run{Data: "iCount to thirty", Keys: []string{"Escape"}}, "input Count to thirty", "")
		s.expect(run{Data: ":wq\n"}, "done 0", anything)
		s.prints("git log --format=%s", "Count to thirty\n")

		s.prints("sed -i 's/^1$/one/; s/^30$/thirty/' file", "")
		s.expect(run{Command: "git add -p"}, `input \(1/2\) Stage this hunk.*`, `(?s).*\n\+one\n.*`)
		s.expect(run{Data: "n\n"}, `input \(2/2\) Stage this hunk.*`, `(?s).*\n\+thirty\n.*`)
		s.expect(run{Data: "y\n"}, "done 0", anything)
		s.prints("git diff --cached | grep '^+[a-z]'", "+thirty\n")
	})
}

func TestRunDrivesPython(t *testing.T) {
	needSystem(t, "python3")
	inEachShell(t, func(s *liveShell) {
		s.open("").expect(run{Command: "python3 -q"}, "input >>>", ">>> ")
		s.expect(run{Data: "def f():\n"}, `input \.\.\.`, anything)
		s.expect(run{Data: "  return 6 * 7\n\nf()\n"}, "input >>>", `(?s).*\n42\n>>> `)
		s.expect(run{Data: "import time; time.sleep(0.2); print('up')\n"}, "input >>>", `.*\nup\n>>> `)
		s.expect(pressing("C-c"), "input >>>", `(?s).*KeyboardInterrupt\n>>> `)
		s.expect(run{Data: "exit(3)\n"}, "done 3", `exit\(3\)\n`)

		s.writeFile(s.file("bug.py"), "x = 41\nbreakpoint()\nx += 1\nprint('x is', x)\n")
		s.expect(run{Command: "python3 bug.py"}, `input \(Pdb\)`, anything)
		s.expect(run{Data: "p x\n"}, `input \(Pdb\)`, `p x\n41\n\(Pdb\) `)
		s.expect(run{Data: "c\n"}, "done 0", "c\nx is 42\n")

		s.prints("python3 -m venv --without-pip env && . env/bin/activate"+strings.TrimSpace(s.or("", ".fish")), "")
		s.prints("command -v python", s.file("env/bin/python\n"))
		s.awaitScreen(s.id, `^\(env\) ready> command -v python$`)
		s.prints("deactivate", "")
		s.expect(run{Command: s.or(`echo "$PS1"`, "fish_prompt; echo")}, "done 0", `(\$\(.*__dk_prompt.*\))?ready> \n`)
	})
}

func TestRunDrivesATerminalsOwnREPL(t *testing.T) {
	t.Parallel()
	needSystem(t, "python3")
	s := startDaemon(t, unprivileged()).liveShell(t, "bash")
	s.openWith("", messages.TerminalCreate{Command: "python3", Environment: messages.Environment{Args: []string{"-q"}}})
	s.expect(run{Data: "6 * 7\n"}, "input >>>", `(?s).*6 \* 7\n42\n>>> `)
	s.refuses(run{Command: "ls"}, messages.Busy, "python3")
	s.refuses(run{Data: "1\n", KillAfter: 100}, messages.InvalidParams, "kill_after")
	// Python notices a signal that comes just before a sleep only when that ends, so the sleeps are short.
	const sleeps = "import time; print('a' * 3); [time.sleep(0.1) for _ in range(600)]\n"
	s.expect(run{Data: sleeps, Pattern: "aaa"}, "pattern aaa", anything)
	s.expect(pressing("C-c"), "input >>>", `(?s).*KeyboardInterrupt\n>>> `)
	s.expect(run{Timeout: millis(100)}, "input >>>", "")
	s.expect(run{Data: "exit(5)\n"}, "exit 5", `exit\(5\)\n`)
}

func TestRunDemoShowsAnExchangeAndCleansUp(t *testing.T) {
	t.Parallel()
	d := newDaemon(t)
	script, err := os.ReadFile(moduleRoot + "/docs/demo.sh")
	check(t, err)
	d.writeFile("demo.sh", string(script))
	shown := d.sh("mkdir tmp && TMPDIR=$PWD/tmp ./demo.sh && rmdir tmp")
	const want = `(?s).*"exit_code":3.*"secret":true.*7 letters.*demo>.*terminals.*`
	if shown.status != 0 || !matchesWhole(want, shown.stdout) {
		t.Errorf("got %+v", shown)
	}
}
