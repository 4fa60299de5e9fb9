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

// A job is the work of one call. If that is held for confirmation, the call returns without it, and the job stays
// pending for a later call to wait for. Its connection stays open meanwhile, since closing that would withdraw it.
type job struct {
	*coreCall
	cancel context.CancelFunc
	done   chan struct{}
	result *coreResult
	err    error
}

func (u *coreCall) await(ctx context.Context, t coreTool) (*coreResult, error) {
	deadline, cancel := context.WithDeadline(ctx, u.began.Add(u.Timeout.Duration()+answerGrace))
	defer cancel()
	u.daemon.join(deadline) // The default terminal depends on it.
	if u.tool == "run" || u.tool == "screen" {
		u.Terminal = cmp.Or(u.Terminal, u.mainTerminal())
	}
	u.daemon.news.reserve(u, u.isAbout)
	j := u.adopt()
	if j != nil && j.tool == "run" && !u.onlyWaits() && (j.finished() || !u.sameAs(j.coreCall)) {
		if r, err := u.settleEarlier(deadline, j); r != nil || err != nil {
			return r, err
		}
		j = nil
	}
	if j == nil {
		j = u.start(t)
		defer time.AfterFunc(tellOfHoldAfter, func() {
			if !t.readOnly && !u.onlyWaits() && u.isHeld(deadline) {
				cancel()
			}
		}).Stop()
	}
	select {
	case <-j.done:
		return u.resultOf(ctx, j)
	case <-deadline.Done():
	}
	if j.coreCall == u && (ctx.Err() != nil || t.readOnly) {
		j.cancel()
		return nil, messages.Unavailable.Errorf("the daemon has not answered in time")
	}
	u.keepPending(j)
	ctx, cancelLookup := context.WithDeadline(ctx, u.began.Add(maxCall))
	defer cancelLookup()
	return j.unfinished(ctx), nil
}

// resultOf waits on if the job is an earlier call's, and only that call's timeout has passed.
func (u *coreCall) resultOf(ctx context.Context, j *job) (*coreResult, error) {
	if j.coreCall != u && u.onlyWaits() && j.err == nil && j.result.nothingYet {
		u.Timeout = new(min(*u.Timeout, *u.timeLeft()))
		return u.run(ctx)
	}
	return j.result, j.err
}

// isAbout reports whether this call's result may tell of a fact.
func (u *coreCall) isAbout(f fact) bool {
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

// outcome is the result of a job that has finished.
func (j *job) outcome() *coreResult {
	if j.err != nil {
		return failed(j.err)
	}
	return j.result
}

// reportFinished tells of each serve and stop that has finished with no call waiting for it, and forgets it. A later
// call with the same arguments is then a new request, and does not get a result that is no longer true.
func (c *core) reportFinished(r *coreResult) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pending = slices.DeleteFunc(c.pending, func(j *job) bool {
		if j.tool == "run" || !j.finished() {
			return false
		}
		outcome, name := j.outcome(), cmp.Or(j.Name, j.Service, j.Terminal, "all")
		r.news = append(r.news, fmt.Sprintf("The earlier call to %s %s has returned %s", j.tool, name, outcome.head))
		r.reported.topics = append(r.reported.topics, outcome.reported.topics...)
		return true
	})
}

func (u *coreCall) start(t coreTool) *job {
	ctx, cancel := context.WithCancel(context.Background())
	j := &job{coreCall: u, cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(j.done)
		defer cancel()
		j.result, j.err = t.run(u, ctx)
	}()
	return j
}

func (u *coreCall) onlyWaits() bool {
	return u.tool == "run" && u.Command == "" && u.Data == "" && len(u.Keys) == 0 && u.AskUser == ""
}

func (u *coreCall) sameAs(other *coreCall) bool {
	mine, theirs := u.arguments, other.arguments
	mine.Timeout, theirs.Timeout = nil, nil
	return u.tool == other.tool && reflect.DeepEqual(mine, theirs)
}

func (c *core) keepPending(j *job) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pending = append(c.pending, j)
}

// adopt returns the pending job that this call is about, if there is one: the run in its terminal, the same call
// again, or for a run that only waits in the default terminal, a serve or a stop.
func (u *coreCall) adopt() *job {
	u.mu.Lock()
	defer u.mu.Unlock()
	i := slices.IndexFunc(u.pending, func(j *job) bool {
		return u.sameAs(j.coreCall) && !j.finished() || u.tool == "run" && j.tool == "run" && j.Terminal == u.Terminal
	})
	if i < 0 && u.onlyWaits() && u.Terminal == u.mainTerminal() {
		i = slices.IndexFunc(u.pending, func(j *job) bool { return j.tool != "run" })
	}
	if i < 0 {
		return nil
	}
	j := u.pending[i]
	u.pending = slices.Delete(u.pending, i, i+1)
	return j
}

// settleEarlier deals with the pending run in a terminal before this call types there. It returns neither a result nor
// an error if this call may go on.
func (u *coreCall) settleEarlier(ctx context.Context, j *job) (*coreResult, error) {
	held := !j.finished() && j.isHeld(ctx)
	if held && !slices.Equal(u.Keys, []string{"C-c"}) {
		u.keepPending(j)
		return nil, messages.Busy.Errorf(`nothing was typed, because an earlier run in this terminal still waits for ` +
			`confirmation; a run with no command waits for that, and one with keys ["C-c"] withdraws it`)
	}
	if !held && u.Command != "" { // A denial, or the result of a short command, may be on its way.
		select {
		case <-j.done:
		case <-time.After(answerGrace):
		}
	}
	j.cancel() // Once the run has been confirmed, this ends only the wait for it.
	<-j.done
	switch cancelled := errors.Is(j.err, context.Canceled); {
	case cancelled && held:
		return &coreResult{head: "withdrawn"}, nil
	case cancelled, j.err == nil && j.result.nothingYet:
		return nil, nil
	}
	r := j.outcome()
	r.head, r.failed = "busy: nothing was typed, so call again. The earlier run in this terminal gave: "+r.head, true
	return r, nil
}

// isHeld reports whether a request that this call makes waits for confirmation. It is false if the daemon does not say.
func (u *coreCall) isHeld(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, lookupWait)
	defer cancel()
	list, _ := client.Do(ctx, u.daemon.client, &messages.ConfirmationList{Narrowed: u.narrowed()})
	return slices.ContainsFunc(orEmpty(list).Pending, func(row messages.ConfirmationRow) bool {
		return row.Client == u.client && slices.Contains(actionsOf[u.tool], row.Action) &&
			(row.Action != "terminal.run" || strings.HasPrefix(row.Summary, u.Terminal+":"))
	})
}

// actionsOf has the actions of each tool that a config may hold.
var actionsOf = map[string][]string{
	"run":   {"terminal.create", "terminal.run"},
	"serve": {"service.start", "service.restart", "service.stop"},
	"stop":  {"terminal.kill", "service.stop", "workspace.stop"},
}

func (u *coreCall) unfinished(ctx context.Context) *coreResult {
	r, why := &coreResult{head: "reason=timeout"}, "The daemon has yet to answer."
	if u.isHeld(ctx) {
		why = "It is held until the user confirms it in " + u.daemon.commandLine("deskbrid-ctl web") + "; tell them."
	}
	r.notef("%s %s", why, u.howToWait())
	return r
}

func (u *coreCall) howToWait() string {
	if u.tool != "run" || u.Terminal == u.mainTerminal() {
		return "To wait on, call run {}."
	}
	return "To wait on, call run " + string(encode(object{"terminal": encode(u.Terminal)})) + "."
}
