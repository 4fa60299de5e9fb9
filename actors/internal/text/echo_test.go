package text

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
	"pgregory.net/rapid"
)

// session is a real program on a terminal, and what it has printed.
type session struct {
	*testing.T
	master *os.File
	output string

	typed string // the last write,
	tty   TTY    // the terminal before it,
	mark  int    // and the length of output then
}

// start runs a program once release is called, so that a test can type ahead of it.
func start(t *testing.T, argv ...string) (s *session, release func()) {
	if _, err := exec.LookPath(argv[0]); err != nil && os.Getenv("CI") == "true" {
		t.Fatal(argv[0], "is not installed")
	} else if err != nil {
		t.Skip(argv[0], "is not installed")
	}
	gate, open, err := os.Pipe()
	must(t, err)
	defer gate.Close()
	home := t.TempDir()
	must(t, os.WriteFile(filepath.Join(home, ".zshrc"), []byte("PS1='host$ '\nsetopt interactive_comments\n"), 0o600))
	cmd := exec.Command("sh", append([]string{"-c", `read x <&3; export PS1='host$ '; exec "$@"`, "sh"}, argv...)...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "TERM=xterm-256color", "LANG=C.UTF-8", "HISTFILE="}
	cmd.ExtraFiles = []*os.File{gate}
	blocking, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 24, Cols: 80})
	must(t, err)
	defer blocking.Close()
	fd, err := unix.FcntlInt(blocking.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	must(t, err)
	must(t, unix.SetNonblock(fd, true))
	s = &session{T: t, master: os.NewFile(uintptr(fd), "pty")}
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		s.master.Close()
		open.Close()
	})
	must(t, s.master.SetDeadline(time.Now().Add(30*time.Second)))
	return s, func() { open.Close() }
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (s *session) write(typed string) {
	conn, err := s.master.SyscallConn()
	must(s.T, err)
	var modes *unix.Termios
	must(s.T, conn.Control(func(fd uintptr) { modes, err = unix.IoctlGetTermios(int(fd), unix.TCGETS) }))
	must(s.T, err)
	s.typed, s.mark = typed, len(s.output)
	s.tty = TTY{
		Echo:     modes.Lflag&unix.ECHO != 0,
		LineMode: modes.Lflag&unix.ICANON != 0,
		Paste:    strings.LastIndex(s.output, "\x1b[?2004h") > strings.LastIndex(s.output, "\x1b[?2004l"),
	}
	_, err = s.master.WriteString(typed)
	must(s.T, err)
}

// await reads until the raw output since the last write matches.
func (s *session) await(expr string) {
	s.Helper()
	for re, p := pattern("(?s)"+expr), make([]byte, 4096); !re.MatchString(s.output[s.mark:]); {
		n, err := s.master.Read(p)
		s.output += string(p[:n])
		if err != nil {
			s.Fatalf("waiting for %s in %q: %v", expr, s.output, err)
		}
	}
}

// expect checks that expr matches the output since the last write, and not before the raw
// text real, however that output is split.
func (s *session) expect(expr, real string) {
	s.Helper()
	out := s.output[s.mark:]
	at := strings.LastIndex(out, real)
	for _, cols := range []int{0, 80} {
		for _, size := range []int{1, 7, len(out)} {
			m := NewMatcher(pattern(expr))
			m.SetCols(cols)
			m.SkipEcho([]byte(s.typed), s.tty)
			if _, early := feed(m, out[:at], size); early {
				s.Fatalf("%s matched the echo, by %d with %d columns: %q", expr, size, cols, out[:at])
			}
			if _, ok := feed(m, out[at:], size); !ok {
				s.Fatalf("%s did not match, by %d with %d columns: %q", expr, size, cols, out)
			}
		}
	}
}

type interpreter struct {
	argv    []string
	prompt  string // a pattern for its text
	ready   string // and one for the raw output, once it is reading
	command string // prints 42, then DONE
	block   string // prints "blocked" and runs until the file %s exists
}

const (
	shellCommand = "echo $((6*7)); echo DONE"
	shellBlock   = "echo block''ed; until [ -e %s ]; do sleep 0.01; done\n"
)

var interpreters = []interpreter{
	{[]string{"bash", "--norc"}, `\$ $`, `host\$ `, shellCommand, shellBlock},
	{[]string{"zsh", "-d"}, `\$ $`, `host\$ .*\x1b\[\?2004h`, shellCommand, shellBlock},
	{[]string{"dash"}, `\$ $`, `host\$ `, shellCommand, shellBlock},
	{
		[]string{"python3", "-q"}, `>>> $`, `>>> `, "print(6*7); print('DONE')",
		"import os, time; print('block' 'ed'); " +
			"_ = any(time.sleep(.01) for _ in iter(lambda: os.path.exists('%s'), True))\n",
	},
}

// finish waits for the command, and checks what a wait since the last write would see.
func (in interpreter) finish(s *session) {
	s.Helper()
	s.await(`42\r\nDONE\r\n.*` + in.ready)
	s.expect(`DONE`, "42\r\n")
	s.expect(`^DONE$`, "42\r\n")
	s.expect(`(?s)DONE.*`+in.prompt, "42\r\n")
}

func (in interpreter) inputs() map[string]string {
	inputs := map[string]string{
		"newline": in.command + "\n",
		"return":  in.command + "\r",
		"wrapped": in.command + " #" + strings.Repeat(" DONE é", 30) + "\n",
		"lines":   "DONE=1\nDONE=2\n" + in.command + "\n",
	}
	for _, length := range []int{74, 76, 80} { // up to the margin, after each prompt and after none
		padding := strings.Repeat("x", length-len(in.command)-6)
		inputs["margin "+strconv.Itoa(length)] = in.command + " #" + padding + "DONE\n"
	}
	return inputs
}

func TestEchoOfRealInterpreters(t *testing.T) {
	t.Parallel()
	for _, in := range interpreters {
		in.testEcho(t)
	}
}

func (in interpreter) testEcho(t *testing.T) {
	run := func(name string, test func(s *session, release func())) {
		t.Run(in.argv[0]+"/"+name, func(t *testing.T) {
			t.Parallel()
			test(start(t, in.argv...))
		})
	}
	atPrompt := func(name string, test func(s *session)) {
		run(name, func(s *session, release func()) {
			release()
			s.await(in.ready)
			test(s)
		})
	}
	for name, typed := range in.inputs() {
		atPrompt(name+" at the prompt", func(s *session) {
			for range 2 {
				s.write(typed)
				in.finish(s)
			}
			if name != "lines" {
				s.expect(in.prompt, "42\r\n")
			}
		})
		run(name+" before the start", func(s *session, release func()) {
			s.write(typed)
			s.await(`\n`)
			release()
			in.finish(s)
		})
		atPrompt(name+" during a command", func(s *session) {
			file := filepath.Join(s.TempDir(), "go")
			s.write(strings.Replace(in.block, "%s", file, 1))
			s.await(`blocked\r\n`)
			s.write(typed)
			must(s.T, os.WriteFile(file, nil, 0o600))
			in.finish(s)
		})
	}
	atPrompt("Enter alone", func(s *session) {
		s.write(in.command)
		s.await(`DONE`)
		s.write("\r")
		in.finish(s)
	})
	atPrompt("Enter ahead of the echo", func(s *session) {
		s.write(in.command)
		s.write("\r")
		if !s.tty.Paste && !s.tty.Echo {
			s.tty.Earlier = []byte(in.command) // only this can tell it from output
		}
		in.finish(s)
	})
	if name := in.argv[0]; name != "bash" && name != "zsh" {
		return
	}
	for name, typed := range in.inputs() {
		atPrompt(name+" pasted", func(s *session) {
			s.write("\x1b[200~" + strings.TrimSpace(typed) + "\x1b[201~\r")
			in.finish(s)
		})
	}
	atPrompt("history", func(s *session) {
		for _, typed := range []string{in.command + "\n", "\x1b[A\r"} {
			s.write(typed)
			in.finish(s)
		}
	})
	atPrompt("a line that starts like the prompt", func(s *session) {
		s.write("host=1; " + in.command + "\n$ 2>/dev/null\n")
		s.await(`null.*` + in.ready)
		s.expect(`(?s)DONE.*\n.*\n.*\$ \z`, "42\r\n")
	})
}

func TestOutputIsNotTakenForEcho(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, script, typed, expr, real string }{
		{"cat", "echo ready; exec cat", "hello\n", `^hello$`, "hello\r\n"},
		{"a quotation", `echo ready; read x; echo "> $x"`, "hello\n", `hello`, "> hello"},
		{"a password", `stty -echo; echo ready; read x; echo "$x"`, "hello\n", `^hello$`, "hello"},
		{"a key", "stty raw -echo; echo ready; head -c1", "q", `q`, "q"},
		{"an echoed key", "stty -icanon; echo ready; head -c1 >/dev/null; printf quit", "q", `q`, "quit"},
		{"raw with echo", "stty raw; echo ready; head -c3 | tr '\\r' .", "hi\r", `hi`, "hi."},
		{"a menu", "stty raw -echo; echo ready; head -c1 >/dev/null; echo chosen", "\r", `chosen`, "chosen"},
		{"an interrupt", "trap 'echo caught' INT; echo ready; read x", "\x03", `caught`, "caught"},
		{"a silent editor", "stty -echo; PS1='ready\n' exec bash --norc", "echo DONE\n", `DONE`, "DONE"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			s, release := start(t, "sh", "-c", c.script+"; read x")
			release()
			s.await(`ready\r*\n`)
			s.write(c.typed)
			if c.name == "cat" {
				s.await(`hello.*hello\r\n`)
			}
			s.await(regexp.QuoteMeta(c.real))
			s.expect(c.expr, c.real)
		})
	}
}

func TestEchoInOtherPlaces(t *testing.T) {
	t.Parallel()
	cooked, editor := TTY{Echo: true, LineMode: true}, TTY{Paste: true}
	long := strings.Repeat("DONE ", maxHeld/3)
	for _, c := range []struct {
		name         string
		tty          TTY
		typed, quiet string // DONE must not match in quiet
		real         string
	}{
		{"no Enter", editor, "echo DONE", "echo DONE", "\r\nDONE"},
		{"no Enter in line mode", cooked, "DONE", "DONE", "DONE"},
		{"amid output", cooked, "echo DONE\n", "tick\r\ntiecho DONE\r\nck\r\n", "DONE"},
		{"corrected", cooked, "echo DONX\x7fE\n", "echo DONX\b \bE\r\n", "DONE"},
		{"after C-c", editor, "x\x03echo DONE\r", "x^C\x1b[?2004l\r\n\x1b[?2004h❯ echo DONE\r\n\x1b[?2004l\r", "DONE"},
		{"a heredoc", TTY{}, "cat <<E\nDONE\nE\n", "cat <<E\r\n> DONE\r\n> E\r\n", "DONE"},
		{"a very long line", TTY{}, long + "\n", long + "\r\n", "DONE"},
		{"after a very long line", cooked, "x\n", "x\r\n" + strings.Repeat("y", 3*maxHeld/2), "DONE"},
		{"a full screen", TTY{Paste: true, AltScreen: true}, ":w\r", ":w\r", "DONE"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := session{T: t, typed: c.typed, tty: c.tty, output: c.quiet + c.real}
			s.expect("DONE", c.real)
		})
	}
}

func TestOutputAfterAnyEchoIsSeen(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		var tty TTY
		for _, flag := range []*bool{&tty.Echo, &tty.LineMode, &tty.Paste} {
			*flag = rapid.Bool().Draw(t, "flag")
		}
		tty.Earlier = []byte(noise(t))
		typed := noise(t)
		m := NewMatcher(pattern("^END$"))
		m.SkipEcho([]byte(typed), tty)
		// Every typed line is echoed as some line or other.
		lines := strings.Repeat("\n", 1+strings.Count(typed, "\n")+strings.Count(typed, "\r"))
		for _, chunk := range split(t, typed+noise(t)+lines+"END\n") {
			m.Feed(chunk)
		}
		if _, ok := m.Feed(nil); !ok {
			t.Fatal("swallowed")
		}
	})
}
