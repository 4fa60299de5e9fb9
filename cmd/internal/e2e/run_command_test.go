package e2e

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/deskbrid/deskbrid/messages"
)

func TestRunKeepsTheShellsState(t *testing.T) {
	t.Parallel()
	for user, options := range map[string][]option{"own user": nil, "unprivileged": {unprivileged()}} {
		d := startDaemon(t, options...)
		sideBySide(t, liveShells, func(t *testing.T, name string) {
			t.Log("as", user)
			s := d.liveShell(t, name).open("alias greet='echo hello'; twice() { echo $1$1; }")
			s.refuses(run{}, messages.InvalidParams, "nothing to wait for")
			s.prints("greet; twice ab", "hello\nabab\n")
			s.prints("x=1; f() { echo f$x; }; alias g=f; set -- one two", "")
			s.prints("g; echo $2", "f1\ntwo\n")
			s.expect(run{Command: "(exit 42)"}, "done 42", "")
			s.prints("echo $?", "42\n")
			s.prints("printf 'no newline'", "no newline")
			s.prints("echo out; echo err >&2", "out\nerr\n")
			s.expect(run{Command: "no-such-program"}, "done 127", ".*not found.*\n")
			s.expect(run{Command: "sh -c 'kill -KILL $$'"}, "done 137", anything)
			s.expect(run{Command: "cat"}, "input", "")
			s.expect(pressing("C-c"), "done 130", `\^C\n?`)
			s.prints("echo $?", "130\n")
			if name == "bash" {
				s.prints(": last word", "")
				s.prints("echo $_", "word\n")
			}
			for _, dir := range []string{"a b;c", "é%s\\n", "bell\a\nnewline"} {
				check(t, os.Mkdir(s.file(dir), 0o755))
				if cwd := s.prints("cd ~/'"+dir+"'", "").Cwd; cwd != s.file(dir) {
					t.Errorf("cwd is %q, not %q", cwd, s.file(dir))
				}
			}
			slept := s.prints("sleep 0.1; echo up", "up\n")
			again := s.expect(run{}, "done 0", "up\n")
			if *slept.DurationMs < 100 || *again.DurationMs != *slept.DurationMs {
				t.Errorf("it took %d ms, and then %d", *slept.DurationMs, *again.DurationMs)
			}
			s.expect(run{Command: "echo bye; exit 9"}, "exit 9", "bye\n(exit\n)?")
			s.expect(run{}, "exit 9", anything)
			s.refuses(run{Command: "true"}, messages.Exited, "ended")
			s.refuses(run{Data: "y\n"}, messages.Exited, "ended")
		})
	}
}

func TestRunTakesAnySyntax(t *testing.T) {
	inEachShell(t, func(s *liveShell) {
		s.open("")
		for _, c := range [][2]string{
			{"echo hi # note", "hi\n"},
			{"# only a comment", ""},
			{"  ", ""},
			{"\n", ""},
			{"echo a\necho b\n", "a\nb\n"},
			{"echo a\r\necho b\r\n", "a\nb\n"},
			{"echo a \\\n  b", "a b\n"},
			{"for i in 1 2\ndo\n\techo $i\ndone", "1\n2\n"},
			{`echo "wow!" !! a!b`, "wow! !! a!b\n"},
			{"printf '%s\\n' 'a\tb' '%d \\n' \"it's\"", "a\tb\n%d \\n\nit's\n"},
			{"echo é 漢字 🙂", "é 漢字 🙂\n"},
			{"printf %s '\x03\x04\x15\x1b\x7f\r' | od -An -tx1", " 03 04 15 1b 7f 0d\n"},
			{"echo a;", "a\n"},
			{"! false", ""},
			{"case a in a) echo yes;; esac", "yes\n"},
			{"cat <<-E\n\tin\n\tE", "in\n"},
			{"echo " + strings.Repeat("long", 3000), strings.Repeat("long", 3000) + "\n"},
		} {
			s.prints(c[0], c[1])
		}
		for _, bad := range []string{
			`echo "open`, "echo 'open", "if true; then", "echo $(", "fi", ")", "}",
			"echo a |", "echo `", "case a in", `eval 'echo "'`,
		} {
			s.expect(run{Command: bad}, "done [12]", `(?i).*(error|unexpected|unmatched).*\n`+
				`(.*: `+"`"+regexp.QuoteMeta(bad)+`'\n|.*(end of file|command substitution)\n)?`)
			s.usable()
			if strings.Contains(s.screen(s.id), "__dk") {
				s.t.Fatalf("%q spoilt the next line", bad)
			}
		}
		// Shells differ on these, but none may wait for more or show what surrounds the command.
		for _, odd := range []string{
			"echo a &&", `echo a \`, "cat <<E\nopen", "f()", "for x in a;", "time", "!", "break", "-x", "echo ${no?}",
		} {
			if output := s.expect(run{Command: odd}, `done \d+`, anything).Output; strings.Contains(output, "__dk") {
				s.t.Errorf("%q printed %q", odd, output)
			}
			s.usable()
		}
		s.expect(run{Command: "sleep 60 &"}, "done 0", `(\[\d\] \d+\n)?`)
		s.expect(run{Command: "jobs"}, "done 0", `(?i).*running.*\n`)
	})
}

func TestRunWritesALongHeredocExactly(t *testing.T) {
	var text strings.Builder
	for i := range 2000 {
		fmt.Fprintf(&text, "\tline %d!\t!! déjà vu 'a' \"b\" \\n $HOME `x` %%s\n", i)
	}
	inEachShell(t, func(s *liveShell) {
		s.open("").prints("cat >copy <<'END'\n"+text.String()+"END", "")
		if s.readFile(s.file("copy")) != text.String() {
			s.t.Error("the file differs")
		}
		s.usable()
	})
}

func TestRunOutlivesWhatACommandDoesToTheShell(t *testing.T) {
	inEachShell(t, func(s *liveShell) {
		for _, command := range []string{
			"PS1='other% '", "PS1=", "unset PS1 PS2", "IFS=e", "PATH=/nowhere", "unalias -a || unalias -m '*'",
			". ~/" + s.pick(".bashrc", ".zshrc", ".shrc"),
			"set -e", "set -u", "set -a", "set -f", "set -C", "set -o vi", "set -euf",
			"trap '' INT", "trap 'echo caught' INT",
			"printf() { :; }; read() { :; }", "alias read=false printf=false eval=false",
			"exec 2>/dev/null", "exec </dev/tty", "unset PWD",
			"stty -echo", "stty -icanon", "stty raw opost", "stty sane", "clear", "export LC_ALL=C",
			`printf '\033[?1049h\033[?1049l\033c'`,
			s.pick("PROMPT_COMMAND='echo hook'", "precmd() { echo hook; }", "PS1='$(echo hook) '"),
			s.pick("set +o emacs", "unsetopt zle", ":"),
			s.pick("set -o posix", "emulate sh", ":"),
			s.pick("shopt -u expand_aliases", "unsetopt aliases", ":"),
			s.pick("set +o history; set -o pipefail",
				"setopt ksh_arrays rc_quotes warn_create_global correct_all", ":"),
			s.pick("bind 'set enable-bracketed-paste off'", "unset zle_bracketed_paste", ":"),
		} {
			s.t.(*testing.T).Run(command, func(t *testing.T) {
				s := s.daemon.liveShell(t, s.name).open("")
				s.expect(run{Command: command + "; (exit 5) && :"}, "done 5", anything)
				s.prints("echo $? é", "5 é\n")
				s.usable()
				s.prints(": "+strings.Repeat("long ", 1000)+"\necho end", "end\n")
			})
		}
	})
}

func TestRunUnderTheShellsOptions(t *testing.T) {
	inEachShell(t, func(s *liveShell) {
		s.open("").prints("set -e", "")
		s.expect(run{Command: "false && true"}, "done 1", "")
		s.expect(run{Command: "! true"}, "done 1", "")
		s.prints("echo $?", "1\n")
		s.expect(run{Command: `echo "open`}, "done [12]", anything)
		if s.name != "zsh" { // which takes an interrupt for a failure
			s.expect(run{Command: "cat"}, "input", "")
			s.expect(pressing("C-c"), "done 130", `\^C\n`)
		}
		s.write(s.id, "half")
		s.expect(run{Command: "false; echo unreached"}, "exit 1", "")

		s.open("set -u").expect(run{Command: "echo before; echo $unset"}, "done [12]", "before\n.*unset.*\n")
		s.usable()

		s.open("").prints("set -x", "")
		s.expect(run{Command: "echo traced"}, "done 0", `\++.* echo traced\ntraced\n`)
		s.expect(run{Command: "false"}, "done 1", `\++.* false\n`)
		s.expect(run{Command: "echo $?"}, "done 0", `\++.* echo 1\n1\n`)
		s.expect(run{Command: "set +x"}, "done 0", `\++.* set \+x\n`)
		s.usable()

		s.prints("set -a", "")
		s.prints("x=exported; printenv x; : "+strings.Repeat("more than exec takes ", 7000), "exported\n")

		s.open("").prints("exec >log", "")
		s.prints("echo logged; echo shown >&2", "shown\n")
		if log := s.readFile(s.file("log")); !strings.Contains(log, "logged\n") || strings.Contains(log, "\x1b]") {
			s.t.Errorf("the log has %q", log)
		}
		if s.name != "dash" {
			s.open("trap 'echo failed' ERR").expect(run{Command: "false"}, "done 1", "failed\n")
		}
	})
}

// fancyPrompts are startup files by what is special about them, for bash, zsh and dash.
var fancyPrompts = map[string][3]string{
	"coloured lines": {
		`PS1='\n\[\e]0;\w\a\e[32m\]\u \w\[\e[0m\]\n\$ '`,
		`PS1=$'\n%F{green}%n %~%f\n%# '; RPS1='%F{red}[%?]%f'`,
		`PS1="$(printf '\n\033[32mtop\033[0m\n$ ')"`,
	},
	"changing": {
		`PS1='[$? $RANDOM \t]\n\#> '; PS0='running\n'`,
		`setopt prompt_subst; PS1=$'[%? $RANDOM %*]\n%!> '; preexec() { echo running; }`,
		`PS1='[$? $(date +%N)] '`,
	},
	"slow hook": {
		`PROMPT_COMMAND='sleep 0.05; echo hook'`,
		`precmd() { sleep 0.05; echo hook; }`,
		`PS1='$(sleep 0.05; echo hook) '`,
	},
	"vi mode": {"set -o vi", "bindkey -v", "set -o vi"},
	"empty":   {"PS1=", "PS1=", "PS1="},
}

func TestRunLeavesAnyPromptOutOfTheOutput(t *testing.T) {
	inEachShell(t, func(s *liveShell) {
		for what, startup := range fancyPrompts {
			s.t.(*testing.T).Run(what, func(t *testing.T) {
				s := s.daemon.liveShell(t, s.name).open(s.pick(startup[0], startup[1], startup[2]))
				s.expect(run{Command: "echo a && echo b; (exit 3)"}, "done 3", "a\nb\n")
				s.prints("printf $?", "3")
				s.expect(run{Command: "echo a; cat"}, "input", "a\n")
				s.expect(pressing("C-c"), "done 130", `\^C\n?`)
				s.prints(s.name, "")
				s.usable()
				s.expect(run{Command: "exit 4"}, "done 4", "(exit\n)?")
				s.write(s.id, "echo half", "Escape")
				s.prints("echo $?", "4\n")
			})
		}
	})
}

func TestRunKeepsPromptHooksWorking(t *testing.T) {
	inEachShell(t, func(s *liveShell) {
		s.open(s.pick(`PROMPT_COMMAND='echo $? >>seen'`, `precmd() { echo $? >>seen; }`, `PS1='$(echo $? >>seen)> '`))
		s.expect(run{Command: ": >seen; (exit 3)"}, "done 3", "")
		s.expect(run{Command: "(exit 4)"}, "done 4", "")
		s.prints("cat seen", "3\n4\n")
	})
}

func TestRunWaitsForASlowStartAndSlowHooks(t *testing.T) {
	inEachShell(t, func(s *liveShell) {
		const hook = "[ ! -e slow ] || { rm slow; sleep 1.2; }"
		slowPrompt := s.pick("PROMPT_COMMAND='"+hook+"'", "precmd() { "+hook+"; }", "PS1='$("+hook+")> '")
		s.open("sleep 1.2; echo welcome; " + slowPrompt)
		s.expect(run{Command: "read x; : >slow"}, "input", "")
		s.expect(run{Data: "y\n"}, "done 0", "y\n")
		s.prints("echo $x", "y\n")
	})
}

func TestRunAnswersAStartupFile(t *testing.T) {
	inEachShell(t, func(s *liveShell) {
		s.open("printf 'Update? '; read x").refuses(run{Command: "true"}, messages.Busy, s.name)
		s.expect(run{Data: "no\n"}, "done 0", "no\n")
		s.prints("echo $x", "no\n")
	})
}

func TestRunInNestedAndReplacedShells(t *testing.T) {
	inEachShell(t, func(s *liveShell) {
		s.open("").prints("level=outer", "")
		for _, inner := range liveShells {
			need(s.t, inner)
			s.prints("false; "+inner, "")
			s.prints("echo ${level-inner}; cd /", "inner\n")
			if cwd := s.expect(run{Command: "exit 3"}, "done 3", "(exit\n)?").Cwd; cwd != s.dir {
				s.t.Errorf("back from %s, cwd is %q", inner, cwd)
			}
			s.prints("echo $? $level", "3 outer\n")
		}
		s.prints("sh -c 'echo through; sh; echo back'", "through\n")
		s.expect(run{Command: "exit"}, "done 0", "back\n")
		for _, plain := range []string{"bash --noediting", "zsh +Z"} {
			s.prints(plain, "")
			s.expect(run{Command: "read x; exit"}, "input", "")
			s.expect(run{Data: "\n"}, "done 0", "\n(exit\n)?")
		}
		s.prints("env -i bash --norc", "")
		s.expect(pressing("C-d"), "done 0", anything)
		s.prints("echo $level", "outer\n")

		s.write(s.id, "PS1=own-; ENV= dash\n")
		s.prints("echo ${level-inner}", "inner\n")
		s.write(s.id, "exit\n")
		s.prints("echo $level", "outer\n")

		for _, next := range append([]string{s.name}, liveShells...) {
			s.prints("level=old; exec "+next, "")
			s.prints("echo ${level-new}", "new\n")
		}
		s.expect(run{Command: "exec sh -c 'echo last; exit 6'"}, "exit 6", "last\n")
	})
}

func TestRunShowsAPersonTheCommand(t *testing.T) {
	inEachShell(t, func(s *liveShell) {
		s.open("echo welcome").prints("echo one", "one\n")
		s.prints("echo two\necho three", "two\nthree\n")
		s.expect(run{Command: "cat"}, "input", "")
		s.expect(pressing("C-c"), "done 130", anything)
		s.starts("echo started; sleep 60")
		const want = "welcome\nready> echo one\none\nready> echo two\necho three\ntwo\nthree\n" +
			"ready> cat\n^C\nready> echo started; sleep 60\nstarted"
		if screen := s.screen(s.id); regexp.MustCompile(`\^C[%#]`).ReplaceAllString(screen, "^C") != want {
			s.t.Errorf("want the screen to be:\n%s", want)
		}
		s.expect(pressing("C-c"), "done 130", anything)
		if s.name != "dash" {
			s.prints("echo recalled", "recalled\n")
			s.awaitScreen(s.id, `recalled\nready>$`)
			s.write(s.id, "", "Up")
			s.awaitScreen(s.id, `recalled\nready> echo recalled$`)
			history := s.expect(run{Command: "fc -l 1"}, "done 0", `(?s).*echo one.*`).Output
			if strings.Count(history, " __dk\n")+strings.Count(history, "read -r") > strings.Count(s.name, "zsh") {
				s.t.Errorf("the history is:\n%s", history)
			}
		}
	})
}

func TestRunOnTerminalsOfAnySize(t *testing.T) {
	inEachShell(t, func(s *liveShell) {
		line := strings.Repeat("0123456789", 30)
		for _, size := range [][2]int{{1, 20}, {2, 5}, {24, 12}, {24, 13}, {1000, 1000}} {
			s.openWith("", messages.TerminalCreate{Command: s.name, Rows: size[0], Cols: size[1], BufferSize: 1024})
			s.prints("echo "+line, line+"\n")
			s.expect(run{Command: "echo " + line + "; cat"}, "input", line+"\n")
			s.expect(pressing("C-c"), "done 130", `\^C\n?`)
			must(s.daemon, &messages.TerminalResize{Terminal: terminal(s.id), Rows: 10, Cols: 40})
			s.usable()
		}
	})
}

func TestRunReturnsTextWithinItsBudget(t *testing.T) {
	inEachShell(t, func(s *liveShell) {
		s.open("").prints(`printf '\033[31mred\033[0m\n10%%\r20%%\r100%%\n\342\202'; sleep 0.05; printf '\254\377\n'`,
			"red\n100%\n€\ufffd\n")
		s.prints(`printf 'a\n\033[?1049hhidden\033[?1049lb\n'`, "a\nb\n")

		const noisy, printed = "seq 20000; echo FATAL; seq 20000; echo LAST", 2*108894 + len("FATAL\nLAST\n")
		cut := s.expect(run{Command: noisy, Budget: messages.Budget{MaxBytes: 4096}},
			"done 0", `(?s)1\n2\n.*\n20000\nLAST\n`)
		note := regexp.MustCompile(`(?m)^.*omitted.*\n`).FindString(cut.Output)
		if len(cut.Output) > 4096 || len(cut.Output)-len(note)+int(cut.OmittedBytes) != printed {
			s.t.Errorf("%d bytes came, with the note %q, and %d are omitted", len(cut.Output), note, cut.OmittedBytes)
		}
		fatal := messages.Filter{Grep: "^FATAL", Context: 1}
		s.expect(run{Command: noisy, Budget: messages.Budget{Filter: fatal}}, "done 0", "20000\nFATAL\n1\n")
	})
}

func TestRunGivesOffsetsAndLeavesTheCursor(t *testing.T) {
	inEachShell(t, func(s *liveShell) {
		first := s.open("echo welcome").expect(run{Command: "echo one; read x; echo two"}, "input", "one\n")
		second := s.expect(run{Data: "y\n"}, "done 0", "y\ntwo\n")
		all := must(s.daemon, &messages.TerminalRead{Terminal: terminal(s.id), Read: messages.Read{Format: "raw"}}).Data
		if !strings.HasPrefix(all, "welcome") || first.NextOffset != second.StartOffset ||
			all[first.StartOffset:second.NextOffset] != "one\r\ny\r\ntwo\r\n" {
			s.t.Errorf("%+v and %+v, in the stream %q", first, second, all)
		}

		// A recording has the end of an earlier command, prompt and all.
		s.writeFile(s.file("recording"), all)
		s.expect(run{Command: "cat recording; read x; (exit 8)"}, "input.*", anything)
		s.expect(run{Data: "\n"}, "done 8", "\n")
	})
}

func TestRunClearsAnAnswerThatNobodyRead(t *testing.T) {
	inEachShell(t, func(s *liveShell) {
		s.open("").expect(run{Command: `printf '\033[6n'; ` + held, Pattern: "R"}, "pattern R", anything)
		s.release()
		s.expect(run{}, "done 0", "")
		s.usable()
		if screen := s.screen(s.id); strings.Contains(screen, "__dk") {
			s.t.Error("the answer spoilt the next line")
		}
	})
}

func TestRunLeavesOtherTerminalsPlain(t *testing.T) {
	inEachShell(t, func(s *liveShell) {
		s.open("").awaitScreen(s.id, "ready>")
		s.write(s.id, "set | grep -c '_[_]dk'; echo end\n")
		s.awaitScreen(s.id, `^0\nend$`)
		all := must(s.daemon, &messages.TerminalRead{Terminal: terminal(s.id)}).Data
		if strings.Contains(all, "\x1b]") {
			s.t.Errorf("the stream is %q", all)
		}
	})
}

func TestRunNamesTheShellsThatItSupports(t *testing.T) {
	t.Parallel()
	needSystem(t, "fish")
	fish := messages.TerminalCreate{Command: "fish", Environment: messages.Environment{Args: []string{"--no-config"}}}
	s := startDaemon(t).liveShell(t, "bash").openWith("", fish)
	s.refuses(run{Command: "true"}, messages.Busy, "bash, zsh or sh")
	s.expect(run{Data: "math 6 x 7\n", Pattern: "^42$"}, "pattern 42", anything)
}
