package history

import (
	"math"
	"slices"
	"sync"
	"time"

	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/actors/internal/history/store"
	"github.com/deskbrid/deskbrid/messages"
)

const (
	// A stream keeps what has left its ring until that is stored. Once all streams together hold more than maxHeld
	// in this way, each gives up its oldest, down to minHeld.
	maxHeld, minHeld = 64 << 20, 4 << 20
	// hurryAt is how much unstored output of one child starts a write without the usual delay.
	hurryAt = 1 << 20
	// maxEvents bounds a tape's queue. From half of it on, output loses its timing and its order between streams.
	maxEvents = 1 << 15
	// resolution is how exact the timing of output is.
	resolution = 5 * time.Millisecond
	// maxCommand is how much of a command line is stored.
	maxCommand = 64 << 10
	// maxLinger is how long the handle of a child whose record was dropped waits to be stored.
	maxLinger = 5 * time.Second
	// maxLingering such handles start a write without the usual delay.
	maxLingering = 32
)

// Run is a run as its child's actor describes it.
type Run struct {
	store.Run
	// Unrecorded says that its output must not be stored.
	Unrecorded bool `json:"unrecorded,omitempty"`

	taken int64 // how much of its output this worker has taken since the run last changed
}

// An event says that a child had printed so much by a time, and that a run then began or changed, if Run is set.
// Its JSON is kept in ledgers, so the names never change.
type event struct {
	At   time.Time     `json:"at"`
	To   store.Offsets `json:"to"`
	Size host.Size     `json:"size,omitzero"`
	Run  *Run          `json:"run,omitempty"`
}

// runs is the runs of a child at one moment.
type runs struct {
	outer *Run // the process or the terminal; nil for a service
	inner *Run // the terminal's last command, or the service's last run
}

func (rs *runs) set(r *Run) {
	if r.Kind == messages.ProcessKind || r.Kind == messages.TerminalKind {
		rs.outer = r
	} else {
		rs.inner = r
	}
}

// all returns the runs that there are, the inner first.
func (rs *runs) all() []*Run {
	return slices.DeleteFunc([]*Run{rs.inner, rs.outer}, func(r *Run) bool { return r == nil })
}

// owner returns the run that output counts against now, or nil.
func (rs *runs) owner() *Run {
	if rs.outer == nil || rs.inner != nil && rs.inner.State == messages.RunRunning {
		return rs.inner
	}
	return rs.outer
}

// Tape is the queue between one child's actor, which adds events, and the history, which takes them. The output
// itself stays in the child's streams until it is stored. Neither side does more than copy memory while it has the
// lock, so the child never waits for the disk.
//
// The ledger has the cursor, and every event about a run that is not stored yet. So a new worker goes on where this
// one was, and loses only the timing of the last moment's output.
//
// A nil Tape records nothing.
type Tape struct {
	history *History
	handle  *host.Handle
	id      messages.RunID
	adopted bool // the file may be ahead of the cursor; only the writer uses this

	mu      sync.Mutex
	events  []event
	last    event         // the newest, without its Run
	now     runs          // after the newest event
	taken   store.Offsets // how far the history has taken the events
	then    runs          // as they were there
	cursor  store.Offsets // what lies before it is stored or given up, and the streams need not keep it
	held    int64         // this tape's part of History.held
	told    urgency       // what the history has been told of the events
	writing bool          // some of it is in a transaction
	// remembered says that the ledger has events, which it will not need once they are stored.
	remembered bool
	linger     *time.Timer // set once the actor has stopped
	gone       bool        // the handle is discarded
}

type urgency int

const (
	nothing urgency = iota
	soon
	atOnce
)

// Records reports whether a child's runs go to the history. If not, they never will, since its streams keep nothing
// for the history from now on.
func (h *History) Records(handle *host.Handle) bool {
	if h == nil || h.store == nil {
		handle.Ledger.Raise(host.WordUnrecorded, 1)
	}
	return handle.Ledger.Word(host.WordUnrecorded) == 0
}

// NewTape returns the tape of a child, and begins its first run. Unless it is fresh, it goes on from the ledger.
func (h *History) NewTape(handle *host.Handle, first Run, size host.Size, fresh bool) *Tape {
	t := &Tape{history: h, handle: handle, id: first.ID, adopted: !fresh, last: event{At: handle.Created, Size: size}}
	t.change(func() {
		if first.Kind != messages.ServiceKind { // A service begins each of its runs itself.
			t.queue(event{At: handle.Created, Run: t.begun(first)})
		}
		if !fresh {
			t.recall()
			t.noteOutput()
		}
	})
	return t
}

// change runs f with the lock, and then tells the history if there is more for it to do.
func (t *Tape) change(f func()) {
	if t == nil {
		return
	}
	notice, tell, begun := t.changeLocked(f)
	if tell {
		t.history.node.Tell(notice)
	}
	// This comes last, or a shutdown could flush the history before that has heard of the last run's end.
	t.history.running.Add(begun)
}

// changeLocked also returns by how many the running runs have grown.
func (t *Tape) changeLocked(f func()) (_ due, tell bool, begun int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	before := t.now.running()
	f()
	t.limit()
	was := t.told
	if len(t.events) > 0 {
		t.told = max(was, t.urgency())
	}
	return due{tape: t, first: was == nothing, hurry: t.told == atOnce}, t.told > was, t.now.running() - before
}

func (t *Tape) urgency() urgency {
	unstored := t.last.To.In(store.Both) - t.taken.In(store.Both)
	wanted := t.linger != nil && (t.history.lingering.Load() >= maxLingering || t.history.short.Load())
	if unstored >= hurryAt || len(t.events) >= maxEvents/4 || wanted {
		return atOnce
	}
	return soon
}

// Printed notes that the streams have grown.
func (t *Tape) Printed() { t.change(t.noteOutput) }

func (t *Tape) noteOutput() {
	before := t.last.To
	for i, stream := range t.handle.Streams {
		if stream.End() > before[i] {
			t.last.To[i], t.last.At = stream.End(), stream.LastOutput()
		}
	}
	if t.last.To == before {
		return
	}
	// In one event, stdout comes before stderr.
	if n := len(t.events); n > 1 && t.events[n-1].Run == nil && t.events[n-1].Size == t.last.Size {
		newest := &t.events[n-1]
		inOrder := t.last.To[0] == before[0] || newest.To[1] == t.events[n-2].To[1]
		if inOrder && t.last.At.Sub(newest.At) < resolution || n >= maxEvents/2 {
			newest.To = t.last.To
			return
		}
	}
	t.events = append(t.events, t.last)
}

// Resize gives the size of the terminal from now on.
func (t *Tape) Resize(size host.Size) { t.change(func() { t.last.Size = size }) }

// Begin starts a run, unless it has begun. What is printed from now on counts against it.
func (t *Tape) Begin(r Run) {
	t.change(func() {
		if t.find(r.ID) == nil {
			t.add(t.begun(r))
		}
	})
}

func (t *Tape) begun(r Run) *Run {
	r.Tape, r.State, r.Command = t.id, messages.RunRunning, messages.Clip(r.Command, maxCommand)
	return &r
}

// Update changes a run, unless it has ended.
func (t *Tape) Update(id messages.RunID, change func(*Run)) {
	t.change(func() {
		if r := t.find(id); r != nil && r.State == messages.RunRunning {
			changed := *r
			change(&changed)
			t.add(&changed)
		}
	})
}

// End ends a run, unless it has ended.
func (t *Tape) End(id messages.RunID, exitCode *int, at time.Time, usage messages.Usage) {
	t.Update(id, func(r *Run) {
		r.End(exitCode, at.Sub(r.Started()))
		r.Usage = usage
	})
}

// End marks the run as ended.
func (r *Run) End(exitCode *int, duration time.Duration) {
	r.State, r.ExitCode, r.Duration = messages.RunEnded, exitCode, max(0, messages.MillisOf(duration))
}

// Inner returns the terminal's last command or the service's last run, or "" if there is none.
func (t *Tape) Inner() (id messages.RunID) {
	t.change(func() {
		if t.now.inner != nil {
			id = t.now.inner.ID
		}
	})
	return id
}

// Unrecorded reports whether one of the child's present runs keeps its output out of the history.
func (t *Tape) Unrecorded(id messages.RunID) (unrecorded bool) {
	t.change(func() {
		r := t.find(id)
		unrecorded = r != nil && r.Unrecorded
	})
	return unrecorded
}

func (t *Tape) find(id messages.RunID) *Run {
	for _, r := range t.now.all() {
		if r.ID == id {
			return r
		}
	}
	return nil
}

// add queues a new state of a run, which nobody changes afterwards.
func (t *Tape) add(r *Run) {
	t.noteOutput()
	e := t.last
	e.At, e.Run = time.Now(), r
	t.queue(e)
	t.remember(e)
}

func (t *Tape) queue(e event) {
	t.now.set(e.Run)
	t.events = append(t.events, e)
}

func (rs *runs) running() (n int64) {
	for _, r := range [...]*Run{rs.inner, rs.outer} {
		if r != nil && r.State == messages.RunRunning {
			n++
		}
	}
	return n
}

// Keep returns the offset from which a stream has to keep its bytes for the history.
func (t *Tape) Keep(stream int) int64 {
	if t == nil {
		return math.MaxInt64
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.cursor[stream]
}

// limit gives up the oldest of what the history is too far behind with.
func (t *Tape) limit() {
	if len(t.events) >= maxEvents {
		t.skip(maxEvents / 2)
	}
	var held int64
	for i, stream := range t.handle.Streams {
		held += max(0, stream.Start()-t.cursor[i])
	}
	if held == t.held {
		return
	}
	excess := min(t.history.held.Add(held-t.held)-maxHeld, held-minHeld)
	t.held = held
	if excess > 0 {
		cursor := t.cursor
		for i, stream := range t.handle.Streams {
			n := min(excess, max(0, stream.Start()-cursor[i]))
			cursor[i], excess = cursor[i]+n, excess-n
		}
		t.advance(cursor)
		t.limit()
	}
}

// Close discards the handle, once the history has all that it needs of it. The child's actor has stopped.
func (t *Tape) Close() {
	t.handle.OnWake(func() {})
	t.change(func() {
		for _, r := range t.now.all() {
			if ended := *r; r.State == messages.RunRunning { // Its actor had failed.
				ended.End(nil, time.Since(r.Started()))
				t.add(&ended)
			}
		}
		t.history.lingering.Add(1)
		t.linger = time.AfterFunc(maxLinger, func() { t.change(t.discard) })
		t.discardIfStored()
	})
}

func (t *Tape) discardIfStored() {
	if t.linger != nil && len(t.events) == 0 && !t.writing {
		t.linger.Stop()
		t.discard()
	}
}

func (t *Tape) discarded() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.gone
}

func (t *Tape) discard() {
	if !t.gone {
		t.advance(t.last.To)
		t.gone = true
		t.history.lingering.Add(-1)
		t.handle.Discard()
	}
}
