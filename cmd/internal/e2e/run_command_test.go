package e2e

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/deskbrid/deskbrid/messages"
)

func TestRunKeepsTheShellsState(t *testing.T) {
	inEachShell(t, keepsItsState)
}

func TestRunKeepsTheShellsStateAsTheTestsOwnUser(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	sideBySide(t, []string{"bash", "zsh", "dash"}, func(t *testing.T, name string) {
		keepsItsState(d.liveShell(t, name))
	})
}

func keepsItsState(s *liveShell) {
	t, name := s.t, s.name
	s.open(s.or("alias greet='echo hello'; twice() { echo $1$1; }",
		"alias greet='echo hello'; function twice; echo $argv$argv; end"))
	s.refuses(run{}, messages.InvalidParams, "nothing to wait for")
	s.prints("greet; twice ab", "hello\nabab\n")
	s.prints(s.or("x=1; f() { echo f$x; }; alias g=f; set -- one two",
		"set x 1; function f; echo f$x; end; alias g=f; set argv one two"), "")
	s.prints("g; echo "+s.or("$2", "$argv[2]"), "f1\ntwo\n")
	s.expect(run{Command: "(exit 42)"}, "done 42", "")
	s.prints("echo $?", "42\n")
	s.prints("printf 'no newline'", "no newline")
	s.prints("echo out; echo err >&2", "out\nerr\n")
	s.expect(run{Command: "no-such-program"}, "done 127", `.*not found.*\n|fish: Unknown command(?s).*`)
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
		want := s.file(dir)
		if s.far() && strings.Contains(dir, "\a") {
			want = "" // A mark cannot carry it, and the kernel cannot be asked.
		}
		expectSame(t, s.prints("cd ~/'"+dir+"'", "").Cwd, want)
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
}

var fishSyntax = map[string]string{
	"for i in 1 2\ndo\n\techo $i\ndone": "for i in 1 2\n\techo $i\nend",
	"case a in a) echo yes;; esac":      "switch a; case a; echo yes; end",
	"cat <<-E\n\tin\n\tE":               "echo 'in\n' | head -1",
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
			if command, differs := fishSyntax[c[0]]; differs && s.is("fish") {
				c[0] = command
			}
			s.prints(c[0], c[1])
		}
		for _, bad := range []string{
			`echo "open`, "echo 'open", "if true; then", "echo $(", "fi", ")", "}",
			"echo a |", "echo `", "case a in", `eval 'echo "'`,
		} {
			if s.is("fish") { // in which some are unknown commands, and which shows where the error is
				s.expect(run{Command: bad + " ("}, s.syntaxError(), `(?s)fish: .*`)
			} else {
				s.expect(run{Command: bad}, s.syntaxError(), `(?i).*(error|unexpected|unmatched|no closing).*\n`+
					`(.*: `+"`"+regexp.QuoteMeta(bad)+`'\n|.*(end of file|command substitution)\n)?`)
			}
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
		s.prints("true", "")
		s.expect(run{Command: "sleep 60 &"}, "done 0", `(\[\d\]\s\d+\n)?`)
		s.expect(run{Command: "jobs"}, "done 0", `(?i)(Job.*\n)?.*running.*\n?`)
		s.expect(run{Command: "kill $!"}, "done 0", anything) // The daemon could not end another user's job.
	})
}

// syntaxError is the summary of a command that does not parse.
func (s *liveShell) syntaxError() string {
	if status, ok := map[string]string{"ksh": "3", "fish": "123"}[s.name]; ok {
		return "done " + status
	}
	return "done [12]"
}

func TestRunWritesALongHeredocExactly(t *testing.T) {
	var text strings.Builder
	for i := range 2000 {
		fmt.Fprintf(&text, "\tline %d!\t!! déjà vu 'a' \"b\" \\n $HOME `x` %%s\n", i)
	}
	inEachShell(t, func(s *liveShell) {
		quoted := strings.NewReplacer(`\`, `\\`, "'", `\'`).Replace(text.String())
		s.open("").prints(s.or("cat >copy <<'END'\n"+text.String()+"END", "printf %s '"+quoted+"' >copy"), "")
		if s.readFile(s.file("copy")) != text.String() {
			s.t.Error("the file differs")
		}
		s.usable()
	})
}

func TestRunOutlivesWhatACommandDoesToTheShell(t *testing.T) {
	inEachShell(t, func(s *liveShell) {
		commands := []string{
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
		}
		if s.is("fish") {
			commands = []string{
				"function fish_prompt; printf 'other% '; end", "function fish_prompt; end", "set PATH /nowhere",
				"source ~/" + fishStartup, "function printf; end", "fish_vi_key_bindings", "set -x LC_ALL C",
				"abbr -a eval false", "stty -echo", "stty -icanon", "stty raw opost", "stty sane", "clear",
				"function hook --on-event fish_prompt; echo hook; end", "set IFS e", "functions -e __dk_begin",
			}
		}
		for _, command := range slices.Compact(commands) {
			s.t.(*testing.T).Run(command, func(t *testing.T) {
				s := s.another(t).open("")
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
		if s.is("fish") {
			return // It has none of them.
		}
		s.open("").prints("set -e", "")
		s.expect(run{Command: "false && true"}, "done 1", "")
		s.expect(run{Command: "! true"}, "done 1", "")
		s.prints("echo $?", "1\n")
		if !s.is("mksh") { // which exits at a syntax error
			s.expect(run{Command: `echo "open`}, s.syntaxError(), anything)
		}
		if !s.is("zsh", "ksh", "mksh") { // which take an interrupt for a failure
			s.expect(run{Command: "cat"}, "input", "")
			s.expect(pressing("C-c"), "done 130", `\^C\n`)
		}
		if !s.is("mksh") { // which exits at the C-c that clears the line
			s.write(s.id, "half")
		}
		s.expect(run{Command: "false; echo unreached"}, "exit 1", "")

		s.open("set -u").expect(run{Command: "echo before; echo $unset"}, "done [12]", "before\n.*unset.*\n")
		s.usable()

		s.open("").tracesCommands()
		s.usable()

		s.prints("set -a", "")
		s.prints("x=exported; printenv x; : "+strings.Repeat("more than exec takes ", 7000), "exported\n")

		s.open("").prints("exec >log", "")
		s.prints("echo logged; echo shown >&2", "shown\n")
		if log := s.readFile(s.file("log")); !strings.Contains(log, "logged\n") || strings.Contains(log, "\x1b]") {
			s.t.Errorf("the log has %q", log)
		}
		if !s.is("dash") {
			s.open("trap 'echo failed' ERR").expect(run{Command: "false"}, "done 1", "failed\n")
		}
	})
}

func (s *liveShell) tracesCommands() {
	ours := ""
	switch s.name {
	case "mksh": // It traces to a descriptor of its own, which no redirection hides or keeps.
		s.expect(run{Command: "set -x; echo traced"}, "done 0", `\+ echo traced\ntraced\n(\+ .*\n)*`)
		return
	case "ksh": // It traces a redirection before that takes effect.
		ours = `(\+ 2> /dev/null\n)*`
	}
	s.expect(run{Command: "set -x"}, "done 0", ours)
	s.expect(run{Command: "echo traced"}, "done 0", ours+`\++.* echo traced\ntraced\n`+ours)
	s.expect(run{Command: "false"}, "done 1", ours+`\++.* false\n`+ours)
	s.expect(run{Command: "echo $?"}, "done 0", ours+`\++.* echo 1\n1\n`+ours)
	s.expect(run{Command: "set +x"}, "done 0", cmp.Or(ours, `\++.* set \+x\n`))
}

// fancyPrompts are startup files by what is special about them, for bash, zsh, sh and fish.
var fancyPrompts = map[string][4]string{
	"coloured lines": {
		`PS1='\n\[\e]0;\w\a\e[32m\]\u \w\[\e[0m\]\n\$ '`,
		`PS1=$'\n%F{green}%n %~%f\n%# '; RPS1='%F{red}[%?]%f'`,
		`PS1="$(printf '\n\033[32mtop\033[0m\n$ ')"`,
		`function fish_prompt; set_color green; printf '\ntop\n$ '; end; function fish_right_prompt; echo $status; end`,
	},
	"changing": {
		`PS1='[$? $RANDOM \t]\n\#> '; PS0='running\n'`,
		`setopt prompt_subst; PS1=$'[%? $RANDOM %*]\n%!> '; preexec() { echo running; }`,
		`PS1='[$? $(date +%N)] '`,
		`function fish_prompt; printf '[%s %s]\n> ' $status (random); end`,
	},
	"slow hook": {
		`PROMPT_COMMAND='sleep 0.05; echo hook'`,
		`precmd() { sleep 0.05; echo hook; }`,
		`PS1='$(sleep 0.05; echo hook) '`,
		`function hook --on-event fish_prompt; sleep 0.05; echo hook; end`,
	},
	"vi mode": {"set -o vi", "bindkey -v", "set -o vi", "fish_vi_key_bindings"},
	"empty":   {"PS1=", "PS1=", "PS1=", "function fish_prompt; end"},
}

func TestRunLeavesAnyPromptOutOfTheOutput(t *testing.T) {
	inEachShell(t, func(s *liveShell) {
		for what, startup := range fancyPrompts {
			if what == "empty" && s.far() {
				continue // No probe is typed where no prompt shows.
			}
			s.t.(*testing.T).Run(what, func(t *testing.T) {
				s := s.another(t).open(s.or(s.pick(startup[0], startup[1], startup[2]), startup[3]))
				s.expect(run{Command: "echo a && echo b; (exit 3)"}, "done 3", "a\nb\n")
				s.prints("printf $?", "3")
				s.expect(run{Command: "echo a; cat"}, "input", "a\n")
				s.expect(pressing("C-c"), "done 130", `\^C\n?`)
				s.enters(program(s.name), "")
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
		hook := s.pick(`PROMPT_COMMAND='echo $? >>seen'`, `precmd() { echo $? >>seen; }`, `PS1='$(echo $? >>seen)> '`)
		s.open(s.or(hook, "function fish_prompt; echo $status >>seen; printf '> '; end"))
		s.expect(run{Command: ": >seen; (exit 3)"}, "done 3", "")
		s.expect(run{Command: "(exit 4)"}, "done 4", "")
		s.prints("cat seen", "3\n4\n")
	})
}

func TestRunWaitsForASlowStartAndSlowHooks(t *testing.T) {
	inEachShell(t, func(s *liveShell) {
		const hook = "[ ! -e slow ] || { rm slow; sleep 1.2; }"
		slowPrompt := s.pick("PROMPT_COMMAND='"+hook+"'", "precmd() { "+hook+"; }", "PS1='$("+hook+")> '")
		s.open("sleep 1.2; echo welcome; " +
			s.or(slowPrompt, "function hook --on-event fish_prompt; if [ -e slow ]; rm slow; sleep 1.2; end; end"))
		s.expect(run{Command: "read x; : >slow"}, "input", "")
		s.expect(run{Data: "y\n"}, "done 0", "y\n")
		s.prints("echo $x", "y\n")
	})
}

func TestRunAnswersAStartupFile(t *testing.T) {
	inEachShell(t, func(s *liveShell) {
		s.open(s.or("printf 'Update? '; read x", "read -P 'Update? ' x"))
		s.refuses(run{Command: "true"}, messages.Busy, s.seenAs(s.name))
		s.unmet = s.far()
		if s.far() {
			s.expect(run{Data: "no\n"}, "input ready>", anything)
		} else {
			s.expect(run{Data: "no\n"}, "done 0", `(Update\? )?no\n`)
		}
		s.prints("echo $x", "no\n")
	})
}

var nestedShells = []string{"bash", "zsh", "fish", "ksh", "dash"}

func TestRunInNestedAndReplacedShells(t *testing.T) {
	inEachShell(t, func(s *liveShell) {
		s.open("").prints(s.or("level=outer", "set level outer"), "")
		for _, inner := range nestedShells {
			s.enters("false; "+program(inner), "")
			s.prints(`echo "inner$level"; cd /`, "inner\n")
			if cwd := s.expect(run{Command: "exit 3"}, "done 3", "(exit\n)?").Cwd; cwd != s.dir {
				s.t.Errorf("back from %s, cwd is %q", inner, cwd)
			}
			s.prints("echo $? $level", "3 outer\n")
		}
		s.enters("sh -c 'echo through; sh; echo back'", "through\n")
		s.expect(run{Command: "exit"}, "done 0", "back\n")
		for _, plain := range []string{"bash --noediting", "zsh +Z"} {
			s.enters(plain, "")
			s.expect(run{Command: " read x; exit"}, "input", "")
			s.expect(run{Data: "\n"}, "done 0", "\n(exit\n)?")
		}
		s.enters("env -i bash --norc", "")
		s.expect(pressing("C-d"), "done 0", anything)
		s.prints("echo $level", "outer\n")

		s.awaitScreen(s.id, `ready>\s*\z`)
		s.write(s.id, "env PS1='own> ' ENV= dash\n")
		s.unmet = s.far()
		s.prints("echo ${level-inner}", "inner\n")
		s.write(s.id, "exit\n")
		if s.far() {
			s.refuses(run{Command: "true"}, messages.Exited, "not typed")
		}
		s.prints("echo $level", "outer\n")

		for _, next := range append([]string{s.name}, nestedShells...) {
			s.enters(s.or("level=old", "set level old")+"; exec "+program(next), "")
			s.name = next
			s.prints(`echo "new$level"`, "new\n")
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
		screen := banner.ReplaceAllString(s.screen(s.id), "")
		if regexp.MustCompile(`\^C[%#⏎]?\n?`).ReplaceAllString(screen, "^C\n") != want && !inGVisor() {
			s.t.Errorf("want the screen to be:\n%s", want)
		}
		s.expect(pressing("C-c"), "done 130", anything)
		if s.remembersCommands() {
			s.prints("echo recalled", "recalled\n")
			s.awaitScreen(s.id, `recalled\nready>$`)
			s.write(s.id, "", "Up")
			s.awaitScreen(s.id, `recalled\nready> echo recalled$`)
			history := s.expect(run{Command: "fc -l 1"}, "done 0", `(?s).*echo one.*`).Output
			if strings.Count(history, " __dk\n")+strings.Count(history, "__dk_s=") > strings.Count(s.name, "zsh") {
				s.t.Errorf("the history is:\n%s", history)
			}
		}
	})
}

func TestRunOnTerminalsOfAnySize(t *testing.T) {
	inEachShell(t, func(s *liveShell) {
		line := strings.Repeat("0123456789", 30)
		for _, size := range [][2]int{{1, 20}, {2, 5}, {24, 12}, {24, 13}, {1000, 1000}} {
			if s.far() && s.is("fish") && size[1] <= len("ready> ") {
				continue // Its cursor is then on a line of its own, where no probe is typed.
			}
			s.openWith("", messages.TerminalCreate{Rows: size[0], Cols: size[1], BufferSize: 1024})
			s.prints("echo "+line, line+"\n")
			s.expect(run{Command: "echo " + line + "; cat"}, "input", line+"\n")
			s.expect(pressing("C-c"), "done 130", `\^C\n?`)
			s.awaitReading()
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
		if !strings.HasPrefix(banner.ReplaceAllString(all, ""), "welcome") || first.NextOffset != second.StartOffset ||
			all[first.StartOffset:second.NextOffset] != "one\r\ny\r\ntwo\r\n" {
			s.t.Errorf("%+v and %+v, in the stream %q", first, second, all)
		}

		// A recording has the end of an earlier command, prompt and all.
		s.writeFile(s.file("recording"), strings.ReplaceAll(all, "\x1b[6n", "")+"\nthe end\n")
		s.expect(run{Command: "cat recording; read x; (exit 8)"}, "input.*", `(?s).*the end\n.*`)
		s.expect(run{Data: "\n"}, "done 8", "\n")
	})
}

func TestRunClearsAnAnswerThatNobodyRead(t *testing.T) {
	inEachShell(t, func(s *liveShell) {
		if inGVisor() {
			return // It echoes the answer as an escape sequence, which no pattern sees.
		}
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
		if strings.Contains(all, "]7717") || !s.is("fish") && strings.Contains(all, "\x1b]") {
			s.t.Errorf("the stream is %q", all)
		}
	})
}
