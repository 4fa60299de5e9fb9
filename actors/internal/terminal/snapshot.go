package terminal

import (
	"encoding/binary"

	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/actors/internal/child"
	"github.com/deskbrid/deskbrid/actors/internal/shell"
)

// snapshot is the record in host.SlotScreen: five numbers, and then the emulator's own state.
type snapshot struct {
	offset, resizes int64
	size            host.Size
	stale           bool
	state           []byte // nil if no snapshot was ever saved
}

const snapshotHeader = 5 * 8

// Summary returns a terminal's size and activity, as its last actor left it.
func Summary(h *host.Handle, spec child.Spec) child.Summary {
	activity, question := shell.SavedActivity(h.Ledger.Load(host.SlotRun))
	return child.Summary{Size: loadSnapshot(h, spec.Size).size, Activity: activity, Question: question}
}

func loadSnapshot(h *host.Handle, firstSize host.Size) snapshot {
	record := h.Ledger.Load(host.SlotScreen)
	if len(record) < snapshotHeader {
		return snapshot{size: firstSize}
	}
	word := func(i int) int64 { return int64(binary.LittleEndian.Uint64(record[8*i:])) }
	return snapshot{
		offset: word(0), resizes: word(1), size: host.Size{Rows: int(word(2)), Cols: int(word(3))},
		stale: word(4) != 0, state: record[snapshotHeader:],
	}
}

func (s snapshot) store(h *host.Handle) (stored bool) {
	words := [5]int64{s.offset, s.resizes, int64(s.size.Rows), int64(s.size.Cols)}
	if s.stale {
		words[4] = 1
	}
	header, _ := binary.Append(nil, binary.LittleEndian, words) // It fails only for other types.
	return h.Ledger.Store(host.SlotScreen, append(header, s.state...))
}

// discardSnapshot leaves an empty state, which cannot be restored. The next actor then marks the screen as stale.
func discardSnapshot(h *host.Handle, spec child.Spec) {
	s := loadSnapshot(h, spec.Size)
	s.state = nil
	s.store(h)
}
