package host

import (
	"encoding/binary"
	"io"
	"sort"
)

// Interleaving is stdout and stderr as one stream, in the order of arrival. It has no bytes of its own, only the
// places at which output went over from stderr to stdout. Between two of those turns, stdout comes first.
type Interleaving struct {
	out, err *Stream
	ledger   *Ledger
	cursor   int64
	turns    []turn // the first is the oldest place that can be read
	saved    int    // how many turns the ledger has
}

// A turn is how much of each stream lies before a place. The ledger has each as two numbers.
type turn struct{ Out, Err int64 }

func (t turn) offset() int64 { return t.Out + t.Err }

// maxTurns bounds the memory for a child that changes streams with every byte.
const maxTurns = 1 << 15

func (b *Interleaving) load() {
	record := b.ledger.Load(slotTurns)
	stored := make([]turn, len(record)/binary.Size(turn{}))
	_, _ = binary.Decode(record, binary.LittleEndian, stored) // It has room for exactly these.
	if b.saved = len(stored); b.saved > 0 {
		b.turns = stored
	}
	b.cursor = b.ledger.Word(wordCursorBoth)
	b.noteStderr() // The last worker may have died before it could.
}

// noteStderr is called when stderr has grown, so that what comes next on stdout is placed after that.
func (b *Interleaving) noteStderr() {
	now, last := turn{b.out.End(), b.err.End()}, len(b.turns)-1
	switch {
	case now.Err == b.turns[last].Err:
		return
	case last > 0 && now.Out == b.turns[last].Out:
		b.turns[last] = now
	default:
		b.turns = append(b.turns, now)
	}
	b.turns = b.turns[max(b.turnBefore(b.Start()), len(b.turns)-maxTurns):]
	// Encoding fails only for other types.
	if b.saved == 0 || b.saved > 2*len(b.turns)+16 {
		record, _ := binary.Append(nil, binary.LittleEndian, b.turns)
		b.ledger.Store(slotTurns, record)
		b.saved = len(b.turns)
		return
	}
	record, _ := binary.Append(nil, binary.LittleEndian, now)
	b.ledger.Append(slotTurns, record)
	b.saved++
}

// turnBefore returns the index of the last turn that is not after an offset.
func (b *Interleaving) turnBefore(offset int64) int {
	return max(0, sort.Search(len(b.turns), func(i int) bool { return b.turns[i].offset() > offset })-1)
}

// End returns the offset after the newest byte.
func (b *Interleaving) End() int64 { return b.out.End() + b.err.End() }

// Start returns the offset from which every byte is kept: the one after the newest that either stream has dropped.
func (b *Interleaving) Start() int64 {
	start, turns := b.turns[0].offset(), b.turns
	if kept := b.out.Start(); kept > turns[0].Out {
		next := sort.Search(len(turns), func(i int) bool { return turns[i].Out >= kept })
		start = kept + turns[next-1].Err
	}
	if kept := b.err.Start(); kept > turns[0].Err {
		next := sort.Search(len(turns), func(i int) bool { return turns[i].Err >= kept })
		start = max(start, turns[next].Out+kept)
	}
	return start
}

// Cursor and Advance are as a Stream's. Reads of the two streams themselves do not move this cursor.
func (b *Interleaving) Cursor() int64 { return b.cursor }

// Advance moves the shared cursor.
func (b *Interleaving) Advance(offset int64) (commit func()) {
	b.cursor = offset
	return func() { b.ledger.Raise(wordCursorBoth, offset) }
}

// ReadAt reads bytes from Start on.
func (b *Interleaving) ReadAt(p []byte, offset int64) (n int, err error) {
	for n < len(p) && err == nil {
		at := offset + int64(n)
		i, next := b.turnBefore(at), turn{b.out.End(), b.err.End()}
		if i+1 < len(b.turns) {
			next = b.turns[i+1]
		}
		stream, from, to := b.out, at-b.turns[i].Err, next.Out
		if from >= to {
			stream, from, to = b.err, at-next.Out, next.Err
		}
		if from >= to {
			return n, io.EOF
		}
		var got int
		got, err = stream.ReadAt(p[n:n+int(min(to-from, int64(len(p)-n)))], from)
		n += got
	}
	return n, err
}
