package e2e

import (
	"fmt"
	"testing"

	"github.com/deskbrid/deskbrid/messages"
)

// describeActivity gives a state, then any question with a * if it is secret, then any last run with its exit code.
func describeActivity(a messages.Activity) string {
	text := string(a.State)
	if a.Prompt != nil {
		text += fmt.Sprintf(" %q", *a.Prompt)
	}
	if a.Secret != nil && *a.Secret {
		text += "*"
	}
	if a.LastRun != nil {
		text += " after " + a.LastRun.Command
	}
	if a.LastRun != nil && a.LastRun.ExitCode != nil {
		text += fmt.Sprint(" = ", *a.LastRun.ExitCode)
	}
	return text
}

func (d *daemon) activity(id string) string {
	d.t.Helper()
	return describeActivity(must(d, &messages.TerminalList{ID: id, All: true}).Sessions[0].Activity)
}

// changes returns a function that waits for a terminal.changed which matches. It lists nothing, which would prompt
// the terminals to look.
func (d *daemon) changes() (await func(pattern string)) {
	next := d.listenTo(messages.TerminalChanged)
	return func(pattern string) {
		d.t.Helper()
		for {
			e := next()
			got := describeActivity(messages.Activity{
				State: messages.TerminalState(e.State), Prompt: e.Prompt, Secret: e.Secret, LastRun: e.LastRun,
			})
			if matchesWhole(pattern, got) {
				return
			}
			d.t.Logf("waiting for %s, got %s", pattern, got)
		}
	}
}

func TestRunStateIsFollowedWhileNobodyWaits(t *testing.T) {
	inEachShell(t, func(s *liveShell) {
		changed := s.changes()
		s.open("")
		s.prints("echo hi", "hi\n")
		expectSame(s.t, s.activity(s.id), "prompt after echo hi = 0")

		ask := s.writeFile(s.file("ask"), "#!/bin/sh\necho started\n"+held+
			"\nprintf 'Name? '; read x; stty -echo; printf 'Password: '; read x; stty echo; exit 3")
		s.starts(ask)
		s.release()
		changed(`input "Name\? " after .*ask`)
		s.write(s.id, "Ada", "Enter")
		changed(`input "Password: "\* after .*ask`)
		s.write(s.id, "x", "Enter")
		changed(`prompt after .*ask = 3`)

		// What a person types is followed too, and is no run.
		s.awaitScreen(s.id, `ready>\s*\z`)
		s.write(s.id, "sh -c \"printf 'Sure? '; read x\"", "Enter")
		changed(`input "Sure\? " after .*ask = 3`)
		s.write(s.id, "y", "Enter")
		changed(`prompt after .*ask = 3`)
	})
}

func TestATerminalThatNeverRanACommandHasAState(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	changed := d.changes()
	id := d.liveShell(t, "bash").open("").id
	changed("prompt")
	d.write(id, "sleep 0.7; cat", "Enter")
	changed("running")
	changed(`input ""`) // Nothing is printed between the two programs.
	d.write(id, "", "C-d")
	changed("prompt")
	d.write(id, "exit", "Enter")
	changed("exited")
	expectSame(t, d.activity(id), "exited")

	// A question that gives up in silence is no longer one.
	d.createTerminal("bash", "-c", "read -t 1.5 -p 'Quick? '; exec sleep 300")
	changed(`input "Quick\? "`)
	changed("running")
}

func TestStatesSurviveASetback(t *testing.T) {
	acrossSetbacks(t, func(t *testing.T, d *daemon, setback func(any)) {
		s := d.liveShell(t, "bash").open("")
		s.expect(run{Command: "read -sp 'Token: '"}, `input secret Token:`, anything)
		s.screen(s.id) // The actor saves that it has replied before it takes this request.
		setback(s.id)
		expectSame(t, d.activity(s.id), `input "Token: "* after read -sp 'Token: '`)
		changed := d.changes()
		d.write(s.id, "x", "Enter")
		changed("prompt after .* = 0")
		setback(s.id)
		expectSame(t, d.activity(s.id), `prompt after read -sp 'Token: ' = 0`)
		s.expect(run{Command: "exit 4"}, "exit 4", anything)
		expectSame(t, d.activity(s.id), "exited after exit 4 = 4")
	})
}
