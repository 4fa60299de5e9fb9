package terminal

import (
	"regexp"
	"strings"
	"time"

	"github.com/deskbrid/deskbrid/actors/internal/child"
	"github.com/deskbrid/deskbrid/actors/internal/shell"
	"github.com/deskbrid/deskbrid/actors/internal/text"
	"github.com/deskbrid/deskbrid/messages"
)

// maxCellsPerTurn is the most cells, scrollback included, whose reply the actor encodes itself.
const maxCellsPerTurn = 256 << 10

// awaitScreen answers terminal.screen.
func (a *actor) awaitScreen(call *messages.Call, r *messages.TerminalScreen) {
	describe := func() *messages.Screen {
		reply := a.display.describe(r)
		reply.Exited = a.ended
		return reply
	}
	prepareReply := func() child.Work {
		if call.Peer.Congested(func() {}) { // It is tried again when its client has caught up.
			return func(func() bool) {}
		}
		reply := describe()
		return func(func() bool) { call.Reply(reply) }
	}
	w := &child.Waiter{Call: call, Quick: r.Scrollback == 0, Paced: true}
	w.Try = func(expired bool) bool {
		a.showLastOutput()
		size := a.display.size
		switch unchanged := r.Since != nil && *r.Since == a.display.revision(); {
		case w.Searching(), unchanged && !expired && !a.ended:
		case (size.Rows+min(r.Scrollback, maxCellsPerTurn))*size.Cols > maxCellsPerTurn:
			a.waiters.Offload(w, prepareReply)
		default:
			call.Reply(describe())
		}
		return call.Answered()
	}
	a.waiters.Add(w, &r.Timeout)
}

// wait is one terminal.wait.
type wait struct {
	actor  *actor
	waiter *child.Waiter
	idle   *messages.Millis
	search *child.Search

	onScreen     *regexp.Regexp
	onScreenSize int
	searched     int64 // the revision of the screen that onScreen was last tried on
	searchedLast bool
	screenMatch  *string // an offloaded search sets it, so it is not read while the waiter is searching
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
	w := &wait{actor: a, idle: r.Idle, onScreen: r.Screen.Regexp(), onScreenSize: r.Screen.Size(), searched: -1}
	w.waiter = &child.Waiter{Call: call, Try: w.try}
	w.search = a.output.Search(w.waiter, r.Pattern, [2]int64{from}, func(matcher *text.Matcher) {
		matcher.SetCols(a.display.size.Cols)
		matcher.Filter = new(shell.HelperFilter).Filter
		if r.Offset == nil && from == typed.Offset && from >= a.stream.Start() {
			matcher.SkipEcho(typed.Last, typed.TTY)
		}
	})
	a.waiters.Add(w.waiter, r.Timeout)
}

func (w *wait) try(expired bool) bool {
	a := w.actor
	a.showLastOutput()
	reason, match := w.outcome(expired)
	if reason == "" {
		return false
	}
	reply := &messages.TerminalWaited{Reason: reason, Match: match, NextOffset: a.stream.End()}
	reply.RunID = a.self.Spec.RunID
	if a.life.Exited() {
		reply.Status, reply.Usage = child.Status(a.self.Handle), a.life.Breach()
	}
	w.waiter.Call.Reply(reply)
	return true
}

// outcome returns why the wait is over, or "" if it is not.
func (w *wait) outcome(expired bool) (_ messages.Reason, match string) {
	if w.search.Found {
		return messages.ReasonPattern, w.search.Match
	}
	if match, found := w.searchScreen(expired); found {
		return messages.ReasonScreen, match
	}
	switch {
	case w.waiter.Searching():
		if w.waiter.Overdue() {
			return messages.ReasonTimeout, ""
		}
	case w.waiter.MissedOutput():
		return messages.ReasonTimeout, ""
	case w.actor.ended:
		return messages.ReasonExit, ""
	case w.isIdle():
		return messages.ReasonIdle, ""
	case expired:
		return messages.ReasonTimeout, ""
	}
	return "", ""
}

// searchScreen tries onScreen on each revision that it gets to see. A slow search runs in another goroutine.
func (w *wait) searchScreen(expired bool) (match string, found bool) {
	d := w.actor.display
	if w.onScreen == nil || w.waiter.Searching() {
		return "", false
	}
	// Once the time is up, one last search is enough. Otherwise a busy screen would never let the wait end.
	if w.screenMatch == nil && w.searched != d.revision() && !w.searchedLast {
		w.searchedLast = expired
		if d.size.Rows*d.size.Cols <= text.PieceSize(w.onScreenSize) {
			w.prepareSearch()(nil)
		} else {
			w.actor.waiters.Offload(w.waiter, w.prepareSearch)
			return "", false
		}
	}
	if w.screenMatch == nil {
		return "", false
	}
	return *w.screenMatch, true
}

func (w *wait) prepareSearch() child.Work {
	d := w.actor.display
	w.searched = d.revision()
	lines := strings.Join(d.screen.Lines(), "\n")
	return func(func() bool) {
		if at := w.onScreen.FindStringIndex(lines); at != nil {
			w.screenMatch = new(lines[at[0]:at[1]])
		}
	}
}

// isIdle reports whether the terminal has been quiet for long enough. If not, it asks to be tried when it may be.
func (w *wait) isIdle() bool {
	if w.idle == nil {
		return false
	}
	a, now := w.actor, w.actor.self.Node.Now()
	remaining := w.idle.Duration() - min(now.Sub(w.waiter.Call.Began), now.Sub(a.stream.LastOutput()))
	if a.output.BackedUp() { // The silence is the daemon's doing.
		remaining = max(w.idle.Duration(), time.Millisecond)
	}
	if remaining > 0 {
		a.waiters.PollIn(w.waiter, remaining, "idle")
	}
	return remaining <= 0
}
