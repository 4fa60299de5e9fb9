package screen

import (
	"math"
	"math/bits"
	"unicode/utf8"
)

const (
	bel = 0x07
	so  = 0x0e
	si  = 0x0f
	can = 0x18
	sub = 0x1a
	esc = 0x1b
	del = 0x7f

	maxArgs     = 32
	maxSequence = 256  // bytes of a CSI; a longer one is ignored
	maxOSC      = 2048 // bytes of an OSC; a longer one is cut
)

type state int

const (
	ground    state = iota
	inRune          // seq is the start of a UTF-8 character
	inEscape        // seq is the intermediate bytes
	inCSI           // seq is what followed "ESC ["
	inOSC           // seq is what followed "ESC ]"
	inString        // a DCS, SOS, PM or APC, which is skipped
	inPrinter       // output for a printer, which is skipped; seq is the start of what may end it
)

// parser is where a Feed stopped. An unfinished sequence is kept as its bytes, so it is simple to save.
type parser struct {
	state state
	seq   []byte
	args  args // scratch
}

// args is a parsed CSI.
type args struct {
	v                    [maxArgs]uint16
	n                    int
	colons               uint32 // bit i: a colon follows v[i]
	bare                 bool   // it has no arguments, not even a 0
	prefix, inter, final byte   // final is 0 if the sequence is malformed
}

// get returns argument i, or def if it is missing or 0.
func (a *args) get(i, def int) int {
	if i >= a.n || a.v[i] == 0 {
		return def
	}
	return int(a.v[i])
}

// subs counts the values that colons join to argument i.
func (a *args) subs(i int) int { return bits.TrailingZeros32(^(a.colons >> i)) }

// Feed takes in a program's output, which may be split anywhere.
func (s *Screen) Feed(p []byte) {
	for len(p) > 0 {
		c, n := p[0], 1
		switch {
		case s.state != ground:
			n = s.resume(p)
		case c >= ' ' && c != del:
			if s.x == 0 {
				n = s.printLines(p)
				if n > 0 {
					break
				}
			}
			n = s.print(p)
		case c == '\r' && len(p) > 1 && p[1] == '\n':
			s.closeRow()
			s.carriageReturn()
			s.lineFeed()
			s.last, n = 0, 2
		case c == esc && len(p) > 1 && p[1] == '[':
			// Nearly every CSI arrives whole, and is parsed where it lies.
			n = 2 + s.args.parse(p[2:])
			if n > 2 {
				s.csi(&s.args)
			} else {
				s.enter(inCSI)
			}
		default:
			s.control(c)
		}
		p = p[n:]
		s.withheld += n
	}
	s.closeRow()
}

func (s *Screen) enter(st state) { s.state, s.seq = st, s.seq[:0] }

// resume goes on with an unfinished sequence, and returns how many bytes of p it took.
func (s *Screen) resume(p []byte) int {
	c := p[0]
	switch {
	case s.state == inRune:
		return s.resumeRune(c)
	case s.state == inOSC || s.state == inString:
		return s.resumeString(p)
	case s.state == inPrinter:
		s.resumePrinter(c)
	case c < ' ':
		s.control(c)
	case c >= del:
	case s.state == inEscape && c >= '0':
		s.state = ground
		s.escape(s.seq, c)
	case s.state == inCSI && c >= '@':
		s.state, s.seq = ground, append(s.seq, c)
		if s.args.parse(s.seq) > 0 {
			s.csi(&s.args)
		}
	case len(s.seq) < maxSequence:
		s.seq = append(s.seq, c)
	}
	return 1
}

func (s *Screen) resumeRune(c byte) int {
	s.seq = append(s.seq, c)
	if !utf8.FullRune(s.seq) {
		return 1
	}
	s.state = ground
	if r, size := utf8.DecodeRune(s.seq); size == len(s.seq) {
		s.put(r)
		return 1
	}
	for range len(s.seq) - 1 {
		s.put(utf8.RuneError)
	}
	return 0
}

// resumeString looks only for 7-bit terminators, since 0x9c also occurs inside UTF-8.
func (s *Screen) resumeString(p []byte) int {
	osc := s.state == inOSC
	for i, c := range p {
		switch {
		case c == can || c == sub:
			s.state = ground
			return i + 1
		case c == esc || c == bel && osc:
			if osc {
				s.osc(s.seq, c)
			}
			s.state = ground
			return i // an ESC goes on to start a sequence, which is usually ST
		case osc && c >= ' ' && len(s.seq) < maxOSC:
			s.seq = append(s.seq, c)
		}
	}
	return len(p)
}

// resumePrinter heeds the resets too, so that a binary file which happens to turn the printer on does no lasting harm.
func (s *Screen) resumePrinter(c byte) {
	if c == esc || len(s.seq) >= len(CleanUp) {
		s.seq = s.seq[:0]
	}
	s.seq = append(s.seq, c)
	switch string(s.seq) {
	case "\x1b[4i":
	case "\x1bc":
		s.reset()
	case CleanUp:
		s.cleanUp()
	default:
		return
	}
	s.state = ground
}

// parse reads what follows "ESC [" and returns its length, or 0 if p does not start with all of it.
func (a *args) parse(p []byte) int {
	a.colons, a.prefix, a.inter = 0, 0, 0
	n, v, valid := 0, 0, true
	for i, c := range p[:min(len(p), maxSequence)] {
		switch {
		case c >= '0' && c <= '9':
			v = min(v*10+int(c-'0'), math.MaxUint16)
		case c >= '@' && c < del:
			a.v[n], a.n, a.final = uint16(v), n+1, c
			a.bare = i == 0 || i == 1 && a.prefix != 0
			if !valid {
				a.final = 0
			}
			return i + 1
		case c == ';' || c == ':':
			if n == maxArgs-1 {
				valid = false
				continue
			}
			if c == ':' {
				a.colons |= 1 << n
			}
			a.v[n], n, v = uint16(v), n+1, 0
		case c < ' ' || c >= del:
			return 0
		case c < '0':
			a.inter, valid = c, valid && a.inter == 0
		default:
			a.prefix, valid = c, valid && i == 0
		}
	}
	return 0
}
