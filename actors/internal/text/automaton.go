package text

import (
	"bytes"
	"encoding/binary"
	"regexp"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// These bound an automaton's memory. A state takes about a kilobyte, and six bytes for each of its threads.
const maxStates, maxThreads = 1024, 256 << 10

// automaton tells whether a pattern has matched, as a DFA that is built as it is used.
// Package regexp cannot pause at the end of its input and go on later, so with it alone
// every few bytes that arrive would mean searching the text before them again.
type automaton struct {
	prog    *syntax.Prog
	source  string // the pattern, in a form that can be embedded in another
	prefix  []byte // with which every match begins
	start   *state
	states  map[string]*state
	wide    map[wideStep]*state // the steps on characters beyond ASCII
	threads int                 // in all the states
	visited []bool
}

// A state is a set of the program's threads, between two characters.
type state struct {
	Threads []uint32
	Last    rune // stands for the previous character, as far as ^ and \b can tell
	Accepts bool // there is a match if the text ends here
	Matched bool // there is one whatever follows

	ascii [utf8.RuneSelf]*state
}

type wideStep struct {
	from *state
	on   rune
}

var matched = &state{Accepts: true, Matched: true}

func newAutomaton(re *regexp.Regexp) *automaton {
	// regexp.Compile has already taken these steps for re, so they cannot fail.
	tree, _ := syntax.Parse(re.String(), syntax.Perl)
	prog, _ := syntax.Compile(tree.Simplify())
	a := &automaton{prog: prog, source: tree.String(), visited: make([]bool, len(prog.Inst))}
	prefix, _ := prog.Prefix()
	a.prefix = []byte(prefix)
	a.reset()
	return a
}

func (a *automaton) reset() {
	for _, s := range a.states {
		clear(s.ascii[:]) // Otherwise a state that is still in use would keep all the others alive.
	}
	a.states, a.wide, a.threads = map[string]*state{}, map[wideStep]*state{}, 0
	a.start = a.intern(nil, -1)
}

// restoreState returns the state for one from a checkpoint, which another build may have written.
func (a *automaton) restoreState(s *state) *state {
	if s == nil || s.Matched {
		return s
	}
	unknown := func(pc uint32) bool { return int(pc) >= len(a.prog.Inst) }
	return a.intern(slices.DeleteFunc(s.Threads, unknown), s.Last)
}

// run returns the state that p, which is whole characters, leads to from s.
func (a *automaton) run(s *state, p []byte) *state {
	s, _ = a.runToMatch(s, p)
	return s
}

// runToMatch is run, and also returns how far it got: to just after the first match, if there is one.
func (a *automaton) runToMatch(s *state, p []byte) (*state, int) {
	for i := 0; i < len(p); {
		if b := p[i]; b < utf8.RuneSelf && s.ascii[b] != nil {
			s = s.ascii[b]
			i++
			continue
		}
		if s.Matched {
			return s, i
		}
		r, size := utf8.DecodeRune(p[i:])
		s = a.step(s, r)
		i += size
	}
	return s, len(p)
}

// skipNonMatching returns the length of the whole lines at the start of p that do not match, each
// taken as a text of its own. It may stop short: it takes only steps that are known.
func (a *automaton) skipNonMatching(p []byte) (n int) {
	if len(a.prefix) > 1 { // A search for these bytes is many times faster than the automaton.
		if i := bytes.Index(p, a.prefix); i >= 0 {
			p = p[:i]
		}
		return bytes.LastIndexByte(p, '\n') + 1
	}
	s := a.start
	for i, b := range p {
		if b == '\n' && !s.Accepts {
			s, n = a.start, i+1
		} else if b == '\n' || b >= utf8.RuneSelf || s.ascii[b] == nil {
			break
		} else {
			s = s.ascii[b]
		}
	}
	return n
}

func (a *automaton) step(s *state, r rune) *state {
	if next := a.wide[wideStep{s, r}]; next != nil {
		return next
	}
	if len(a.states) >= maxStates || len(a.wide) >= 32*maxStates || a.threads >= maxThreads {
		a.reset()
	}
	next := matched
	if threads, match := a.advance(s, r); !match {
		last := ' '
		if r == '\n' {
			last = r
		} else if syntax.IsWordChar(r) {
			last = 'w'
		}
		next = a.intern(threads, last)
	}
	if r < utf8.RuneSelf {
		s.ascii[r] = next
	} else {
		a.wide[wideStep{s, r}] = next
	}
	return next
}

func (a *automaton) intern(threads []uint32, last rune) *state {
	slices.Sort(threads)
	threads = slices.Compact(threads)
	key := append(make([]byte, 0, 1+2*len(threads)), byte(last))
	for _, pc := range threads {
		key = binary.AppendUvarint(key, uint64(pc))
	}
	s := a.states[string(key)]
	if s == nil {
		s = &state{Threads: threads, Last: last}
		_, s.Accepts = a.advance(s, -1)
		a.states[string(key)], a.threads = s, a.threads+cap(threads)
	}
	return s
}

// advance returns the threads of s, and of a match that starts here, that get past r, or
// else that a match ends before r. At the end of the text r is -1.
//
// A large pattern has thousands of threads, nearly all of which only wait for a character. Those are taken in order,
// so that the result needs little sorting.
func (a *automaton) advance(s *state, r rune) (threads []uint32, match bool) {
	clear(a.visited)
	insts, here := a.prog.Inst, syntax.EmptyOpContext(s.Last, r)
	if r >= 0 {
		threads = make([]uint32, 0, len(s.Threads)+1)
	}
	var branches []uint32
	for pc, rest := uint32(a.prog.Start), s.Threads; ; {
		switch inst := &insts[pc]; inst.Op {
		case syntax.InstMatch:
			return nil, true
		case syntax.InstRune, syntax.InstRune1, syntax.InstRuneAny, syntax.InstRuneAnyNotNL:
			if r >= 0 && (inst.Op == syntax.InstRuneAny || inst.MatchRune(r)) {
				threads = append(threads, inst.Out)
			}
		default:
			if !a.visited[pc] {
				a.visited[pc], branches = true, appendBranches(branches, inst, here)
			}
		}
		switch last := len(branches) - 1; {
		case last >= 0:
			pc, branches = branches[last], branches[:last]
		case len(rest) > 0:
			pc, rest = rest[0], rest[1:]
		default:
			return threads, false
		}
	}
}

// appendBranches appends where an instruction that takes no character leads.
func appendBranches(branches []uint32, inst *syntax.Inst, here syntax.EmptyOp) []uint32 {
	switch inst.Op {
	case syntax.InstAlt, syntax.InstAltMatch:
		return append(branches, inst.Out, inst.Arg)
	case syntax.InstCapture, syntax.InstNop:
		return append(branches, inst.Out)
	case syntax.InstEmptyWidth:
		if syntax.EmptyOp(inst.Arg)&^here == 0 {
			return append(branches, inst.Out)
		}
	}
	return branches
}
