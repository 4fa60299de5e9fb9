package mcp

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"
	"time"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/messages"
)

// answerGrace is how long past its timeout a call waits for the daemon, which may give a new shell 2 s to start.
const answerGrace = 2500 * time.Millisecond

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
	j := u.adopt()
	if j == nil {
		j = u.start(t)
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
	if ctx.Err() != nil || t.readOnly {
		j.cancel()
		return nil, messages.Unavailable.Errorf("the daemon has not answered in time")
	}
	u.orphan(j)
	return u.unfinished(ctx), nil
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
// or for a run that only waits, a serve or a stop.
func (u *use) adopt() *job {
	u.mu.Lock()
	defer u.mu.Unlock()
	i := slices.IndexFunc(u.orphans, func(j *job) bool {
		return u.sameAs(j.use) || u.tool == "run" && j.tool == "run" && j.Terminal == u.Terminal
	})
	if i < 0 && u.onlyWaits() {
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
	select {
	case <-j.done:
	default:
		u.orphan(j)
		return nil, messages.Busy.Errorf(`nothing was typed, because an earlier run in this terminal still waits for ` +
			`confirmation; a run with no command waits for that, and one with keys ["C-c"] withdraws it`)
	}
	a := j.answer
	switch {
	case errors.Is(j.err, context.Canceled):
		return &answer{head: "withdrawn"}, nil
	case j.err != nil:
		a = failed(j.err)
	}
	a.notef("This is the result of the earlier run in this terminal. Nothing of this call was typed.")
	return a, nil
}

func (u *use) unfinished(ctx context.Context) *answer {
	ctx, cancel := context.WithTimeout(ctx, newsWait)
	defer cancel()
	a, why := &answer{head: "reason=timeout"}, "The daemon has yet to answer."
	held, err := client.Do(ctx, u.daemon.client, &messages.ConfirmationList{Narrowed: u.narrowed()})
	if err == nil && len(held.Pending) > 0 {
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
