package screen

import (
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"unicode/utf8"
)

// snapshotVersion is a snapshot's first byte. Raise it when serialize or the form of a record changes.
const snapshotVersion = 2

var errDamaged = errors.New("screen snapshot is damaged")

// Save returns the whole state, down to a half-read sequence and answers not yet drained.
func (s *Screen) Save() []byte {
	size := 256 + len(s.title) + len(s.seq) + len(s.answers) + s.ScrollbackBytes()
	for _, lines := range [][]line{s.lines, s.primary.lines} {
		for i := range lines {
			size += len(lines[i].text) + 2
		}
	}
	c := codec{buf: append(make([]byte, 0, size), snapshotVersion), version: snapshotVersion}
	s.serialize(&c)
	return c.buf
}

// Restore rebuilds the screen that a snapshot was saved from.
func Restore(snapshot []byte) (*Screen, error) {
	if len(snapshot) == 0 {
		return nil, errDamaged
	}
	if snapshot[0] < 1 || snapshot[0] > snapshotVersion {
		return nil, fmt.Errorf("screen snapshot has format %d, and this build reads 1 to %d",
			snapshot[0], snapshotVersion)
	}
	s, c := new(Screen), codec{buf: snapshot[1:], version: snapshot[0], reading: true}
	s.serialize(&c)
	if c.failed || len(c.buf) > 0 {
		return nil, errDamaged
	}
	return s, nil
}

// serialize lists the state once, for both saving and restoring, with the bounds that the emulator relies on.
func (s *Screen) serialize(c *codec) {
	c.grid(&s.grid)
	c.optionalGrid(&s.primary)
	c.cursor(&s.cursor, s.rows, s.cols)
	c.cursor(&s.saved, maxSize, maxSize)
	otherSaved := s.otherSaved != cursor{}
	c.flag(&otherSaved)
	if otherSaved {
		c.cursor(&s.otherSaved, maxSize, maxSize)
	}
	number(c, &s.bottom, s.rows-1)
	number(c, &s.top, s.bottom)
	number(c, &s.mode, math.MaxInt32)
	number(c, &s.mouse, 1003)
	number(c, &s.last, utf8.MaxRune)
	for i := range s.tabs {
		number(c, &s.tabs[i], math.MaxUint64)
	}

	c.title(&s.title)
	titles := len(s.titles)
	number(c, &titles, maxTitles)
	if c.reading {
		s.titles = make([]string, titles)
	}
	for i := range s.titles {
		c.title(&s.titles[i])
	}
	c.bytes(&s.answers, maxAnswers)

	number(c, &s.state, inPrinter)
	if s.state != ground {
		c.bytes(&s.seq, maxOSC)
	}
	c.check(s.state != inRune || len(s.seq) > 0 && !utf8.FullRune(s.seq))
	c.history(&s.history)
	if c.version == 1 {
		s.right = s.cols - 1
		s.EndUpdate()
		return
	}

	number(c, &s.right, s.cols-1)
	number(c, &s.left, s.right)
	number(c, &s.cursorShape, maxCursorShape)
	number(c, &s.otherKeys, maxOtherKeys)
	number(c, &s.keys, math.MaxUint64)
	number(c, &s.otherScreenKeys, math.MaxUint64)
	c.optionalGrid(&s.alternate)
	c.colors(&s.colors)
	if s.has(modeUpdate) {
		c.grid(&s.held.grid)
		c.check(s.held.rows == s.rows && s.held.cols == s.cols)
		c.cursor(&s.held.cursor, s.rows, s.cols)
		c.flag(&s.held.visible)
		c.flag(&s.held.alt)
		c.title(&s.held.title)
		number(c, &s.withheld, math.MaxInt)
		number(c, &s.history.withheld, math.MaxInt/2)
	}
}

// codec writes values to buf, or reads them from it. After a failure it reads zeros.
type codec struct {
	buf             []byte
	version         byte
	reading, failed bool
}

func (c *codec) check(ok bool) {
	if !ok && c.reading {
		c.failed, c.buf = true, nil
	}
}

func number[T ~int | ~int32 | ~uint64](c *codec, v *T, limit T) {
	if !c.reading {
		c.buf = binary.AppendUvarint(c.buf, uint64(*v))
		return
	}
	u, n := binary.Uvarint(c.buf)
	c.check(n > 0 && u <= uint64(limit))
	if !c.failed {
		*v, c.buf = T(u), c.buf[n:]
	}
}

func (c *codec) flag(v *bool) {
	n := 0
	if *v {
		n = 1
	}
	number(c, &n, 1)
	*v = n == 1
}

func (c *codec) bytes(v *[]byte, limit int) {
	n := len(*v)
	number(c, &n, limit)
	if !c.reading {
		c.buf = append(c.buf, *v...)
		return
	}
	c.check(n <= len(c.buf))
	if !c.failed {
		*v, c.buf = append([]byte(nil), c.buf[:n]...), c.buf[n:]
	}
}

func (c *codec) title(v *string) {
	b := []byte(*v)
	c.bytes(&b, maxOSC)
	if c.reading {
		*v = printable(string(b))
	}
}

func (c *codec) cursor(v *cursor, rows, cols int) {
	number(c, &v.x, cols)
	number(c, &v.y, rows-1)
	number(c, &v.pen, math.MaxUint64)
	number(c, &v.shift, 1)
	c.flag(&v.graphics[0])
	c.flag(&v.graphics[1])
	c.flag(&v.origin)
	if c.version == 1 {
		v.pending = v.x == cols
	} else {
		c.flag(&v.pending)
	}
	c.check(v.col() >= 0 && v.col() < cols)
}

func (c *codec) line(l *line, cols int) {
	if !c.reading {
		c.buf = l.pack(c.buf)
		return
	}
	rec, rest, ok := cutRecord(c.buf)
	c.buf = rest
	c.check(ok && l.unpack(rec) && int(l.width) <= cols)
}

func (c *codec) grid(g *grid) {
	number(c, &g.rows, maxSize)
	number(c, &g.cols, maxSize)
	c.check(g.rows > 0 && g.cols > 0)
	if c.reading {
		*g = newGrid(g.rows, g.cols)
	}
	for y := range g.rows {
		c.line(g.row(y), g.cols)
	}
}

func (c *codec) optionalGrid(g *grid) {
	present := g.lines != nil
	c.flag(&present)
	if present {
		c.grid(g)
	}
}

func (c *codec) colors(v *colors) {
	indexes := slices.Sorted(maps.Keys(*v))
	n := len(indexes)
	number(c, &n, cursorColor+1)
	if c.reading {
		*v, indexes = colors{}, make([]int, n)
	}
	for _, i := range indexes {
		rgb := (*v)[i]
		number(c, &i, cursorColor)
		number(c, &rgb, 0xffffff)
		(*v)[i] = rgb
	}
}

func (c *codec) history(h *history) {
	n, recent := h.n, h.recent
	number(c, &h.limit, maxScrollback)
	number(c, &n, h.limit)
	number(c, &recent, n)
	if !c.reading {
		for records := range h.tail(n) {
			c.buf = append(c.buf, records...)
		}
		return
	}
	var l line
	for ; n > 0 && !c.failed; n-- {
		c.line(&l, maxSize)
		h.push(&l)
	}
	h.recent = recent
}
