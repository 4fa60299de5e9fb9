package screen

import (
	"encoding/binary"
	"iter"
	"slices"
)

// The scrollback grows a block at a time and then reuses its oldest, so it never copies and leaves no garbage.
// Blocks start small because most terminals never hold much.
const (
	minBlock = 512
	maxBlock = 4096
)

// history is the scrollback.
type history struct {
	blocks []block // oldest first; none is empty
	limit  int
	n      int // lines that count, at most limit
	held   int // lines in the blocks: older ones than those n linger until their whole block can go
	recent int // lines that a taller screen takes back: those that scrolled off since it was last cleared
	newest int // where the last record starts in the last block
}

type block struct {
	records []byte
	lines   int
}

func (h *history) push(l *line) {
	if h.limit == 0 {
		return
	}
	need := len(l.text) + 3 // the record's head
	if l.fill != 0 {
		need += 1 + binary.MaxVarintLen64
	}
	i := len(h.blocks) - 1
	if i < 0 || cap(h.blocks[i].records)-len(h.blocks[i].records) < need {
		h.addBlock(need)
		i = len(h.blocks) - 1
	}
	b := &h.blocks[i]
	h.newest = len(b.records)
	b.records = l.pack(b.records)
	b.lines++
	h.held++
	h.n = min(h.n+1, h.limit)
	h.recent = min(h.recent+1, h.n)
}

func (h *history) addBlock(need int) {
	var room []byte
	for len(h.blocks) > 0 && h.held-h.blocks[0].lines >= h.n {
		room = h.blocks[0].records[:0]
		h.held -= h.blocks[0].lines
		h.blocks = slices.Delete(h.blocks, 0, 1)
	}
	if cap(room) < need {
		room = make([]byte, 0, max(need, min(minBlock*(len(h.blocks)/2+1), maxBlock)))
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
