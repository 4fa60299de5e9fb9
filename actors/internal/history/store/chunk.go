package store

import (
	"encoding/binary"
	"hash/crc32"
	"iter"
	"sort"
	"time"

	"github.com/klauspost/compress/s2"

	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/messages"
)

const (
	maxChunk = 256 << 10
	// A reader takes this much, or this many chunks, each time that it has the connection.
	fetchSize, fetchCount = 1 << 20, 1024
)

// Chunk is a stretch of a tape with no gap, which one run printed on a terminal of one size.
type Chunk struct {
	Tape, Run messages.RunID
	From, To  Offsets
	Size      host.Size

	began time.Time
	// data is the output and then its timing, compressed. The timing has two varints for each piece: the milliseconds
	// since the last, and twice its length plus its stream.
	data []byte
}

// Piece is output that arrived at one time, on one stream.
type Piece struct {
	Offset int64 // on the tape, in the stream that is being read
	At     time.Time
	Size   host.Size
	Data   []byte
}

// Len returns how many bytes of output the chunk has.
func (c *Chunk) Len() int { return int(c.To.In(Both) - c.From.In(Both)) }

// pieces yields the pieces of one stream of the chunk. It decodes them into the buffer.
func (c *Chunk) pieces(stream Stream, buffer *[]byte) iter.Seq[Piece] {
	return func(yield func(Piece) bool) {
		*buffer, _ = s2.Decode((*buffer)[:cap(*buffer)], c.data) // It has passed its checksum.
		data, timing := (*buffer)[:c.Len()], (*buffer)[c.Len():]
		next := func() int {
			value, n := binary.Uvarint(timing)
			timing = timing[n:]
			return int(value)
		}
		p := Piece{Offset: c.From.In(stream), At: c.began, Size: c.Size}
		for len(timing) > 0 {
			p.At = p.At.Add(time.Duration(next()) * time.Millisecond)
			header := next()
			p.Data, data = data[:header/2], data[header/2:]
			if stream == Both || stream == Stream(header%2) {
				if !yield(p) {
					return
				}
				p.Offset += int64(len(p.Data))
			}
		}
	}
}

// Output yields what is stored of one stream of a run, from an offset on the tape, and leaves any failure in err.
// A piece's data is valid until the next is yielded. Other uses of the store go on meanwhile, so what is deleted ahead
// of the reader becomes a gap.
func (s *Store) Output(run *Run, stream Stream, from int64, err *error) iter.Seq[Piece] {
	return func(yield func(Piece) bool) {
		var buffer []byte
		var chunks []Chunk
		fetch := func(c *conn) { chunks = c.fetch(run, stream, from) }
		for to := run.To.In(stream); from < to; from, chunks = chunks[0].To.In(stream), chunks[1:] {
			if len(chunks) == 0 {
				*err = s.use(fetch)
			}
			if len(chunks) == 0 {
				return
			}
			for p := range chunks[0].pieces(stream, &buffer) {
				if p.clip(from, to) && !yield(p) {
					return
				}
			}
		}
	}
}

// clip cuts a piece to a range, and reports whether any of it is left.
func (p *Piece) clip(from, to int64) bool {
	start, end := max(from-p.Offset, 0), min(to-p.Offset, int64(len(p.Data)))
	if start < end {
		p.Offset, p.Data = p.Offset+start, p.Data[start:end]
	}
	return start < end
}

// fetch returns the next few chunks of a run that have something in a stream from an offset on.
func (c *conn) fetch(run *Run, stream Stream, from int64) (chunks []Chunk) {
	var chunk Chunk
	var position, size, stderrSize, began, total int64
	var checksum uint32
	c.each(`SELECT position, size, stderr_from, stderr_size, rows, cols, time, checksum, data FROM chunks
		WHERE tape = ?1 AND position >= ?2 AND position < ?3 AND CASE ?4
			WHEN 0 THEN size > stderr_size AND position + size - stderr_from - stderr_size > ?5
			WHEN 1 THEN stderr_size > 0 AND stderr_from + stderr_size > ?5
			ELSE position + size > ?5 END
		ORDER BY position`, args{run.Tape, c.seek(run, stream, from), run.To.In(Both), stream, from},
		func() bool {
			if crc32.ChecksumIEEE(chunk.data) != checksum {
				c.err = errBadChunk
				return false
			}
			chunk.began, chunk.From[0] = time.UnixMicro(began), position-chunk.From[1]
			chunk.To = Offsets{chunk.From[0] + size - stderrSize, chunk.From[1] + stderrSize}
			chunks, total = append(chunks, chunk), total+size
			return total < fetchSize && len(chunks) < fetchCount
		},
		&position, &size, &chunk.From[1], &stderrSize, &chunk.Size.Rows, &chunk.Size.Cols,
		&began, &checksum, &chunk.data)
	if c.err != nil {
		return nil
	}
	return chunks
}

// seek returns the position of the last chunk that starts at or before an offset in a stream, or else 0.
func (c *conn) seek(run *Run, stream Stream, offset int64) int64 {
	if stream != Both {
		// Only positions have an index. The offset's is unknown by as much as the other stream has.
		low, span := offset+run.From[1-stream], run.To[1-stream]-run.From[1-stream]
		offset = low + int64(sort.Search(int(span), func(i int) bool {
			start, _ := c.chunkAt(run.Tape, low+int64(i)+1)
			return start[stream] > offset
		}))
	}
	start, _ := c.chunkAt(run.Tape, offset)
	return start.In(Both)
}

// chunkAt returns the bounds of the last chunk that starts at or before a position, or zeros.
func (c *conn) chunkAt(tape messages.RunID, position int64) (from, to Offsets) {
	c.get(`SELECT position - stderr_from, stderr_from,
		position + size - stderr_from - stderr_size, stderr_from + stderr_size
		FROM chunks WHERE tape = ? AND position <= ? ORDER BY position DESC LIMIT 1`,
		args{tape, position}, &from[0], &from[1], &to[0], &to[1])
	return from, to
}
