package text

import (
	"bytes"
	"io"
)

// Grep is a Read with a Grep, in two steps. Only the first touches the stream, so the second, which may take
// long, can run in another goroutine.
type Grep struct {
	read       readState
	query      Query
	whole      int  // how many of the bytes are whole lines
	reachesEnd bool // they reach the end of the stream
}

// LoadGrep takes the arguments of Read, and copies the bytes that are to be searched.
func LoadGrep(src io.ReaderAt, from, end int64, final bool, q Query) (*Grep, error) {
	r, err := load(src, from, end, final, q)
	if err != nil {
		return nil, err
	}
	g := &Grep{query: q, whole: bytes.LastIndexByte(r.raw, '\n') + 1, reachesEnd: r.remaining() == 0}
	for g.whole == 0 && !g.reachesEnd {
		n := len(r.raw)
		if err := r.readMore(); err != nil {
			return nil, err
		}
		if i := bytes.IndexByte(r.raw[n:], '\n'); i >= 0 {
			g.whole = n + i + 1
		} else {
			g.reachesEnd = r.remaining() == 0
		}
	}
	g.read = r
	return g, g.read.loadBefore()
}

// Run returns what Read would. Once cancelled reports true, it stops early, at the end of a line.
func (g *Grep) Run(cancelled func() bool) (data string, next int64) {
	r, out := g.read, excerpt{Keep: keepAll}
	d, f := r.newDecoder(), newFilter(g.query.Grep, g.query.Context)
	search := func() {
		f.write(&out, d.Page.committed())
		d.Page.discard()
	}
	n := 0
	for n < g.whole && !r.inflated(len(out.Head)+len(f.Before)) && !cancelled() {
		stop := min(n+blockSize, g.whole) - 1
		stop += bytes.IndexByte(r.raw[stop:], '\n') + 1
		r.decode(d, r.raw[n:stop], r.from+int64(n))
		d.Page.settle()
		search()
		n = stop
	}
	if n == g.whole && g.reachesEnd {
		jumps := d.Page.jumps
		r.decode(d, r.raw[n:], r.from+int64(n))
		switch {
		case r.final:
			d.finish()
			n = len(r.raw)
		case d.Page.jumps > jumps: // These bytes redraw earlier lines, which the next read would return again.
			n = len(r.raw) - d.pending()
		default:
			d.Page.commitLines()
			search()
			if row, _ := d.Page.appendRow(nil); f.passUnfinished(&out, row, false) {
				n = len(r.raw) - d.pending()
			}
			return string(out.Head), r.from + int64(n)
		}
	}
	d.Page.end()
	search()
	f.finish(&out)
	return string(out.Head), r.from + int64(n)
}
