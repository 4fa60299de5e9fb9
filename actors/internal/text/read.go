package text

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"regexp"
	"slices"
	"unicode/utf8"
	"unsafe"
)

// A Source is a stream, addressed by absolute offsets.
type Source interface{ io.ReaderAt }

// Format is how a read presents the bytes of a stream.
type Format uint8

const (
	Raw    Format = iota // as printed, in whole characters
	Text                 // without escape sequences, and with redraws collapsed
	Base64               // exact bytes
)

// A Query says what a read returns.
type Query struct {
	Format   Format
	MaxBytes int            // of the stream; at least utf8.UTFMax
	Grep     *regexp.Regexp // keep only the lines that match; implies Text
	Context  int            // lines around each match, within this read
	Start    int64          // the oldest offset that the stream still has
	Sizes    []Size         // those that its terminal has had, oldest first; none for a pipe
}

// A Size is that of a terminal from an offset on. It says where lines wrapped and how far up the cursor could move.
type Size struct {
	From       int64
	Rows, Cols int
}

// lookBehind is how much of the stream before a read is decoded to learn what its redraws draw over.
const lookBehind = 8 << 10

// Read returns the stream from offset from, and the offset at which to go on. The stream
// holds bytes up to end; final says that it has ended there.
//
// An unfinished character, escape sequence (in Text) or line that does not match (with Grep)
// is left for the next read unless final, so next can equal from while from < end. MaxBytes
// is passed only for a sequence, or with Grep a line, that is longer and comes first.
func Read(src io.ReaderAt, from, end int64, final bool, q Query) (data string, next int64, err error) {
	if from >= end {
		return "", from, nil
	}
	if q.Grep != nil {
		g, err := LoadGrep(src, from, end, final, q)
		if err != nil {
			return "", from, err
		}
		data, next = g.Run(func() bool { return false })
		return data, next, nil
	}
	r, err := load(src, from, end, final, q)
	if err != nil {
		return "", from, err
	}
	p, n := r.raw, len(r.raw)
	switch q.Format {
	case Text:
		data, n, err = r.text()
	case Base64:
		data = base64.StdEncoding.EncodeToString(p)
	default:
		if !final || r.remaining() > 0 {
			n = wholeChars(p)
		}
		p = validUTF8(p[:n])
		data = unsafe.String(unsafe.SliceData(p), len(p)) // nothing else refers to p
	}
	return data, from + int64(n), err
}

// CharStart returns the first offset at or after from that is not in the middle of a
// character. If the stream cannot be read it returns from, and Read will say why.
func CharStart(src io.ReaderAt, from, end int64) int64 {
	p := make([]byte, max(0, min(end-from, utf8.UTFMax-1)))
	if readAt(src, p, from) != nil {
		return from
	}
	for _, b := range p {
		if utf8.RuneStart(b) {
			break
		}
		from++
	}
	return from
}

// LinesBefore returns where the last n lines before end begin, but no offset below from.
// If the stream cannot be read it returns from, and Read will say why.
func LinesBefore(src io.ReaderAt, from, end int64, n int) int64 {
	if n == 0 {
		return end
	}
	p := make([]byte, end-from)
	if readAt(src, p, from) != nil {
		return from
	}
	for ; n > 0 && len(p) > 0; n-- {
		p = p[:bytes.LastIndexByte(p[:len(p)-1], '\n')+1]
	}
	return from + int64(len(p))
}

func readAt(src io.ReaderAt, p []byte, offset int64) error {
	if n, err := src.ReadAt(p, offset); n < len(p) {
		return fmt.Errorf("cannot read output at offset %d: %w", offset+int64(n), err)
	}
	return nil
}

// readState is a read in progress. Its methods return the data and how much of raw it used.
type readState struct {
	src       io.ReaderAt
	from, end int64
	final     bool
	raw       []byte // the stream from offset from
	before    []byte // what came just before it, if that can matter
	start     int64
	sizes     []Size
}

func load(src io.ReaderAt, from, end int64, final bool, q Query) (readState, error) {
	raw := make([]byte, min(end-from, int64(max(q.MaxBytes, utf8.UTFMax))))
	r := readState{src: src, from: from, end: end, final: final, raw: raw, start: q.Start, sizes: q.Sizes}
	return r, readAt(src, raw, from)
}

// loadBefore reads the lines before the read, if it has a sequence that may go back to them.
func (r *readState) loadBefore() error {
	n := min(r.from-r.start, lookBehind)
	if n <= 0 || bytes.IndexByte(r.raw, esc) < 0 {
		return nil
	}
	r.before = make([]byte, n)
	if err := readAt(r.src, r.before, r.from-n); err != nil {
		return err
	}
	if n < r.from {
		r.before = r.before[bytes.IndexByte(r.before, '\n')+1:]
	}
	return nil
}

// newDecoder returns a decoder that is ready for the first byte of the read.
func (r *readState) newDecoder() *decoder {
	d, offset := new(decoder), r.from-int64(len(r.before))
	if len(r.sizes) > 0 {
		d.Page.setSize(r.sizes[0].Rows, r.sizes[0].Cols)
	}
	d.Page.Known = offset == 0 && !d.Page.pipe()
	if len(r.before) > 0 {
		r.decode(d, r.before, offset)
		d.resume(nil)
	}
	return d
}

// decode gives a decoder the bytes at an offset, each with the size that it was printed for.
func (r *readState) decode(d *decoder, p []byte, offset int64) {
	for len(r.sizes) > 0 && r.sizes[0].From-offset <= int64(len(p)) {
		size := r.sizes[0]
		n := max(0, size.From-offset)
		d.write(p[:n])
		d.Page.setSize(size.Rows, size.Cols)
		p, offset, r.sizes = p[n:], offset+n, r.sizes[1:]
	}
	d.write(p)
}

func (r *readState) remaining() int64 { return r.end - r.from - int64(len(r.raw)) }

// readMore doubles raw, as far as the stream goes.
func (r *readState) readMore() error {
	n := len(r.raw)
	r.raw = append(r.raw, make([]byte, min(r.remaining(), int64(max(n, 512))))...)
	return readAt(r.src, r.raw[n:], r.from+int64(n))
}

// ended reports whether the first n bytes are the rest of the stream, for good.
func (r *readState) ended(n int) bool { return r.final && r.from+int64(n) == r.end }

// inflated reports that cursor movements have made far more text than there were bytes. Nothing else can, since an
// invalid byte grows only to three.
func (r *readState) inflated(text int) bool { return text > 4*max(len(r.raw), blockSize) }

func (r *readState) text() (string, int, error) {
	if err := r.loadBefore(); err != nil {
		return "", 0, err
	}
	d := r.newDecoder()
	d.Page.Text = slices.Grow(d.Page.Text, len(r.raw)+8)
	n := 0
	for n < len(r.raw) && !r.inflated(len(d.Page.Text)) {
		block := r.raw[n:min(n+blockSize, len(r.raw))]
		r.decode(d, block, r.from+int64(n))
		n += len(block)
	}
	for ; d.pending() == n && r.from+int64(n) < r.end; n++ {
		if n == len(r.raw) {
			if err := r.readMore(); err != nil {
				return "", 0, err
			}
		}
		d.write(r.raw[n : n+1])
	}
	if r.ended(n) {
		d.finish()
	} else {
		n -= d.pending()
	}
	d.Page.end()
	return string(d.Page.Text), n, nil
}
