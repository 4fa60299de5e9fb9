package store

import (
	"cmp"
	"encoding/binary"
	"slices"
	"time"

	"github.com/klauspost/compress/s2"

	"github.com/deskbrid/deskbrid/messages"
)

// rowSize is about what a row and its index entries take, besides a command or data.
const rowSize = 512

// Batch is what one transaction writes.
type Batch struct {
	Runs map[messages.RunID]Run // the run of each chunk must be there
	Size int                    // about how many bytes it has

	chunkSize int
	chunks    []*Chunk
	*buffers
	ends   []int     // of each closed chunk in raw
	timing []byte    // of the last chunk
	last   time.Time // in that timing
}

// buffers are reused, since a flood would otherwise spend a tenth of its time on new ones.
type buffers struct{ raw, compressed []byte }

// NewBatch returns an empty batch.
func (s *Store) NewBatch() *Batch {
	spare := cmp.Or(s.spare.Swap(nil), new(buffers))
	return &Batch{Runs: map[messages.RunID]Run{}, chunkSize: s.ChunkSize(), buffers: spare}
}

// Put adds a run's row, or replaces it.
func (b *Batch) Put(r Run) {
	if earlier, again := b.Runs[r.ID]; again {
		r.Settled = r.Settled && earlier.Settled // The earlier one may be from a write that failed.
	} else {
		b.Size += len(r.Command) + 2*rowSize
	}
	b.Runs[r.ID] = r
}

// Add appends up to n bytes that were printed at the start of an empty chunk, and returns the room for them. They go
// into the last chunk instead if they continue that.
func (b *Batch) Add(place Chunk, stream Stream, n int, at time.Time) []byte {
	var c *Chunk
	if len(b.chunks) > 0 {
		c = b.chunks[len(b.chunks)-1]
	}
	if c == nil || c.Run != place.Run || c.To != place.From || c.Size != place.Size || c.Len() == b.chunkSize {
		b.closeChunk()
		c = &Chunk{Tape: place.Tape, Run: place.Run, From: place.From, To: place.From, Size: place.Size, began: at}
		b.chunks, b.last, b.Size = append(b.chunks, c), at, b.Size+rowSize
	}
	n = min(n, b.chunkSize-c.Len())
	delay := max(0, at.Sub(b.last).Truncate(time.Millisecond))
	b.timing = binary.AppendUvarint(b.timing, uint64(delay.Milliseconds()))
	b.timing = binary.AppendUvarint(b.timing, uint64(2*n+int(stream)))
	c.To[stream], b.last, b.Size = c.To[stream]+int64(n), b.last.Add(delay), b.Size+n
	b.raw = grow(b.raw, n)[:len(b.raw)+n]
	return b.raw[len(b.raw)-n:]
}

// grow makes room for n more bytes. It takes large steps, since each leaves the old buffer behind as garbage.
func grow(p []byte, n int) []byte {
	if n > cap(p)-len(p) {
		n = max(n, 2*len(p))
	}
	return slices.Grow(p, n)
}

func (b *Batch) closeChunk() {
	if len(b.ends) < len(b.chunks) {
		b.raw, b.timing = append(b.raw, b.timing...), b.timing[:0]
		b.ends = append(b.ends, len(b.raw))
	}
}

// compress gives each chunk its data, and returns about how much the batch will take in the file.
func (b *Batch) compress() (size int) {
	b.closeChunk()
	start := 0
	for i, c := range b.chunks {
		raw, used := b.raw[start:b.ends[i]], len(b.compressed)
		b.compressed = grow(b.compressed, s2.MaxEncodedLen(len(raw)))
		c.data = s2.EncodeSnappy(b.compressed[used:cap(b.compressed)], raw)
		b.compressed, start = b.compressed[:used+len(c.data)], b.ends[i]
		size += len(c.data) - c.Len()
	}
	return size + b.Size
}

// release gives a batch's buffers to the next.
func (s *Store) release(b *Batch) {
	b.raw, b.compressed = b.raw[:0], b.compressed[:0]
	s.spare.Store(b.buffers)
	b.buffers, b.chunks = nil, nil
}
