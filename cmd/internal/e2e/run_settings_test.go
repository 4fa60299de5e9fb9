package e2e

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/deskbrid/deskbrid/messages"
)

// A setting is a shell, and after an @ what stands between it and the daemon: a host that hides things, or a relay.
var settings = flag.String("settings", defaultSettings(),
	"the shells for the tests of terminal.run, each alone or with @yama, @gvisor, @script, @slow, @ssh, @sudo or @su")

func defaultSettings() string {
	if underRace() { // A daemon is then slow, and these take the paths that differ in what runs concurrently.
		return "bash,zsh@gvisor,bash@script"
	}
	return "bash,zsh,dash,fish,ksh,mksh,ash,bash@gvisor" // make relays has more.
}

var asIs = flag.Bool("as-is", false, "have the tests of terminal.run keep root's privileges")

var hidingHosts = map[string]option{"yama": withoutInputProbe(), "gvisor": likeGVisor()}

// relays has the words that run a program behind each relay. All but script need testdata/corpus/sandbox.
var relays = map[string][]string{
	"script": {"script", "-qe", "/dev/null", "-c"},
	"slow":   {"ssh", "-qt", "-oProxyCommand=python3 -S /run/corpus/slow_link.py", "box"},
	"ssh":    {"ssh", "-qt", "box"},
	"sudo":   {"sudo", "--"},
	"su":     {"su", "other", "-s"},
}

// settingsAtOnce keeps a small machine from being so busy that a shell seems not to answer.
const settingsAtOnce = 3

// inEachShell gives a test the shell of each setting, not yet started. Its daemon is not root's unless -as-is says so.
func inEachShell(t *testing.T, test func(s *liveShell), options ...option) {
	t.Parallel()
	var running sync.WaitGroup
	slots := make(chan struct{}, settingsAtOnce)
	for setting := range strings.SplitSeq(*settings, ",") {
		slots <- struct{}{}
		running.Go(func() {
			t.Run(setting, func(t *testing.T) { test(shellIn(t, setting, options...)) })
			<-slots
		})
	}
	running.Wait()
}

func shellIn(t *testing.T, setting string, options ...option) *liveShell {
	name, via, _ := strings.Cut(setting, "@")
	switch {
	case os.Getenv("CORPUS") != "":
		options = append(slices.Clone(options), asAgent())
	case !*asIs:
		options = append(slices.Clone(options), unprivileged())
	}
	if hide := hidingHosts[via]; hide != nil {
		options = append(slices.Clone(options), hide)
	}
	s := startDaemon(t, options...).liveShell(t, name)
	s.via = via
	return s
}

// another returns a shell in the same setting, with a HOME of its own.
func (s *liveShell) another(t testing.TB) *liveShell {
	other := s.liveShell(t, s.name)
	other.via = s.via
	return other
}

// program is the command that starts a shell.
func program(shell string) string {
	if shell == "ash" {
		return "busybox sh"
	}
	return shell
}

// far reports whether the shell is behind a relay.
func (s *liveShell) far() bool { return relays[s.via] != nil }

// marked reports whether the daemon knows the shell's state by its marks alone.
func (s *liveShell) marked() bool {
	return s.via != "" || !slices.Contains([]string{"bash", "zsh", "dash"}, s.name)
}

// seenAs returns what busy says of a program in the foreground. Behind a relay, the daemon cannot name it.
func (s *liveShell) seenAs(name string) string {
	if s.far() {
		return "in the foreground"
	}
	return strings.Fields(program(name))[0] + " is in the foreground"
}

// remembersCommands reports whether the shell has a history that a script can add to.
func (s *liveShell) remembersCommands() bool { return s.is("bash", "zsh") }

func (s *liveShell) is(names ...string) bool { return slices.Contains(names, s.name) }

// behindRelay has a terminal start its shell behind the relay, in the same directory and environment.
func (s *liveShell) behindRelay(create *messages.TerminalCreate) {
	script := "#!/bin/sh\ncd " + create.Cwd + " && umask 0 && exec env LANG=C.UTF-8"
	for _, name := range slices.Sorted(maps.Keys(create.Env)) {
		script += fmt.Sprintf(" %s='%s'", name, create.Env[name])
	}
	script += " " + create.Command + " " + strings.Join(create.Args, " ") + "\n"
	check(s.t, os.Chmod(s.home, 0o755))
	check(s.t, os.Chmod(s.dir, 0o777))
	relay := relays[s.via]
	create.Command, create.Args = need(s.t, relay[0]), append(slices.Clone(relay[1:]), s.writeFile(s.dir+".sh", script))
	s.unmet = true
}

// fishIdioms turn the sh that most tests are written in into fish.
var fishIdioms = [][2]string{
	{`\$\?`, `$$status`},
	{`\$\$`, `$$fish_pid`},
	{`\(exit (\d+)\)`, `/bin/sh -c 'exit $1'`},
	{`(^|; |\n)(export )?([a-zA-Z_]\w*)=(\w*|'[^']*')($|;|\n)`, `${1}set -gx $3 $4$5`},
	{`\bread x\b`, `set x (head -1)`},
	{`until (\[[^]]*\]); do ([^;]*); done`, `while not $1; $2; end`},
	{`while :; do ([^;]*); done`, `while :; $1; end`},
	{`\$!`, `$$last_pid`},
}

// translate returns a command in the shell's own language. One that begins with a blank is in that already.
func (s *liveShell) translate(command string) string {
	if s.name != "fish" || strings.HasPrefix(command, " ") || strings.Contains(command, "sh -c '") {
		return command
	}
	for _, idiom := range fishIdioms {
		command = regexp.MustCompile(idiom[0]).ReplaceAllString(command, idiom[1])
	}
	return command
}

// or returns the text for the sh family, or that for fish.
func (s *liveShell) or(sh, fish string) string {
	if s.name == "fish" {
		return " " + fish
	}
	return sh
}

// expectUnseenReader stands in for an input reply with no prompt, which only the kernel's view can give. The command
// must print its output and go on running.
func (s *liveShell) expectUnseenReader(r run, output string) *ran {
	s.t.Helper()
	var all *ran
	r.Timeout = millis(50)
	next := s.request(r)
	await(s.t, fmt.Sprintf("%q from %q", output, r.Command), func() bool {
		reply, err := try(s.daemon, next)
		if all == nil && errors.Is(err, messages.Busy) {
			return false // So short a timeout does not wait for a shell that is slow to start.
		}
		s.judge(r.Command, reply, err, "input.*|timeout( listening)?", anything)
		if all != nil && all.Output != "" {
			reply.Output, reply.StartOffset = all.Output+reply.Output, all.StartOffset
		}
		all, next = reply, s.request(run{Timeout: r.Timeout})
		return s.actor().State == "run:running" && matchesWhole(output, all.Output)
	})
	return all
}
