package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/deskbrid/deskbrid/messages"
)

func TestRunLeavesNoModeOfAFailedCommandBehind(t *testing.T) {
	needSystem(t, "python3")
	inEachShell(t, func(s *liveShell) {
		s.open("")
		const mess = "say('\\x1b[?1049h\\x1b[?1000h\\x1b[?25lmess'); "
		modes := s.expect(run{Command: "stty -g"}, "done 0", anything).Output
		isClean := func(what string) {
			s.t.Helper()
			shown := must(s.daemon, &messages.TerminalScreen{Terminal: terminal(s.id), Styles: true})
			if shown.AltScreen || !shown.Cursor.Visible || shown.Modes.Mouse != 0 {
				s.t.Errorf("after %s the screen is %+v, with %+v", what, shown, shown.Modes)
			}
			s.prints("/bin/s'tt'y -g", modes)
		}
		for _, c := range [][2]string{
			{"tty.setraw(0); os._exit(1)", "done 1"},
			{"tty.setcbreak(0); os._exit(2)", "done 2"},
			{"tty.setraw(0); os.kill(os.getpid(), 9)", "done 137"},
		} {
			if reply := s.expect(run{Command: s.python(mess + c[0])}, c[1], anything); reply.AltScreen {
				s.t.Errorf("%s gave %+v", c[0], reply)
			}
			isClean(c[0])
		}
		if !s.far() {
			s.expect(run{Command: s.python(mess + "tty.setraw(0); input()")}, "input mess", "")
			s.expect(run{KillAfter: 1, OnInput: new(false)}, "killed 143", anything)
			isClean("kill_after")
		}
		s.expect(run{Command: s.python(mess + "tty.setcbreak(0); os.execlp('cat', 'cat')")}, "input mess", "")
		s.expect(pressing("C-c"), "done 130", anything)
		isClean("C-c")

		s.expect(run{Command: "stty -ixon; false"}, "done 1", "")
		s.writeFile(s.file("setup"), "stty erase ^H\n")
		s.prints(". ./setup", "")
		echo := "echo"
		if !s.is("zsh", "fish") { // which turn echo on at each prompt
			echo = "-echo"
			s.prints("stty -echo", "")
		}
		s.expect(run{Command: s.python("tty.setraw(0); os._exit(1)")}, "done 1", "")
		settings := strings.Fields(s.expect(run{Command: "stty -a"}, "done 0", anything).Output)
		for _, want := range []string{"-ixon", "^H;", "icanon", echo} {
			expectWithin(s.t, strings.Join(settings, " "), " "+want+" ")
		}
	})
}

func TestRunReportsWhatWasPrintedBetweenCommands(t *testing.T) {
	inEachShell(t, func(s *liveShell) {
		const warn = `warn() { [ ! -e warning ] || { cat warning >&2; rm warning; }; }; `
		s.open(s.or("PS1='top\nready> '; echo welcome; "+warn+
			s.pick("PROMPT_COMMAND=warn", "precmd() { warn; }; RPROMPT=right", `PS1='$(warn)'$PS1`),
			`set p 'ready> '; function fish_prompt; printf 'top\n%s' $p; end
			function fish_right_prompt; echo right; end
			function warn --on-event fish_prompt; [ ! -e warning ] || begin; cat warning; rm warning; end; end`))
		background := func(command, want string) {
			s.t.Helper()
			if got := s.expect(run{Command: command}, "done 0", anything).BackgroundOutput; !matchesWhole(want, got) {
				s.t.Fatalf("before %q came %q; want %q", command, got, want)
			}
		}
		background("true", "")
		background("printf unfinished", "")
		background("echo 'hook: blocked' >warning", "")
		background("true", "hook: blocked\n")
		job := "( (" + held + `; echo "job: failed" >&2) & )`
		background(s.or(`PS1="${PS1%ready> }/new> "; `+job, "set p '/new> '; sh -c '"+job+"'"), "")
		s.awaitScreen(s.id, "^/new>( +right)?\n*\\z")
		s.release()
		s.awaitScreen(s.id, "job: failed( +right)?\n*\\z")
		background("true", "job: failed\n")

		s.expect(run{Command: "cat"}, "input", "")
		s.expect(pressing("C-c"), "done 130", anything)
		background("echo 'hook: again' >warning", "")
		s.awaitScreen(s.id, "^hook: again\ntop\n/new>")
		s.write(s.id, "half typed")
		background("true", "hook: again\n")
	})
}

func TestRunReportsWhatWasPrintedBeforeAWorkerRestart(t *testing.T) {
	t.Parallel()
	s := startDaemon(t).liveShell(t, "bash").open("")
	s.prints("PROMPT_COMMAND='echo hook'", "")
	s.awaitScreen(s.id, "^hook\nready>")
	s.killWorker()
	if reply := s.expect(run{Command: "cat"}, "input", ""); reply.BackgroundOutput != "hook\n" {
		t.Errorf("the first reply is %+v", reply)
	}
	if reply := s.expect(pressing("C-d"), "done 0", ""); reply.BackgroundOutput != "" {
		t.Errorf("the second reply is %+v", reply)
	}
}

func TestTerminalLeavesTheHistoryFileAlone(t *testing.T) {
	inEachShell(t, func(s *liveShell) {
		history := strings.Repeat("echo old\n", 3000)
		file := s.file(".bash_history")
		s.writeFile(file, history)
		if s.user != nil {
			check(s.t, os.Chown(file, int(s.user.Uid), int(s.user.Gid)))
		}
		exit := func() {
			s.write(s.id, "exit\n")
			must(s.daemon, &messages.TerminalWait{Terminal: terminal(s.id), Timeout: millis(30_000)})
		}
		s.open("PROMPT_COMMAND='history -a'")
		s.write(s.id, "TOKEN=typed true\n")
		exit()

		if s.is("ksh", "mksh", "fish") { // which have files of their own kind
			s.open(s.or("HISTFILE=~/own", "set -g fish_history own")).prints("true TOKEN", "")
			exit()
			saved, _ := os.ReadFile(s.file(strings.TrimSpace(s.or("own", ".local/share/fish/own_history"))))
			if strings.Contains(string(saved), "TOKEN") || s.readFile(file) != history {
				s.t.Errorf("the history has %q", saved)
			}
			return
		}
		spared := ""
		if s.marked() {
			spared = "HISTCONTROL=ignorespace; " // A probe comes before the helpers, and the hook would save it.
		}
		s.open(spared + "export HISTFILE=~/.bash_history HISTSIZE=5000 HISTFILESIZE=5000 SAVEHIST=5000; " +
			s.pick("PROMPT_COMMAND='history -a'", "setopt share_history hist_ignore_space", ""))
		s.prints("TOKEN=run true", "")
		s.prints(". ~/"+s.pick(".bashrc", ".zshrc", ".shrc"), "")
		if reply := s.prints("TOKEN=again true", ""); reply.BackgroundOutput != "" {
			s.t.Errorf("got %+v", reply)
		}
		exit()
		if got := s.readFile(file); got != history {
			s.t.Errorf("the history has %d lines, and ends %q", strings.Count(got, "\n"), got[max(0, len(got)-99):])
		}

		s.open("readonly HISTFILE").usable()
	})
}

func TestTerminalKeepsAHistoryFileThatIsAskedFor(t *testing.T) {
	t.Parallel()
	s := startDaemon(t).liveShell(t, "bash")
	create := messages.TerminalCreate{Command: "bash"}
	create.Env = map[string]string{"HISTFILE": s.file("kept")}
	s.openWith("", create).prints("true kept", "")
	s.expect(run{Command: "exit"}, "exit 0", anything)
	expectWithin(t, s.readFile(s.file("kept")), "true kept\n")
}

func TestTerminalGetsAUTF8LocaleIfItHasNone(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	for locale, want := range map[string]string{"": "UTF-8\n", "C": "ANSI_X3.4-1968\n"} {
		create := messages.TerminalCreate{Command: "bash"}
		create.Env = map[string]string{"LANG": locale, "LC_ALL": "", "LC_CTYPE": ""}
		d.liveShell(t, "bash").openWith("", create).prints("locale charmap", want)
	}
}
