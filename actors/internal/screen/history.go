package screen

import (
	"encoding/binary"
	"iter"
	"slices"
)

// blockStep is how much larger each new block is than the last. A terminal that holds little wastes little,
// and one that holds much has few blocks.
const blockStep = 192

// history is the scrollback. It grows a block at a time and then reuses its oldest, so it never copies its
// lines and leaves no garbage.
type history struct {
	blocks   []block // oldest first; none is empty
	limit    int
	n        int // lines in the scrollback, at most limit
	held     int // lines in the blocks: those older than the n stay until their whole block can go
	recent   int // lines that a taller screen takes back: those that scrolled off since it was last cleared
	withheld int // lines added since the last synchronized update began
	newest   int // where the last record starts in the last block
}

type block struct {
	records []byte
	lines   int
}

func (h *history) push(l *line) {
	need := len(l.text) + maxHead
	if l.fill != 0 {
		need += 1 + binary.MaxVarintLen64
	}
	b := h.reserve(need)
	h.newest = len(b.records)
	b.records = l.pack(b.records)
	h.added(b, 1)
}

// pushPlain takes lines of unstyled ASCII, each followed by CR LF, off the start of p, and returns the rest.
func (h *history) pushPlain(p []byte, widths []uint16) []byte {
	for len(widths) > 0 {
		b := h.reserve(int(widths[0]) + maxHead)
		records, n := b.records, 0
		for ; n < len(widths) && len(records)+int(widths[n])+maxHead <= cap(records); n++ {
			h.newest = len(records)
			records = append(binary.AppendUvarint(records, uint64(widths[n])<<1), p[:widths[n]]...)
			p = p[widths[n]+2:]
		}
		b.records, widths = records, widths[n:]
		h.added(b, n)
	}
	return p
}

func (h *history) added(b *block, lines int) {
	b.lines += lines
	h.held += lines
	h.withheld += lines
	h.n = min(h.n+lines, h.limit)
	h.recent = min(h.recent+lines, h.n)
}

// reserve returns the last block, with room for need more bytes.
func (h *history) reserve(need int) *block {
	if i := len(h.blocks) - 1; i < 0 || cap(h.blocks[i].records)-len(h.blocks[i].records) < need {
		h.addBlock(need)
	}
	return &h.blocks[len(h.blocks)-1]
}

func (h *history) addBlock(need int) {
	var room []byte
	// The oldest block is reused if its lines are no longer needed. More are dropped only if far too many are
	// spare, because the next few lines would need them back.
	for keep := h.n; len(h.blocks) > 0 && h.held-h.blocks[0].lines >= keep; keep = h.n + h.n/2 {
		room = h.blocks[0].records[:0]
		h.held -= h.blocks[0].lines
		h.blocks = slices.Delete(h.blocks, 0, 1)
	}
	if cap(room) < need {
		room = slices.Grow([]byte(nil), max(need, blockStep*(len(h.blocks)+2)))
	}
	h.blocks = append(h.blocks, block{records: room})
}

// pop moves the newest line, which must exist, into l.
func (h *history) pop(l *line) {
	i := len(h.blocks) - 1
	b := &h.blocks[i]
	rec, _, _ := cutRecord(b.records[h.newest:])
	l.unpack(rec)
	b.records = b.records[:h.newest]
	b.lines--
	h.held--
	h.n--
	h.recent = max(h.recent-1, 0)
	if b.lines == 0 {
		h.blocks = slices.Delete(h.blocks, i, i+1)
	}
	if len(h.blocks) > 0 {
		records := h.blocks[len(h.blocks)-1].records
		for rest := records; len(rest) > 0; _, rest, _ = cutRecord(rest) {
			h.newest = len(records) - len(rest)
		}
	}
}

// unwrap notes that the top row of the screen no longer continues the newest line.
func (h *history) unwrap() {
	if h.n > 0 {
		h.blocks[len(h.blocks)-1].records[h.newest] &^= 1
	}
}

// tail yields the newest n lines, oldest first, as runs of records.
func (h *history) tail(n int) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		skip := h.held - clamp(n, 0, h.n)
		for _, b := range h.blocks {
			if skip >= b.lines {
				skip -= b.lines
				continue
			}
			for ; skip > 0; skip-- {
				_, b.records, _ = cutRecord(b.records)
			}
			if !yield(b.records) {
				return
			}
		}
	}
}

// each visits the newest n lines, oldest first.
func (h *history) each(n int, visit func(record)) {
	for records := range h.tail(n) {
		for len(records) > 0 {
			var rec record
			rec, records, _ = cutRecord(records)
			visit(rec)
		}
	}
}

// ScrollbackBytes returns about how much memory the scrollback takes.
func (s *Screen) ScrollbackBytes() (size int) {
	for _, b := range s.history.blocks {
		size += len(b.records)
	}
	return size
}
