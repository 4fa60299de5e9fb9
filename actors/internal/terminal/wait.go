package terminal

import (
	"regexp"
	"strings"

	"github.com/deskbrid/deskbrid/actors/internal/child"
	"github.com/deskbrid/deskbrid/actors/internal/text"
	"github.com/deskbrid/deskbrid/messages"
)

// awaitScreen answers terminal.screen.
func (a *actor) awaitScreen(call *messages.Call, r *messages.TerminalScreen) {
	try := func(expired bool) bool {
		if r.Since != nil && *r.Since == a.display.revision() && !expired && !a.life.Exited() {
			return false
		}
		reply := a.display.describe(r)
		reply.Exited = a.life.Exited()
		call.Reply(reply)
		return true
	}
	a.waiters.Add(&child.Waiter{Call: call, Try: try, Quick: r.Scrollback == 0, Paced: true}, &r.Timeout)
}

// wait is one terminal.wait.
type wait struct {
	actor    *actor
	waiter   *child.Waiter
	idle     *messages.Millis
	search   *child.Search
	onScreen *regexp.Regexp
	searched int64 // the revision of the screen that onScreen was last tried on
}

// wait answers terminal.wait.
func (a *actor) wait(call *messages.Call, r *messages.TerminalWait) {
	typed := &a.keyboard.record
	from := max(typed.Offset, a.shell.Started())
	if r.Offset != nil {
		var err error
		if from, err = child.Resolve(a.stream, *r.Offset); err != nil {
			call.Fail(err)
			return
		}
	}
	w := &wait{actor: a, idle: r.Idle, onScreen: r.Screen.Regexp(), searched: -1}
	w.waiter = &child.Waiter{Call: call, Try: w.try}
	w.search = a.output.Search(w.waiter, r.Pattern, [2]int64{from}, func(matcher *text.Matcher) {
		matcher.SetCols(a.display.size.Cols)
		if r.Offset == nil && from == typed.Offset && from >= a.stream.Start() {
			matcher.SkipEcho(typed.Last, typed.TTY)
		}
	})
	a.waiters.Add(w.waiter, r.Timeout)
}

func (w *wait) try(expired bool) bool {
	a := w.actor
	reason, match := w.outcome(expired)
	if reason == "" {
		return false
	}
	reply := &messages.TerminalWaited{Reason: reason, Match: match, NextOffset: a.display.shown}
	if a.life.Exited() {
		reply.Status = child.Status(a.self.Handle)
	}
	w.waiter.Call.Reply(reply)
	return true
}

// outcome returns why the wait is over, or "" if it is not.
func (w *wait) outcome(expired bool) (_ messages.Reason, match string) {
	if w.search.Found {
		return messages.ReasonPattern, w.search.Match
	}
	if match, found := w.searchScreen(); found {
		return messages.ReasonScreen, match
	}
	switch {
	case w.actor.life.Exited():
		return messages.ReasonExit, ""
	case w.isIdle():
		return messages.ReasonIdle, ""
	case expired:
		return messages.ReasonTimeout, ""
	}
	return "", ""
}

func (w *wait) searchScreen() (match string, found bool) {
	d := w.actor.display
	if w.onScreen == nil || w.searched == d.revision() {
		return "", false
	}
	w.searched = d.revision()
	lines := strings.Join(d.screen.Lines(), "\n")
	if at := w.onScreen.FindStringIndex(lines); at != nil {
		return lines[at[0]:at[1]], true
	}
	return "", false
}

// isIdle reports whether the terminal has been quiet for long enough. If not, it asks to be tried when it may be.
func (w *wait) isIdle() bool {
	if w.idle == nil {
		return false
	}
	a, now := w.actor, w.actor.self.Node.Now()
	remaining := w.idle.Duration() - min(now.Sub(w.waiter.Call.Began), now.Sub(a.stream.LastOutput()))
	if remaining > 0 {
		a.waiters.PollIn(w.waiter, remaining, "idle")
	}
	return remaining <= 0
}
