package top

import (
	"cmp"
	"errors"
	"time"

	"github.com/deskbrid/deskbrid/cmd/internal/ctl/outline"
	"github.com/deskbrid/deskbrid/messages"
)

// The overview's lists read /proc for every child, and agents' lists wait behind them. So after each, top leaves them
// out for restFactor times as long as they took, up to longestRest.
const (
	restFactor  = 4
	longestRest = 5 * time.Second
)

// limitShownFor is how long after its start a process that has hit a limit is shown.
const limitShownFor = time.Hour

// wanted says what a sample has, other than the header, the confirmations and the questions.
type wanted struct {
	actors, overview bool
	details          []int // the processes on the screen; their ports and memory take a request each
}

// sample is the daemon's state at one moment. A part that was not wanted or could not be fetched is nil.
type sample struct {
	want      wanted
	at        time.Time
	actors    []messages.ActorRow
	processes []messages.ProcessRow
	lists     *lists
	daemon    *messages.Daemon
	pending   []messages.ConfirmationRow
	questions []messages.QuestionRow
	err       error
}

// lists is what the overview is made from.
type lists struct {
	workspaces []messages.WorkspaceRow
	terminals  []messages.TerminalRow
	services   []messages.ServiceRow
	tracked    []messages.ProcessRow
	failures   []messages.RunRow // the recent ones, newest first
	details    map[int]*messages.ProcessDetail
	took       time.Duration
}

// fetch returns a request's reply, or else an empty one. It keeps the first error in failure.
func fetch[R any](s source, request messages.RequestFor[R], failure *error) *R {
	reply, err := query(s, request)
	*failure = cmp.Or(*failure, err)
	return cmp.Or(reply, new(R))
}

// sample keeps each part even if the others fail, because top is there to show a stuck actor.
func (s source) sample(want wanted) sample {
	got := sample{want: want}
	if want.overview {
		got.lists, got.err = s.lists(want.details)
	}
	if want.actors {
		got.actors = outline.Narrow(fetch(s, &messages.DebugTree{}, &got.err).Actors, s.workspace)
		got.at = time.Now()
	}
	// Over ssh, each further request to a daemon that is out of reach would be another login.
	if _, answered := errors.AsType[*messages.Error](got.err); got.err != nil && !answered {
		return got
	}
	if want.actors {
		got.processes = fetch(s, &messages.ProcessList{}, &got.err).Processes
	}
	var err error
	got.daemon, err = query(s, &messages.DaemonInfo{})
	got.err = cmp.Or(got.err, err)
	got.pending = fetch(s, &messages.ConfirmationList{Narrowed: s.narrowed()}, &got.err).Pending
	// An older worker does not know this action.
	got.questions = fetch(s, &messages.QuestionList{Narrowed: s.narrowed()}, new(error)).Pending
	return got
}

func (s source) narrowed() messages.Narrowed {
	if s.workspace == "" {
		return messages.Narrowed{}
	}
	return messages.Narrowed{InWorkspace: &s.workspace}
}

// lists returns all of the lists or none, since a part would make a workspace look emptier than it is.
func (s source) lists(details []int) (*lists, error) {
	began, only := time.Now(), s.narrowed()
	var err error
	l := &lists{details: map[int]*messages.ProcessDetail{}}
	l.workspaces = fetch(s, &messages.WorkspaceList{Narrowed: only}, &err).Workspaces
	if err != nil && !errors.Is(err, messages.UnknownAction) { // An older worker has only the unnamed workspace.
		return nil, err
	}
	err = nil
	l.terminals = fetch(s, &messages.TerminalList{Narrowed: only}, &err).Sessions
	l.services = fetch(s, &messages.ServiceList{Narrowed: only}, &err).Services
	l.tracked = fetch(s, &messages.ProcessList{Tracked: true, Narrowed: only}, &err).Processes
	if err != nil {
		return nil, err
	}
	// A process that a limit has ended is in no other list. The history may be off, or the worker too old to have one.
	since := messages.Time(began.Add(-limitShownFor).Format(time.RFC3339))
	recent := &messages.HistoryList{Narrowed: only, Failed: true, NewerThan: since}
	l.failures = fetch(s, recent, new(error)).Runs
	for _, pid := range details {
		l.details[pid], err = query(s, &messages.ProcessInfo{Process: messages.Process{Pid: pid}})
		if err != nil && !errors.Is(err, messages.NotFound) { // It may have ended meanwhile.
			return nil, err
		}
	}
	l.took = time.Since(began)
	return l, nil
}
