// Package history is the actor that stores every run and its output, and answers the history.* requests.
//
// Each child's actor adds events to a Tape, and tells this actor once that the tape is due. A moment later one
// transaction takes what all such tapes have. A request waits for the events that came before it, and is then
// answered from the store. The actor itself never touches the disk: writes and queries run in goroutines.
package history

import (
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/deskbrid/deskbrid/actors/host/proc"
	"github.com/deskbrid/deskbrid/actors/internal/history/store"
	"github.com/deskbrid/deskbrid/actors/internal/node"
	"github.com/deskbrid/deskbrid/messages"
)

const (
	// writeDelay is how long events gather before they are written.
	writeDelay = 200 * time.Millisecond
	// stallAfter is how long a write may take before the disk counts as slow.
	stallAfter = 2 * time.Second
	// pruneEvery is how often an idle daemon deletes what has grown too old.
	pruneEvery = 6 * time.Hour
	// maxDue tapes pile up only if the disk has stopped. Those of forgotten children are then given up.
	maxDue = 1 << 16
)

var errSlow = errors.New("the disk is slow, or another program has locked the history")

// History is the address of the actor, and what its tapes share. It is safe in any goroutine.
type History struct {
	node       *node.Node
	store      *store.Store // nil if the history is off
	keeper     int
	maxRunSize int64

	held      atomic.Int64 // bytes that streams keep beyond their rings, until they are stored
	running   atomic.Int64 // runs
	lingering atomic.Int64 // handles that are kept only until they are stored
	short     atomic.Bool  // descriptors have run short
}

// Start starts the actor of the daemon with this keeper.
func Start(parent *node.Node, config messages.HistoryConfig, keeper int) *History {
	h := &History{keeper: keeper, maxRunSize: config.MaxRunSize}
	if config.Enabled {
		h.store = store.New(config, proc.Identity(keeper))
	}
	h.node = parent.SpawnWith("history", node.Options{
		Kind: "history", Role: node.Resumable, BuildsInline: true,
		Build: func(n *node.Node) node.Behavior {
			a := &actor{node: n, store: h.store, queries: newQueries(h.store)}
			if h.store != nil {
				a.write() // This opens the file, so that daemon.info soon knows if anything is wrong with it.
			}
			return a
		},
	})
	return h
}

// Node returns the actor that takes the requests.
func (h *History) Node() *node.Node { return h.node }

// FreeDescriptors has the handles that wait for the history stored at once, now and from now on.
func (h *History) FreeDescriptors() {
	if h.store != nil && !h.short.Swap(true) {
		h.node.Tell(due{hurry: true})
	}
}

// Problem is the history_error of daemon.info.
func (h *History) Problem() string {
	if h.store == nil {
		return ""
	}
	return h.store.Problem()
}

// AwaitEnds waits until no run is running, or for the timeout. Children that are dead may still have to be noticed,
// which takes the keeper.
func (h *History) AwaitEnds(timeout time.Duration) {
	for began := time.Now(); h.running.Load() > 0 && proc.Exists(h.keeper) && time.Since(began) < timeout; {
		time.Sleep(time.Millisecond)
	}
}

// Flush waits until every event so far is on disk, or for the timeout.
func (h *History) Flush(timeout time.Duration) {
	if h.store == nil {
		return
	}
	done := make(chan struct{})
	h.node.Tell(waiter{time.Now(), func() {
		go func() {
			defer close(done)
			_ = h.store.EmptyJournal() // The next daemon reads the journal just as well.
		}()
	}})
	select {
	case <-done:
	case <-time.After(timeout):
	}
}

// due says that a tape has events for the first time since it was emptied, or that they should not wait.
type due struct {
	tape         *Tape
	first, hurry bool
}

// A waiter is something to do once the events from before a time are stored.
type waiter struct {
	since time.Time
	then  func()
}

type actor struct {
	node    *node.Node
	store   *store.Store
	queries *queries

	tapes    []*Tape // that are due, and not part of the write under way
	unstored map[messages.RunID]store.Run
	waiters  []waiter // oldest first

	writing bool
	again   bool       // the next write begins as soon as this one is over
	delay   *node.Task // until the next write
	prune   *node.Task
}

func (a *actor) Vitals() messages.Vitals {
	if a.writing {
		return messages.Vitals{State: "writing"}
	}
	return node.Counted(len(a.tapes), "due")
}

// CanRunInline spares a child's notice a goroutine.
func (a *actor) CanRunInline(msg any) bool {
	_, notice := msg.(due)
	return notice
}

func (a *actor) Receive(msg any) {
	switch msg := msg.(type) {
	case due:
		if msg.first {
			a.enqueue(msg.tape)
		}
		if msg.hurry {
			a.write()
		} else if a.delay == nil {
			a.delay = a.node.After(writeDelay, "write", a.write)
		}
	case waiter:
		a.waiters = append(a.waiters, msg)
		a.write()
	case *messages.Call:
		a.request(msg)
	}
}

func (a *actor) enqueue(t *Tape) {
	a.tapes = append(a.tapes, t)
	if len(a.tapes)%maxDue == 0 {
		a.tapes = slices.DeleteFunc(a.tapes, (*Tape).discarded)
	}
}

func (a *actor) request(call *messages.Call) {
	if a.store == nil {
		call.Fail(messages.Unsupported.Errorf("the history is off; set history.enabled and restart the daemon"))
		return
	}
	if parked := a.node.Park(call); call.Action.Is(messages.Query) {
		parked.OnLeave(call.Cancel)
	}
	// A client has one request at a time here, so it cannot crowd out the others.
	resume := a.node.Pause(call.Peer)
	a.Receive(waiter{time.Now(), func() {
		unstored := a.unstored
		a.node.Go("answered", func() { a.queries.answer(call, unstored) }, resume)
	}})
}

// write begins a transaction, unless one is under way.
func (a *actor) write() {
	a.delay.Cancel()
	a.delay, a.again = nil, a.writing
	if a.writing {
		return
	}
	w := &write{tapes: a.tapes, unstored: a.unstored, through: time.Now()}
	a.tapes, a.writing = nil, true
	stall := a.node.After(stallAfter, "stall", func() { a.store.Report(errSlow) })
	written := a.node.Callback("written", func() {
		stall.Cancel()
		a.written(w)
	})
	a.node.Go("write", func() {
		defer written() // Even after a panic, the next write has to begin.
		w.run(a.store)
	}, func() {})
}

func (a *actor) written(w *write) {
	if w.err != nil && a.unstored == nil { // Only the first of a series is logged.
		a.node.LogError(w.err).Msg("cannot write the history")
	}
	a.writing, a.unstored, a.tapes = false, w.unstored, append(a.tapes, w.tapes...)
	for len(a.waiters) > 0 && !a.waiters[0].since.After(w.through) {
		a.waiters[0].then()
		a.waiters = slices.Delete(a.waiters, 0, 1)
	}
	a.prune.Cancel()
	a.prune = a.node.After(pruneEvery, "prune", a.write)
	if a.again || len(w.tapes) > 0 || len(a.waiters) > 0 {
		a.write()
	}
}
