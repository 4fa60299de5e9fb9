package e2e

import (
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/deskbrid/deskbrid/messages"
)

func TestRunReportsAPrompt(t *testing.T) {
	needSystem(t, "python3")
	inEachShell(t, func(s *liveShell) {
		ask := s.or("read -p 'Go? ' x", "read -P 'Go? ' x") + "; echo got $x"
		if s.is("zsh", "ksh", "mksh") {
			ask = "read 'x?Go? '; echo got $x"
		}
		s.open("").expect(run{Command: ask}, `input Go\?`, `Go\? `)
		s.expect(run{Timeout: millis(100)}, `input Go\?`, "")
		s.refuses(run{Command: "echo no"}, messages.Busy, s.seenAs(s.name))
		if !s.far() && !s.is("fish", "ksh") { // whose read has an editor
			s.refuses(run{Command: "echo no"}, messages.Busy, "running a builtin")
			s.refuses(run{Data: strings.Repeat("x", 5000)}, messages.TooLarge, "4095")
		}
		s.refuses(pressing("NoSuchKey"), messages.InvalidParams, "not a key")
		s.expect(run{Data: "yes", Keys: []string{"Enter"}}, "done 0", "yes\ngot yes\n")

		s.refuses(run{Data: "touch late\n"}, messages.Exited, "not sent")
		s.expect(pressing("C-c"), "done 0", anything)
		s.prints("ls", "")

		s.expect(run{Command: "cat"}, "input", "")
		s.expect(run{Data: "line\n"}, "input", "line\nline\n")
		s.expect(run{OnInput: new(false), Timeout: millis(100)}, "timeout", "")
		s.expect(run{Pattern: "never", Timeout: millis(100)}, "timeout", "")
		s.expect(run{Pattern: "never", OnInput: new(true)}, "input", "")
		s.expect(pressing("C-d"), "done 0", "")

		s.expect(run{Command: `python3 -Sc 'import getpass; print(len(getpass.getpass()))'`},
			"input secret Password:", "Password: ")
		s.expect(run{Data: "hunter2\n"}, "done 0", "\n7\n")

		// Shells and their builtins that ask are not at their prompt.
		for _, asker := range []string{
			s.or("sh -c 'read x'", "read x"), s.or("(read x)", "sh -c 'read x'"),
			s.or("x=$(head -1)", "set x (head -1)"), "true | head -1 /dev/tty",
			s.pick("read -n 1 x", "read -k 1 x", "read x"),
			s.pick("read -e x", "x=; vared x", "read x"),
			s.pick("read -s x", "read -s x", "read x"),
			s.pick("select x in a; do break; done", "select x in a; do break; done", "read x"),
		} {
			s.expect(run{Command: asker + "; " + s.translate("(exit 4)")}, "input.*", anything)
			s.refuses(run{Command: "true"}, messages.Busy, "foreground")
			s.expect(run{Data: "1", Keys: []string{"Enter"}}, "done 4", anything)
			s.usable()
		}
	})
}

func TestRunTakesNoOutputForAPrompt(t *testing.T) {
	inEachShell(t, func(s *liveShell) {
		if s.via != "" {
			return // Only the kernel can tell these from questions.
		}
		s.open("").prints("printf 'Password: '; sleep 0.4", "Password: ")
		s.prints("sleep 0.4 | cat", "")
		s.prints("stty -echo; printf 'ready> '; sleep 0.4; stty echo", "ready> ")
	})
}

func TestRunWaitsForAPatternAndKeepsOutputAtATimeout(t *testing.T) {
	inEachShell(t, func(s *liveShell) {
		command := "echo tick; " + held + "; echo DONE; " + held + "; echo end"
		s.open("").expect(run{Command: command, Pattern: "tick\n"}, "pattern tick", "tick\n")
		s.expect(run{Pattern: "DONE|tick", Timeout: millis(50)}, "timeout", "")
		s.refuses(run{Command: "true"}, messages.Busy, "foreground")
		s.release()
		await(s.t, "the line and its end", func() bool { return strings.HasSuffix(s.stream(), "DONE\r\n") })
		s.expect(run{Pattern: "^DO.E$"}, "pattern DONE", "DONE\n")
		s.expect(run{Timeout: millis(0)}, "timeout", "")
		s.release()
		s.awaitScreen(s.id, "^end$")
		s.expect(run{}, "done 0", "end\n")

		s.expect(run{Command: "echo other", Pattern: "echo|ready"}, "done 0", "other\n")
		s.expect(run{Command: "read x; sleep 0.05; echo $x!"}, "input", "")
		s.expect(run{Data: "word\n", Pattern: "word.?"}, "pattern word!", "word\nword!\n?")
		s.expect(run{}, "done 0", "\n?")

		s.expect(run{Command: held + "; echo at last", Timeout: millis(0)}, "timeout", "")
		s.release()
		s.expect(run{}, "done 0", "at last\n")
	})
}

// awaitReading returns once the shell blocks, which is a little after it has printed its prompt.
func (s *liveShell) awaitReading() {
	s.t.Helper()
	shell := process(must(s.daemon, &messages.TerminalList{ID: s.id}).Sessions[0].Pid)
	await(s.t, "the shell to read", func() bool {
		return must(s.daemon, &messages.ProcessInfo{Process: shell}).State == "sleeping"
	})
}

func TestRunThenWaitDoesNotMatchTheEcho(t *testing.T) {
	inEachShell(t, func(s *liveShell) {
		s.open("").usable()
		const command = "sleep 0.2; echo DONE"
		for round := range 3 {
			s.awaitScreen(s.id, `ready>\s*\z`)
			// ksh prints its prompt before it turns the kernel's echo off, and would echo a line twice in between.
			s.awaitReading()
			began := time.Now()
			if round < 2 {
				s.write(s.id, command+"\n")
			} else {
				s.expect(run{Command: command, Timeout: millis(0)}, "timeout|done 0", anything)
			}
			waited := must(s.daemon, &messages.TerminalWait{Terminal: terminal(s.id), Pattern: "DONE"})
			if took := time.Since(began); waited.Match != "DONE" || took < 200*time.Millisecond {
				s.t.Errorf("%+v came after %v", waited, took)
			}
		}
	})
}

func TestRunInterruptsAndSuspends(t *testing.T) {
	inEachShell(t, func(s *liveShell) {
		s.open("")
		for _, command := range []string{
			"sleep 60", "sleep 60; echo unreached", "sleep 60 | cat",
			s.busyLoop(), "read x",
			"while :; do sleep 60; done", // bash ignores a C-c that comes just as a child exits by itself.
		} {
			s.starts("echo started; " + command)
			s.expect(pressing("C-c"), "done 130", `(\^C)?\n?`)
			s.prints("echo $?", "130\n")
		}
		s.starts(`sh -c 'trap "echo caught; exit 5" INT; echo started; while :; do sleep 0.05; done'`)
		s.expect(pressing("C-c"), "done 5", `\^Ccaught\n`)

		s.expect(run{Command: "head -1"}, "input", "")
		s.expect(pressing("C-z"), s.suspended(), anything)
		s.usable()
		s.expect(run{Command: "fg"}, "input", `(?s).*(head.*)?\n`)
		s.expect(run{Data: "back\n"}, "done 0", "back\nback\n")
	})
}

// busyLoop keeps the shell itself at work. busybox 1.35 hangs for good after about one in forty interrupts of such a
// loop, on a bare PTY too, so its loop waits in a builtin.
func (s *liveShell) busyLoop() string {
	if s.is("ash") {
		return "while :; do read -t 60; done"
	}
	return "while :; do :; done"
}

// suspended is the summary of a command that C-z has stopped.
func (s *liveShell) suspended() string {
	if s.is("ksh", "mksh", "fish") {
		return "done [05]" // They set no status for it, or leave the last.
	}
	return "done (148|20)"
}

func TestRunKillsAfterAWhile(t *testing.T) {
	inEachShell(t, func(s *liveShell) {
		t := s.t
		if s.far() {
			return // See TestRunInterruptsWhatKillAfterCannotReach.
		}
		s.open("")
		s.expect(run{Command: "kept=yes; sleep 60 & echo $! >older"}, "done 0", anything)
		s.expect(run{Command: "echo quick", KillAfter: 60_000}, "done 0", "quick\n")
		s.expect(run{Command: "sleep 60", KillAfter: 200}, "killed 143", anything)
		for _, c := range [][2]string{
			{"sleep 60", "143"},
			{"sleep 60; echo unreached", "143"},
			{"cat", "143"},
			{"read x", "143"},
			{s.busyLoop(), "143"},
			{"while :; do sleep 1; done", "143"},
			{`sh -c 'trap "" TERM INT; echo deaf; sleep 60'`, "137"},
		} {
			ready := map[string]string{"143": "begun", "137": "deaf"}[c[1]]
			s.expect(run{Command: "echo begun; " + c[0], Pattern: messages.Pattern(ready)}, "pattern "+ready, anything)
			killed := s.expect(run{KillAfter: 200, OnInput: new(false)}, "killed "+c[1], anything)
			if strings.Contains(killed.Output, "unreached\n") || strings.Contains(killed.Output, "ready>") ||
				killed.Cwd != s.dir {
				t.Errorf("%s gave %+v", c[0], killed)
			}
			s.prints("echo $? $kept", c[1]+" yes\n")
		}

		// It needs no client, and finds what has left the session.
		s.starts(`setsid -f sh -c 'trap "" TERM HUP; echo $$ >escaped; echo started; exec sleep 60'; sleep 60`)
		s.expect(run{KillAfter: 50, Timeout: millis(0)}, "timeout", "")
		pidIn := func(file string) int {
			pid, err := strconv.Atoi(strings.TrimSpace(s.readFile(s.file(file))))
			check(t, err)
			return pid
		}
		await(t, "the escaped process to die", func() bool { return !alive(pidIn("escaped")) })
		s.expect(run{}, "killed (143|137)", anything)
		if !alive(pidIn("older")) {
			t.Error("an earlier command's job was killed")
		}
		s.usable()
	}, withConfig("process.stop_timeout_ms = 200"))
}

func TestRunAdmitsOneCallerAndKeys(t *testing.T) {
	inEachShell(t, func(s *liveShell) {
		s.open("").usable()
		first := begin(s.daemon, s.request(run{Command: "echo started; sleep 60"}))
		s.awaitScreen(s.id, "^started$")
		for _, second := range []run{{Command: "true"}, {Data: "y\n"}, {}} {
			s.refuses(second, messages.Busy, "another terminal.run")
		}
		s.expect(pressing("C-c"), "done 130", anything)
		s.await(first, "done 130", `started\n\^C\n?`)

		// A client that leaves takes no output with it, and holds nobody up.
		gone := begin(s.daemon, s.request(run{Command: "echo again; " + held + "; echo end"}))
		s.awaitScreen(s.id, "^again$")
		gone.conn.Close()
		s.release()
		s.expect(run{}, "done 0", "again\nend\n")

		if s.via == "sudo" || s.via == "su" {
			return // The daemon cannot kill another user's command.
		}
		last := begin(s.daemon, s.request(run{Command: "echo last; sleep 60"}))
		s.awaitScreen(s.id, "^last$")
		must(s.daemon, &messages.TerminalKill{Terminal: terminal(s.id)})
		s.await(last, `(exit|done) \d+`, `(?s)last\n.*`)
	})
}

func TestRunBesideAPerson(t *testing.T) {
	inEachShell(t, func(s *liveShell) {
		s.open("").expect(run{Command: "(exit 3)"}, "done 3", "")
		for _, half := range []string{
			"touch half", "touch 'open\n", "touch half \\\n", "touch half &&\n", "if true; then\n", "\x12tou",
			s.or("touch half", "touch half)\n"),
		} {
			if s.far() && (strings.HasPrefix(half, "if") || strings.ContainsAny(half, "')")) {
				continue // See TestRunLeavesWhatAPersonHasEnteredBehindARelay.
			}
			s.awaitScreen(s.id, `ready>\s*\z`)
			s.write(s.id, half)
			s.expect(run{Command: "ls; (exit 3)"}, "done 3", "")
		}

		s.awaitScreen(s.id, `ready>\s*\z`)
		s.write(s.id, s.translate("x=theirs; (exit 6)\n"))
		s.prints("echo $? $x", "6 theirs\n")

		s.write(s.id, s.pick("read -e x\n", "vared x\n", "read x\n"))
		s.refuses(run{Command: "true"}, messages.Busy, s.seenAs(s.name))
		s.expect(run{Data: "\n"}, "done 0", anything)

		s.write(s.id, "head -1\n")
		s.refuses(run{Command: "true"}, messages.Busy, s.seenAs("head"))
		s.expect(run{Data: "ours\n"}, "done 0", "ours\nours\n")

		// They answer, type ahead, and interrupt.
		s.expect(run{Command: "read x; echo got $x"}, "input", "")
		s.write(s.id, "answer\n")
		s.awaitScreen(s.id, "got answer")
		s.expect(run{}, "done 0", "answer\ngot answer\n")

		s.starts("echo started; " + held)
		s.write(s.id, s.translate("x=ahead\ntouch half"))
		s.release()
		s.expect(run{}, "done 0", anything)
		s.prints("ls; echo $x", "ahead\n")

		s.expect(run{Command: "cat"}, "input", "")
		s.write(s.id, "", "C-c")
		s.awaitIdle()
		s.write(s.id, s.translate("echo their own; (exit 6)\n"))
		s.awaitScreen(s.id, "^their own$")
		s.expect(run{}, "done 130", `\^C\n?`)
		s.prints("echo $?", "6\n")

		if s.name != "zsh" { // whose second line looks like the command's vared
			s.starts("echo started; " + held + "; kill -INT $$")
			s.release()
			s.awaitScreen(s.id, `ready>\s*\z`)
			s.write(s.id, "touch half &&\n")
			s.usable()
		}
		if _, err := os.Stat(s.file("half")); err == nil {
			s.t.Error("a half-typed line ran")
		}
	})
}

// Asking a shell for the status of an interrupted command must leave nothing for the Up key to find.
func TestRunLeavesAnInterruptedCommandLastInHistory(t *testing.T) {
	inEachShell(t, func(s *liveShell) {
		if !s.remembersCommands() {
			return
		}
		s.open("").expect(run{Command: "cat"}, "input", "")
		s.expect(pressing("C-c"), "done 130", anything)
		s.awaitScreen(s.id, `ready>\s*\z`)
		s.write(s.id, "", "Up")
		s.awaitScreen(s.id, `(?s)^ready> cat$.*^ready> cat$`)
		s.usable()
	})
}
