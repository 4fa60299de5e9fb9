package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/messages"
)

// answerGrace is how long past its timeout a call waits for the daemon, which may give a new shell 2 s to start.
const answerGrace = 2500 * time.Millisecond

// tellOfHoldAfter gives a person who is watching time to confirm. One who is not must hear of it before it expires.
const tellOfHoldAfter = 5 * time.Second

// A job is the work of one call. If that is held for confirmation, the call returns without it, and it becomes an
// orphan, which a later call waits for. Its connection stays open meanwhile, since closing that would withdraw it.
type job struct {
	*use
	cancel context.CancelFunc
	done   chan struct{}
	answer *answer
	err    error
}

func (u *use) await(ctx context.Context, t coreTool) (*answer, error) {
	deadline, cancel := context.WithDeadline(ctx, u.began.Add(u.Timeout.Duration()+answerGrace))
	defer cancel()
	u.daemon.join(deadline) // The default terminal depends on it.
	if u.tool == "run" || u.tool == "screen" {
		u.Terminal = cmp.Or(u.Terminal, u.mainTerminal())
	}
	u.daemon.news.reserve(u, u.isAbout)
	j := u.adopt()
	if j == nil {
		j = u.start(t)
		defer time.AfterFunc(tellOfHoldAfter, func() {
			if !t.readOnly && !u.onlyWaits() && slices.ContainsFunc(u.held(deadline), u.mayHaveSent) {
				cancel()
			}
		}).Stop()
	} else if j.tool == "run" && !u.sameAs(j.use) && !u.onlyWaits() {
		return u.behind(j)
	}
	select {
	case <-j.done:
		if j.use != u && u.onlyWaits() && j.err == nil && j.answer.nothingYet {
			u.Timeout = new(min(*u.Timeout, *u.timeLeft())) // The orphan's own timeout has passed, but not this call's.
			return u.run(ctx)
		}
		return j.answer, j.err
	case <-deadline.Done():
	}
	if j.use == u && (ctx.Err() != nil || t.readOnly) {
		j.cancel()
		return nil, messages.Unavailable.Errorf("the daemon has not answered in time")
	}
	u.orphan(j)
	return u.unfinished(ctx), nil
}

// isAbout reports whether this call's result may tell of a fact.
func (u *use) isAbout(f fact) bool {
	return u.All || aboutTerminal(u.Terminal)(f) || aboutService(cmp.Or(u.Name, u.Service))(f)
}

func (j *job) finished() bool {
	select {
	case <-j.done:
		return true
	default:
		return false
	}
}

// outcome is the answer of a job that has finished.
func (j *job) outcome() *answer {
	if j.err != nil {
		return failed(j.err)
	}
	return j.answer
}

// reportOrphans tells of each serve and stop that has finished with no call waiting for it, and forgets it. A later
// call with the same arguments is then a new request, and does not get a result that is no longer true.
func (c *core) reportOrphans(a *answer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.orphans = slices.DeleteFunc(c.orphans, func(j *job) bool {
		if j.tool == "run" || !j.finished() {
			return false
		}
		outcome, name := j.outcome(), cmp.Or(j.Name, j.Service, j.Terminal, "all")
		a.news = append(a.news, fmt.Sprintf("The earlier call to %s %s has returned %s", j.tool, name, outcome.head))
		a.known.topics = append(a.known.topics, outcome.known.topics...)
		return true
	})
}

func (u *use) start(t coreTool) *job {
	ctx, cancel := context.WithCancel(context.Background())
	j := &job{use: u, cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(j.done)
		defer cancel()
		j.answer, j.err = t.run(u, ctx)
	}()
	return j
}

func (u *use) onlyWaits() bool {
	return u.tool == "run" && u.Command == "" && u.Data == "" && len(u.Keys) == 0 && u.AskUser == ""
}

func (u *use) sameAs(other *use) bool {
	mine, theirs := u.arguments, other.arguments
	mine.Timeout, theirs.Timeout = nil, nil
	return u.tool == other.tool && reflect.DeepEqual(mine, theirs)
}

func (c *core) orphan(j *job) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.orphans = append(c.orphans, j)
}

// adopt returns the orphan that this call is about, if there is one: the run in its terminal, the same call again,
// or for a run that only waits in the default terminal, a serve or a stop.
func (u *use) adopt() *job {
	u.mu.Lock()
	defer u.mu.Unlock()
	i := slices.IndexFunc(u.orphans, func(j *job) bool {
		return u.sameAs(j.use) || u.tool == "run" && j.tool == "run" && j.Terminal == u.Terminal
	})
	if i < 0 && u.onlyWaits() && u.Terminal == u.mainTerminal() {
		i = slices.IndexFunc(u.orphans, func(j *job) bool { return j.tool != "run" })
	}
	if i < 0 {
		return nil
	}
	j := u.orphans[i]
	u.orphans = slices.Delete(u.orphans, i, i+1)
	return j
}

// behind answers a run that has something to type while an earlier one is unaccounted for. Ctrl-C withdraws that.
func (u *use) behind(j *job) (*answer, error) {
	if slices.Equal(u.Keys, []string{"C-c"}) {
		j.cancel()
		<-j.done
	}
	if !j.finished() {
		u.orphan(j)
		return nil, messages.Busy.Errorf(`nothing was typed, because an earlier run in this terminal still waits for ` +
			`confirmation; a run with no command waits for that, and one with keys ["C-c"] withdraws it`)
	}
	if errors.Is(j.err, context.Canceled) {
		return &answer{head: "withdrawn"}, nil
	}
	a := j.outcome()
	a.head, a.failed = "busy: nothing was typed, so call again. The earlier run in this terminal gave: "+a.head, true
	return a, nil
}

// held returns the requests of this workspace that wait for confirmation, or none if the daemon does not say.
func (u *use) held(ctx context.Context) []messages.ConfirmationRow {
	ctx, cancel := context.WithTimeout(ctx, newsWait)
	defer cancel()
	list, _ := client.Do(ctx, u.daemon.client, &messages.ConfirmationList{Narrowed: u.narrowed()})
	return orEmpty(list).Pending
}

func (u *use) mayHaveSent(row messages.ConfirmationRow) bool {
	return row.Client == u.client && strings.Contains(row.Summary, cmp.Or(u.Command, u.Name, u.Service, u.Terminal))
}

func (u *use) unfinished(ctx context.Context) *answer {
	a, why := &answer{head: "reason=timeout"}, "The daemon has yet to answer."
	if len(u.held(ctx)) > 0 {
		why = "It is held until the user confirms it in " + u.daemon.tool("deskbrid-ctl web") + "; tell them."
	}
	a.notef("%s %s", why, u.howToWait())
	return a
}

func (u *use) howToWait() string {
	if u.tool != "run" || u.Terminal == u.mainTerminal() {
		return "To wait on, call run {}."
	}
	return "To wait on, call run " + string(encode(object{"terminal": encode(u.Terminal)})) + "."
}
