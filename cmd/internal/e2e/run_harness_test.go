package e2e

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/deskbrid/deskbrid/messages"
)

// liveShell is a terminal with a shell in it, which has a HOME of its own.
type liveShell struct {
	*daemon
	name, id, dir string
	via           string // a key of hidingHosts or relays, or ""
	unmet         bool   // the next command needs assume_shell
}

type (
	run = messages.TerminalRun
	ran = messages.TerminalRan
)

// sideBySide runs a subtest for each name at once. They mostly wait, so they share one of go test's slots.
func sideBySide(t *testing.T, names []string, test func(t *testing.T, name string)) {
	var running sync.WaitGroup
	for _, name := range names {
		running.Go(func() { t.Run(name, func(t *testing.T) { test(t, name) }) })
	}
	running.Wait()
}

func (d *daemon) liveShell(t testing.TB, name string) *liveShell {
	need(t, strings.Fields(program(name))[0])
	view := *d
	view.t = t
	dir, err := os.MkdirTemp(d.home, name)
	check(t, err)
	if d.user != nil {
		check(t, os.Chown(dir, int(d.user.Uid), int(d.user.Gid)))
	}
	return &liveShell{daemon: &view, name: name, dir: dir}
}

// pick returns the text for bash, for zsh, or for any other shell.
func (s *liveShell) pick(bash, zsh, other string) string {
	if text, ok := map[string]string{"bash": bash, "zsh": zsh}[s.name]; ok {
		return text
	}
	return other
}

const fishStartup = ".config/fish/config.fish"

func (s *liveShell) startupFile() string {
	return s.file(strings.TrimSpace(s.or(s.pick(".bashrc", ".zshrc", ".shrc"), fishStartup)))
}

func (s *liveShell) file(name string) string { return filepath.Join(s.dir, name) }

// open starts the shell, with a startup file. It does not wait for the prompt.
func (s *liveShell) open(startup string) *liveShell {
	s.t.Helper()
	return s.openWith(startup, messages.TerminalCreate{})
}

func (s *liveShell) openWith(startup string, create messages.TerminalCreate) *liveShell {
	s.t.Helper()
	for _, name := range []string{".bashrc", ".zshrc", ".shrc"} {
		s.writeFile(s.file(name), "PS1='ready> '\n")
	}
	s.writeFile(s.file(fishStartup), "set -g fish_greeting; set -g fish_autosuggestion_enabled 0\n"+
		"function fish_prompt; printf 'ready> '; end\n")
	s.writeFile(s.startupFile(), s.readFile(s.startupFile())+s.translate(startup)+"\n")
	// Without these fish complains, or starts to make completions from every manual page.
	for _, dir := range []string{".config", ".config/fish", ".local", ".local/share", ".local/share/fish", ".cache",
		".local/share/fish/generated_completions", ".cache/fish", ".cache/fish/generated_completions"} {
		check(s.t, os.MkdirAll(s.file(dir), 0o777))
		check(s.t, os.Chmod(s.file(dir), 0o777))
	}
	if create.Command == "" {
		words := strings.Fields(program(s.name))
		create.Command, create.Args = words[0], words[1:]
	}
	s.writeFile(s.file(".zshenv"), "skip_global_compinit=1\n")
	create.Cwd = s.dir
	env := map[string]string{"HOME": s.dir, "ENV": s.file(".shrc"), "PATH": "/usr/local/bin:/usr/bin:/bin"}
	maps.Copy(env, create.Env)
	create.Env = env
	if s.far() {
		s.behindRelay(&create)
	}
	id := must(s.daemon, &create).ID
	s.id = id
	if s.via == "su" {
		must(s.daemon, &messages.TerminalWait{Terminal: terminal(id), Pattern: "Password", Timeout: new(longWait)})
		s.write(id, "sesame\n")
	}
	s.t.Cleanup(func() {
		if screen, err := try(s.daemon, &messages.TerminalScreen{Terminal: terminal(id)}); err == nil && s.t.Failed() {
			tail := messages.Read{Offset: new(int64(-1200))}
			raw, _ := try(s.daemon, &messages.TerminalRead{Terminal: terminal(id), Read: tail})
			shown := strings.TrimSpace(strings.Join(screen.Lines, "\n"))
			s.t.Logf("the screen is:\n%s\nand the stream ends %#v", shown, raw)
		}
		kill := &messages.TerminalKill{Terminal: terminal(id)}
		if strings.HasSuffix(s.name, "ksh") || s.via == "su" {
			kill.Timeout = millis(50) // A ksh misses a HUP while it draws its prompt, and su blocks it.
		}
		_, _ = try(s.daemon, kill) // The test may have killed the terminal already.
	})
	return s
}

func (s *liveShell) request(r run) *run {
	r.Terminal, r.Command = terminal(s.id), s.translate(r.Command)
	if s.unmet && r.Command != "" {
		r.AssumeShell, s.unmet = true, false
	}
	if r.Timeout == nil {
		r.Timeout = new(messages.MillisOf(patience / 2))
	}
	return &r
}

// expect makes a call, and checks its reply against a summary such as "done 0" and a pattern for the whole output.
func (s *liveShell) expect(r run, summary, output string) *ran {
	s.t.Helper()
	if s.via != "" && (summary == "input" || summary == "input.*") {
		return s.expectUnseenReader(r, output)
	}
	reply, err := try(s.daemon, s.request(r))
	// A guessed input may be only a pause in what the program draws, as on a busy machine. The next call has the rest.
	for range 3 {
		if s.via == "" || err != nil || !reply.Guessed || s.matches(reply, summary, output) {
			break
		}
		before := reply.Output
		reply, err = try(s.daemon, s.request(run{Budget: r.Budget}))
		if err == nil {
			reply.Output = before + reply.Output
		}
	}
	s.judge(fmt.Sprintf("%.200q %.200q %q", r.Command, r.Data, r.Keys), reply, err, summary, output)
	return reply
}

func (s *liveShell) judge(what string, reply *ran, err error, summary, output string) {
	s.t.Helper()
	if err != nil {
		s.t.Fatalf("%s: %v", what, err)
	}
	if !s.matches(reply, summary, output) {
		s.t.Fatalf("%s gave %q and %.2000q; want %q and %.2000q", what, summarize(reply), reply.Output, summary, output)
	}
}

func (s *liveShell) matches(reply *ran, summary, output string) bool {
	if inGVisor() { // which does not echo the key
		output = strings.ReplaceAll(output, `\^C`, "()")
	}
	got := summarize(reply)
	if s.via != "" && !strings.Contains(summary, "guessed") {
		got = strings.Replace(got, " guessed", "", 1)
	}
	return matchesWhole(summary, got) && matchesWhole(output, reply.Output)
}

func (s *liveShell) await(pending inFlight[ran], summary, output string) {
	s.t.Helper()
	reply, err := pending.wait()
	s.judge("the waiting run", reply, err, summary, output)
}

const anything = `(?s).*`

func matchesWhole(pattern, text string) bool {
	return regexp.MustCompile(`\A(?:` + pattern + `)\z`).MatchString(text)
}

func summarize(r *ran) string {
	summary := string(r.Reason)
	if r.ExitCode != nil {
		summary += fmt.Sprint(" ", *r.ExitCode)
	}
	if r.Secret != nil && *r.Secret {
		summary += " secret"
	}
	if r.Guessed {
		summary += " guessed"
	}
	if r.Listening {
		summary += " listening"
	}
	if r.Prompt != nil {
		summary += " " + *r.Prompt
	}
	return strings.TrimSpace(summary + " " + r.Match)
}

// prints runs a command that must succeed with exactly this output.
func (s *liveShell) prints(command, output string) *ran {
	s.t.Helper()
	return s.expect(run{Command: command}, "done 0", regexp.QuoteMeta(output))
}

// enters runs a command that starts a shell. Behind a relay, that is a prompt like any other until a caller vouches
// for it.
func (s *liveShell) enters(command, output string) {
	s.t.Helper()
	if s.far() {
		s.expectUnseenReader(run{Command: command}, "(?s)"+output+".*")
		s.unmet = true
		return
	}
	s.expect(run{Command: command}, "done 0", output+"("+banner.String()+")?")
}

// banner is what busybox's shell prints as it starts, or su before it starts one.
var banner = regexp.MustCompile(`\s*BusyBox v.*\s+Enter 'help'.*\s+|Password:\s+`)

// starts runs a command until it has printed "started" and a newline.
func (s *liveShell) starts(command string) {
	s.t.Helper()
	s.expect(run{Command: command, Pattern: `started\n`}, "pattern started", "started\n")
}

// refuses makes a call that must fail with a code, and with a message that has a text.
func (s *liveShell) refuses(r run, code messages.Code, text string) {
	s.t.Helper()
	reply, err := try(s.daemon, s.request(r))
	if !errors.Is(err, code) || !strings.Contains(err.Error(), text) {
		s.t.Fatalf("%q %q %q gave %+v, %v; want %s with %q", r.Command, r.Data, r.Keys, reply, err, code, text)
	}
}

// usable checks that the next command is unharmed by what went before.
func (s *liveShell) usable() {
	s.t.Helper()
	s.expect(run{Command: "echo still here; (exit 7) && :"}, "done 7", "still here\n")
}

// stream returns all that the terminal has printed, as it was printed.
func (s *liveShell) stream() string {
	read := messages.Read{Offset: new(int64(0)), Format: messages.Raw}
	return must(s.daemon, &messages.TerminalRead{Terminal: terminal(s.id), Read: read}).Data
}

// actor returns the terminal's row in debug.tree.
func (s *liveShell) actor() messages.ActorRow {
	s.t.Helper()
	actors := must(s.daemon, &messages.DebugTree{}).Actors
	return actors[slices.IndexFunc(actors, func(a messages.ActorRow) bool { return strings.HasSuffix(a.Path, s.id) })]
}

// awaitIdle waits, without a terminal.run, until no command is in flight.
func (s *liveShell) awaitIdle() {
	s.t.Helper()
	await(s.t, "the command's end to be noticed", func() bool { return s.actor().State == "running" })
}

// held is a shell command that waits until the test calls release.
const held = "until [ -e released ]; do sleep 0.02; done; rm -f released"

func (s *liveShell) release() { s.writeFile(s.file("released"), "") }

func pressing(keys ...string) run { return run{Keys: keys} }

// needSystem skips unless a program is where every user finds it.
func needSystem(t testing.TB, programs ...string) {
	t.Helper()
	for _, program := range programs {
		need(t, "/usr/bin/"+program)
	}
}
