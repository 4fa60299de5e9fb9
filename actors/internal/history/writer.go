package history

import (
	"maps"
	"slices"
	"time"

	"github.com/deskbrid/deskbrid/actors/internal/history/store"
	"github.com/deskbrid/deskbrid/messages"
)

// maxUnstored is how many rows are kept for another try after a write has failed.
const maxUnstored = 1000

// A write is one transaction. It runs in a goroutine of its own, one at a time.
type write struct {
	// tapes has those with events, in the order of their turns. The write leaves those that still have some.
	tapes []*Tape
	// unstored has the rows of earlier writes that failed. Their output is lost, and counts as dropped. The write
	// replaces the map, and never changes it.
	unstored map[messages.RunID]store.Run
	// through is a time such that the write leaves no event from before it.
	through time.Time
	err     error
}

func (w *write) run(s *store.Store) {
	w.resume(s)
	b := s.NewBatch()
	for _, run := range w.unstored {
		b.Put(run)
	}
	taken, full := map[*Tape]bool{}, b.Size+s.TransactionSize()
	// The tapes take turns, so a flood does not keep another child's last line from the disk.
	for len(w.tapes) > 0 && b.Size < full {
		t := w.tapes[0]
		w.tapes, taken[t] = w.tapes[1:], true
		if t.take(b) {
			w.tapes = append(w.tapes, t)
		}
	}
	w.unstored = nil
	if w.err = s.Write(b); w.err != nil {
		s.Report(w.err)
		ids := slices.Sorted(maps.Keys(b.Runs))
		for _, id := range ids[:max(0, len(ids)-maxUnstored)] {
			delete(b.Runs, id)
		}
		w.unstored = b.Runs
	}
	for t := range taken {
		t.stored()
	}
	for _, t := range w.tapes {
		if since := t.since(); since.Before(w.through) {
			w.through = since
		}
	}
}

// resume finds out how far the last worker got with the tapes that are new to this one.
func (w *write) resume(s *store.Store) {
	var ids []messages.RunID
	for _, t := range w.tapes {
		if t.adopted {
			ids = append(ids, t.id)
		}
	}
	if ids == nil {
		return
	}
	ends, _ := s.Ends(ids) // If this fails, so does the write.
	for _, t := range w.tapes {
		t.resume(ends[t.id])
		t.adopted = false
	}
}
