package screen

import "fmt"

// keyStack is a stack of the flags of kitty's keyboard protocol, a byte each. The lowest byte is in force, and a
// push drops the oldest.
type keyStack uint64

const (
	allKeyFlags     = 1<<5 - 1
	maxOtherKeys    = 2
	otherKeysOption = 4 // xterm's number for modifyOtherKeys
)

// kittyKeys carries out a request of kitty's keyboard protocol.
func (s *Screen) kittyKeys(a *args) {
	flags := keyStack(a.get(0, 0) & allKeyFlags)
	switch a.prefix {
	case '?':
		if a.bare { // With a number it is an answer that was echoed.
			s.answer(fmt.Sprintf("\x1b[?%du", s.keys&allKeyFlags))
		}
	case '>':
		s.keys = s.keys<<8 | flags
	case '<':
		s.keys >>= 8 * a.get(0, 1)
	case '=':
		switch a.get(1, 1) {
		case 1:
			s.keys = s.keys&^allKeyFlags | flags
		case 2:
			s.keys |= flags
		case 3:
			s.keys &^= flags
		}
	}
}

// modifyKeys sets, turns off or reports xterm's modifyOtherKeys.
func (s *Screen) modifyKeys(a *args) {
	switch named := a.get(0, 0) == otherKeysOption; {
	case a.prefix == '?' && named:
		s.answer(fmt.Sprintf("\x1b[>%d;%dm", otherKeysOption, s.otherKeys))
	case a.prefix == '>' && (named || a.bare && a.final == 'm'):
		s.otherKeys = min(a.get(1, 0), maxOtherKeys)
	}
}
