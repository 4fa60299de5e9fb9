package text

import (
	"bytes"
	"iter"
)

const (
	bel = 0x07
	can = 0x18
	sub = 0x1a
	esc = 0x1b

	// No CSI ends in these. The first is added to the byte that follows ESC.
	escaped  = 0x80
	endOfOSC = 0xff

	// maxSequence ends a sequence that nothing else does. So does a newline, which is why
	// a stray ESC ] in a binary file costs one line at most, and every line starts afresh.
	maxSequence = 64 << 10
	// maxParams is more than the parameters of any sequence that bears on the text.
	maxParams = 64
)

type scanState uint8

const (
	ground         scanState = iota
	inEscape                 // after ESC
	inIntermediate           // after ESC and a byte such as (
	inCSI                    // after ESC [
	inString                 // in an OSC, DCS, APC, PM or SOS
	inStringEscape           // after an ESC in one of those
)

// scanner finds the end of an escape sequence, in however many pieces it comes.
type scanner struct {
	State  scanState
	Length int    // of the sequence so far
	Params []byte // of the last CSI, or the start of the last string
}

// scan takes the bytes of p that belong to a sequence; in the ground state p starts with ESC.
// If they complete a CSI, final is its last byte; see escaped and endOfOSC for the others. A
// byte that cannot belong ends the sequence and is not taken.
func (s *scanner) scan(p []byte) (n int, final byte) {
	for i, b := range p {
		if s.State == inStringEscape && b != '\\' {
			s.State, s.Length = inEscape, 1
		}
		if s.Length == maxSequence || !s.canContinueWith(b) {
			s.State, s.Length = ground, 0
			return i, 0
		}
		s.Length++
		was := s.State
		s.State = s.step(b)
		if s.State == ground {
			s.Length = 0
			switch was {
			case inCSI:
				final = b
			case inEscape:
				final = escaped | b
			case inString, inStringEscape:
				final = endOfOSC
			}
			return i + 1, final
		}
	}
	return len(p), 0
}

func (s *scanner) canContinueWith(b byte) bool {
	switch s.State {
	case ground:
		return true
	case inString:
		return b != '\n' && b != '\r'
	default:
		return ' ' <= b && b <= '~'
	}
}

func (s *scanner) step(b byte) scanState {
	switch s.State {
	case ground:
		return inEscape
	case inEscape:
		switch b {
		case '[':
			s.Params = s.Params[:0]
			return inCSI
		case ']', 'P', '_', '^', 'X':
			s.Params = s.Params[:0]
			return inString
		}
		fallthrough
	case inIntermediate:
		if b < '0' {
			return inIntermediate
		}
	case inCSI:
		if b < '@' {
			s.keep(b)
			return inCSI
		}
	case inString:
		if b == esc {
			return inStringEscape
		}
		if b != bel && b != can && b != sub {
			s.keep(b)
			return inString
		}
	}
	return ground
}

func (s *scanner) keep(b byte) {
	if len(s.Params) < maxParams {
		s.Params = append(s.Params, b)
	}
}

// number reads a CSI parameter, clamped to four digits. It is not ok if p holds anything else.
func number(p []byte) (n int, ok bool) {
	for _, b := range p {
		if b < '0' || b > '9' {
			return 0, false
		}
		n = min(n*10+int(b-'0'), 9999)
	}
	return n, true
}

// privateModes yields the modes that the last CSI names, if it began with a question mark.
func (s *scanner) privateModes() iter.Seq[int] {
	return func(yield func(int) bool) {
		list, private := bytes.CutPrefix(s.Params, []byte("?"))
		if !private {
			return
		}
		for param := range bytes.SplitSeq(list, []byte(";")) {
			if mode, ok := number(param); ok && !yield(mode) {
				return
			}
		}
	}
}
