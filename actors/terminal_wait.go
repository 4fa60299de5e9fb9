package actors

import (
	"strings"
	"time"

	"github.com/deskbrid/deskbrid/messages"
)

// await answers terminal.wait.
func (t *terminal) await(call *messages.Call, r *messages.TerminalWait) {
	w, search, from := &waiter{call: call}, t.newSearch(r.Pattern), max(t.typing.Offset, t.shell.Started())
	if r.Offset != nil {
		var err error
		if from, err = resolve(t.output, *r.Offset); err != nil {
			call.Fail(err)
			return
		}
	}
	for _, matcher := range search.matchers {
		matcher.SetCols(t.size.Cols)
		if r.Offset == nil && from == t.typing.Offset && from >= t.output.Start() {
			matcher.SkipEcho(t.typing.Last, t.typing.TTY)
		}
	}
	t.follow(w, search, [2]int64{from})

	onScreen, judged := r.Screen.Regexp(), int64(-1)
	decide := func(expired bool) (messages.Reason, string) {
		if search.found {
			return messages.ReasonPattern, search.match
		}
		if onScreen != nil && judged != t.revision() {
			judged = t.revision()
			text := strings.Join(t.screen.Lines(), "\n")
			if at := onScreen.FindStringIndex(text); at != nil {
				return messages.ReasonScreen, text[at[0]:at[1]]
			}
		}
		if t.exited {
			return messages.ReasonExit, ""
		}
		if r.Idle != nil {
			remaining := r.Idle.Duration() - min(time.Since(call.Began), time.Since(t.output.LastOutput()))
			if remaining <= 0 {
				return messages.ReasonIdle, ""
			}
			t.pollIn(w, remaining, "idle")
		}
		if expired {
			return messages.ReasonTimeout, ""
		}
		return "", ""
	}
	w.try = func(expired bool) bool {
		reply := &messages.TerminalWaited{NextOffset: t.shown}
		if reply.Reason, reply.Match = decide(expired); reply.Reason == "" {
			return false
		}
		if t.exited {
			reply.Status = t.child.status()
		}
		call.Reply(reply)
		return true
	}
	t.park(w, r.Timeout)
}
