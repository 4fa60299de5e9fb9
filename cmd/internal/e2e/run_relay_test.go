package e2e

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/deskbrid/deskbrid/messages"
)

// A hop is a command that leads to a shell which the daemon cannot see.
type hop struct{ command, password string }

// behindEachHop gives a test a bash that is at its prompt, and a way on from there. All but script need
// testdata/corpus/sandbox.
func behindEachHop(t *testing.T, test func(s *liveShell, to hop)) {
	t.Parallel()
	hops := map[string]hop{"script": {command: "SHELL=/bin/bash script -qe /dev/null"}}
	if os.Getenv("CORPUS") != "" {
		hops = map[string]hop{"ssh": {command: "ssh box"}, "sudo": {command: "sudo -s"}, "su": {"su other", "sesame"}}
	}
	for name, to := range hops {
		t.Run(name, func(t *testing.T) {
			s := shellIn(t, "bash").open("")
			s.prints("level=outer", "")
			test(s, to)
		})
	}
}

const shellPrompt = `input (guessed )?.*[$#>]`

// take goes through a hop, up to the prompt behind it.
func (s *liveShell) take(to hop) {
	s.t.Helper()
	if to.password == "" {
		s.expect(run{Command: to.command}, shellPrompt, anything)
		return
	}
	s.expect(run{Command: to.command}, "input secret.*", anything)
	s.refuses(run{Command: "echo no", AssumeShell: true}, messages.Busy, "a prompt for a secret")
	s.expect(run{Data: to.password + "\n"}, shellPrompt, anything)
}

// assume runs a first command behind a hop.
func (s *liveShell) assume() {
	s.t.Helper()
	s.expect(run{Command: "cd /usr; echo inner$level; level=inner; (exit 3)", AssumeShell: true}, "done 3", "inner\n")
}

func TestRunBehindARelayNeedsTheFlagOnce(t *testing.T) {
	behindEachHop(t, func(s *liveShell, to hop) {
		s.take(to)
		s.refuses(run{Command: "true"}, messages.Busy, "assume_shell")
		s.assume()
		expectSame(s.t, s.prints("echo $? $level", "3 inner\n").Cwd, "/usr")
		s.expect(run{Command: "read -p 'Go? ' x; echo $x"}, `input guessed Go\?`, anything)
		s.refuses(run{Command: "echo no", AssumeShell: true}, messages.Busy, "a question")
		s.expect(run{Data: "yes\n"}, "done 0", "yes\nyes\n")
		s.refuses(run{Data: "late\n"}, messages.Exited, "not sent")
		s.expect(pressing("Up"), "done 0", anything)
		s.expect(run{Command: "echo again", AssumeShell: true}, "done 0", "again\n")

		s.killWorker()
		s.take(hop{command: "script -qec sh /dev/null"})
		s.assume()
		s.expect(run{Command: "exit 5"}, "done 5", anything)
		s.prints("echo $level", "inner\n")
		expectSame(s.t, s.expect(run{Command: "exit 4"}, "done 4", anything).Cwd, s.dir)
		s.prints("echo $? $level", "4 outer\n")
		// The number alone can be part of the home's random name, which the prompt shows.
		expectSame(s.t, regexp.MustCompile(`__dk|\]7717|7717;`).FindString(s.screen(s.id)), "")
	})
}

func TestRunTypesNoCommandWhereTheFlagIsWrong(t *testing.T) {
	needSystem(t, "python3", "vim", "less")
	behindEachHop(t, func(s *liveShell, to hop) {
		s.take(to)
		s.assume()
		wrong := run{Command: "never-typed", AssumeShell: true}

		repls := map[string]string{"python3 -q": "SyntaxError"}
		if os.Getenv("CORPUS") != "" {
			repls["psql -Xh /tmp -U agent postgres"] = "invalid command"
		}
		for repl, rejection := range repls {
			s.expect(run{Command: repl}, "input guessed .*[>#]", anything)
			s.refuses(wrong, messages.Busy, "no shell answered")
			s.expect(run{}, "input guessed (>>>|postgres=#)", "(?s).*"+rejection+".*")
			s.expect(pressing("C-d"), "done 0", anything)
		}

		for _, program := range [][2]string{
			{"vim -u NONE", ":q!\n"}, {"seq 99 | less -X -Pnotes", "q"},
			{"python3 -c 'import getpass; getpass.getpass()'", "x\n"},
		} {
			s.expectUnseenReader(run{Command: program[0]}, anything)
			s.awaitScreen(s.id, `^(~|notes|Password:)$`)
			probes := strings.Count(s.stream(), "printf")
			s.refuses(wrong, messages.Busy, "not typed")
			s.expect(run{Data: program[1]}, "done 0", anything)
			expectSame(s.t, strings.Count(s.stream(), "printf"), probes)
		}
		expectSame(s.t, strings.Contains(s.stream(), wrong.Command), false)
	})
}

func TestRunKeepsTheResultOfACommandThatEndsUnderAProbe(t *testing.T) {
	behindEachHop(t, func(s *liveShell, to hop) {
		s.take(to)
		s.assume()
		s.expect(run{Command: "printf 'work> '; read x; (exit 7)"}, "input guessed work>", anything)
		s.refuses(run{Command: "level=wrong", AssumeShell: true}, messages.Busy, "exit code 7")
		s.expect(run{}, "done 7", anything)
		s.prints("echo $level", "inner\n")
	})
}

func TestRunFollowsAShellWhosePromptHookIsReadOnly(t *testing.T) {
	t.Parallel()
	s := shellIn(t, "bash@script").open("readonly PROMPT_COMMAND=:")
	s.starts("echo started; sleep 60")
	s.expect(pressing("C-c"), "done 130", `\^C\n`)
	s.usable()
}

func TestRunInterruptsWhatKillAfterCannotReach(t *testing.T) {
	behindEachHop(t, func(s *liveShell, to hop) {
		s.take(to)
		s.assume()
		s.expect(run{Command: "sleep 60; echo unreached", KillAfter: 500}, "killed 130", `(\^C)?\n`)
		s.starts("sh -c \"trap '' INT; echo started; until [ -e " + s.file("released") + ` ]; do sleep 0.1; done"`)
		expectSame(s.t, s.expect(run{KillAfter: 1}, "timeout", anything).KillFailed, true)
		check(s.t, os.Chmod(s.home, 0o755))
		check(s.t, os.Chmod(s.dir, 0o755))
		s.release()
		s.expect(run{}, "done 0", "")
		s.prints("echo $level", "inner\n")
	})
}

func TestRunEndsWhenItsLinkDrops(t *testing.T) {
	behindEachHop(t, func(s *liveShell, to hop) {
		if !strings.HasPrefix(to.command, "ssh") && !strings.Contains(to.command, "script") {
			return // The others have no link.
		}
		// The far shell's parent is sshd, or script itself.
		enter := func() (link int) {
			s.take(to)
			s.assume()
			link, err := strconv.Atoi(s.expect(run{Command: "printf $PPID"}, "done 0", `[1-9]\d+`).Output)
			check(s.t, err)
			return link
		}
		status := map[bool]int{true: 255, false: 137}[strings.HasPrefix(to.command, "ssh")]

		link := enter()
		s.starts("echo started; sleep 60")
		check(s.t, syscall.Kill(link, syscall.SIGKILL))
		s.expect(run{}, fmt.Sprint("done ", status), anything)
		s.prints("echo $level", "outer\n")

		link = enter()
		s.starts("echo started; sleep 60")
		check(s.t, syscall.Kill(link, syscall.SIGKILL))
		s.awaitIdle()
		s.refuses(run{Command: "touch here"}, messages.Exited, fmt.Sprint("exit code ", status))
		s.expect(run{}, fmt.Sprint("done ", status), anything)

		check(s.t, syscall.Kill(enter(), syscall.SIGKILL))
		s.awaitScreen(s.id, `(closed\.|Killed.*)\n.*ready>\s*\z`)
		s.refuses(run{Command: "touch here"}, messages.Exited, fmt.Sprint("exit code ", status))
		s.prints("ls; echo $level", "outer\n")

		// Nor does the flag carry a command over to the outer shell.
		s.expect(run{Command: "sh -c 'echo $$ >.relay; exec env " + to.command + "'"}, shellPrompt, anything)
		s.signalOwn(s.pidsIn(s.file(".relay"), 1)[0], syscall.SIGKILL)
		s.awaitIdle()
		s.refuses(run{Command: "touch here", AssumeShell: true}, messages.Busy, "has ended meanwhile")
		s.prints("ls", "")
	})
}

func TestRunLeavesWhatAPersonHasEnteredBehindARelay(t *testing.T) {
	behindEachHop(t, func(s *liveShell, to hop) {
		s.take(to)
		s.assume()
		s.write(s.id, "echo 'open\n")
		s.refuses(run{Command: "true"}, messages.Busy, "foreground")
		s.expect(pressing("C-c"), "done 130", anything)
		s.write(s.id, "level=theirs; (exit 6)\n")
		s.prints("echo $? $level", "6 theirs\n")

		s.write(s.id, "sleep 0.2\nread -p 'Name: ' level\n")
		s.awaitScreen(s.id, "^Name:$")
		s.refuses(run{Command: "true"}, messages.Busy, "foreground")
		s.expect(run{Data: "Ada\n"}, "done 0", "Ada\n")
		s.prints("echo $level", "Ada\n")
	})
}

func TestRunGuessesQuestionsOnAHostThatHidesReaders(t *testing.T) {
	t.Parallel()
	for host := range hidingHosts {
		s := shellIn(t, "bash@"+host).open("")
		s.expect(run{Command: "read -p 'Go? ' x; echo $x"}, `input guessed Go\?`, `Go\? `)
		s.expect(run{Data: "yes\n"}, "done 0", "yes\nyes\n")
	}
}

func TestRunInAShellUnderAnotherName(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	for link, shell := range map[string]string{"sh": "busybox", "ash": "busybox", "mine": "fish", "own": "mksh"} {
		s := d.liveShell(t, shell)
		check(t, os.Symlink(need(t, shell), s.file(link)))
		s.openWith("", messages.TerminalCreate{Command: s.file(link)}).usable()
	}
}
