package history

import (
	"slices"
	"time"

	"github.com/deskbrid/deskbrid/actors/internal/history/store"
	"github.com/deskbrid/deskbrid/messages"
)

// These methods are the history's end of a tape.

// take moves about a chunk's worth of events into a batch, and reports whether more are left. A call of stored must
// follow.
func (t *Tape) take(b *store.Batch) (more bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.writing = true
	t.skipMiddle()
	for full := b.Size + t.history.store.ChunkSize(); len(t.events) > 0 && t.takeOutput(b, t.events[0], full); {
		t.pop(b)
	}
	for _, r := range t.then.all() {
		b.Put(t.row(r))
	}
	if len(t.events) == 0 {
		t.events, t.told = nil, nothing
	}
	return t.events != nil
}

// skipMiddle gives up output that lies between a run's head and its tail, which the store would only delete again.
func (t *Tape) skipMiddle() {
	half, owner := t.history.maxRunSize/2, t.then.owner()
	if owner == nil || owner.taken <= half {
		return
	}
	events := t.events
	if i := slices.IndexFunc(events, func(e event) bool { return e.Run != nil }); i >= 0 {
		events = events[:i+1]
	}
	to := t.taken
	for _, e := range events {
		for i := range to {
			surplus := events[len(events)-1].To.In(store.Both) - to.In(store.Both) - half
			to[i] += max(0, min(surplus, e.To[i]-to[i]))
		}
	}
	t.taken = to // The cursor follows after the commit, since the head may be in this very batch.
}

// takeOutput copies an event's output until the batch has a size, and reports whether that was all of it.
func (t *Tape) takeOutput(b *store.Batch, e event, full int) (all bool) {
	owner := t.then.owner()
	for i, skipTo := range t.cursor {
		if owner == nil || owner.Unrecorded {
			skipTo = e.To[i]
		}
		t.taken[i] = max(t.taken[i], min(skipTo, e.To[i]))
	}
	for i, stream := range t.handle.Streams {
		for t.taken[i] < e.To[i] && b.Size < full {
			place := store.Chunk{Tape: t.id, Run: owner.ID, From: t.taken, Size: e.Size}
			room := b.Add(place, store.Stream(i), int(e.To[i]-t.taken[i]), e.At)
			_, _ = stream.ReadAt(room, t.taken[i]) // The file is in memory, and keeps everything after the cursor.
			t.taken[i] += int64(len(room))
			owner.taken += int64(len(room))
		}
	}
	for _, r := range t.then.all() {
		r.Touched = e.At
	}
	return b.Size < full
}

// pop applies the first event, whose output has been taken.
func (t *Tape) pop(b *store.Batch) {
	e := t.events[0]
	t.events = t.events[1:]
	if e.Run == nil {
		return
	}
	if old := t.then.inner; old != nil && old.ID != e.Run.ID {
		b.Put(t.row(old))
	}
	r := *e.Run
	r.Touched = e.At
	t.then.set(&r)
}

// row returns a run as far as it has been taken. Only a command says where its output ends: whatever else a child's
// descendants print after its exit is still its output.
func (t *Tape) row(r *Run) store.Run {
	row := r.Run
	if r.Kind != messages.CommandKind || r.State == messages.RunRunning {
		row.To = t.taken
	}
	for i := range row.From { // The start of a command is out of reach until the shell has marked it.
		row.From[i] = min(row.From[i], row.To[i])
	}
	return row
}

// skip gives up the oldest events.
func (t *Tape) skip(count int) {
	t.advance(t.events[count-1].To)
	t.taken = t.events[count-1].To
	for b := t.history.store.NewBatch(); count > 0; count-- {
		t.pop(b)
	}
	t.events = slices.Clone(t.events)
	t.rewrite()
}

// resume skips what an earlier worker had stored.
func (t *Tape) resume(stored store.Offsets) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.advance(stored)
}

// stored is told that what was taken is in the file, or else never will be.
func (t *Tape) stored() {
	var held bool
	t.change(func() {
		held, t.writing = t.held > 0, false
		t.advance(t.taken)
		for _, r := range t.then.all() {
			r.Settled = r.State == messages.RunEnded
		}
		if r := t.then.inner; r != nil && r.Settled && r.Kind == messages.CommandKind {
			t.then.inner = nil
		}
		if t.remembered {
			t.rewrite()
		}
		t.discardIfStored()
	})
	if held {
		t.handle.Wake() // The child's actor frees the memory.
	}
}

// since returns the time of the oldest event that has not been taken. There must be one.
func (t *Tape) since() time.Time {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.events[0].At
}
