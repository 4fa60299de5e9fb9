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
	r, err := load(src, from, end, final, q.MaxBytes)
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
	return g, nil
}

// Run returns what Read would. Once cancelled reports true, it stops early, at the end of a line.
func (g *Grep) Run(cancelled func() bool) (data string, next int64) {
	r, out := g.read, excerpt{Keep: keepAll}
	d := decoder{Page: page{Cols: g.query.Cols}}
	f := newFilter(g.query.Grep, g.query.Context)
	decode := func(p []byte) {
		d.write(p)
		f.write(&out, d.Page.committed())
		d.Page.discard()
	}
	n := 0
	for n < g.whole && !r.inflated(len(out.Head)+len(f.Before)) && !cancelled() {
		stop := min(n+blockSize, g.whole) - 1
		stop += bytes.IndexByte(r.raw[stop:], '\n') + 1
		decode(r.raw[n:stop])
		n = stop
	}
	if n < g.whole || !g.reachesEnd {
		return string(out.Head), r.from + int64(n)
	}
	decode(r.raw[n:])
	if r.final {
		d.finish()
		d.Page.commit()
		decode(nil)
		f.finish(&out)
		n = len(r.raw)
	} else if f.passUnfinished(&out, d.Page.appendRow(nil), false) {
		n = len(r.raw) - d.pending()
	}
	return string(out.Head), r.from + int64(n)
}
