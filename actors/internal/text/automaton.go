package text

import (
	"encoding/binary"
	"regexp"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// maxStates bounds an automaton's memory, at about a kilobyte a state.
const maxStates = 1024

// automaton tells whether a pattern has matched, as a DFA that is built as it is used.
// Package regexp cannot pause at the end of its input and go on later, so with it alone
// every few bytes that arrive would mean searching the text before them again.
type automaton struct {
	prog    *syntax.Prog
	source  string // the pattern, in a form that can be embedded in another
	start   *state
	states  map[string]*state
	wide    map[wideStep]*state // the steps on characters beyond ASCII
	visited []bool
}

// A state is a set of the program's threads, between two characters.
type state struct {
	ascii   [utf8.RuneSelf]*state
	threads []uint32
	last    rune // stands for the previous character, as far as ^ and \b can tell
	accepts bool // there is a match if the text ends here
}

type wideStep struct {
	from *state
	on   rune
}

// matched is the state after a match, whatever follows.
var matched = &state{accepts: true}

func newAutomaton(re *regexp.Regexp) *automaton {
	// These are the steps that re itself came through, so they cannot fail.
	tree, _ := syntax.Parse(re.String(), syntax.Perl)
	prog, _ := syntax.Compile(tree.Simplify())
	a := &automaton{prog: prog, source: tree.String(), visited: make([]bool, len(prog.Inst))}
	a.reset()
	return a
}

func (a *automaton) reset() {
	for _, s := range a.states {
		clear(s.ascii[:]) // or a state still in use would keep all the others alive
	}
	a.states, a.wide = map[string]*state{}, map[wideStep]*state{}
	a.start = a.intern(nil, -1)
}

// run returns the state that p, which is whole characters, leads to from s.
func (a *automaton) run(s *state, p []byte) *state {
	for i := 0; i < len(p); {
		if b := p[i]; b < utf8.RuneSelf && s.ascii[b] != nil {
			s = s.ascii[b]
			i++
			continue
		}
		if s == matched {
			break
		}
		r, size := utf8.DecodeRune(p[i:])
		s = a.step(s, r)
		i += size
	}
	return s
}

func (a *automaton) step(s *state, r rune) *state {
	if next := a.wide[wideStep{s, r}]; next != nil {
		return next
	}
	if len(a.states) >= maxStates || len(a.wide) >= 32*maxStates {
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
	key := []byte{byte(last)}
	for _, pc := range threads {
		key = binary.AppendUvarint(key, uint64(pc))
	}
	s := a.states[string(key)]
	if s == nil {
		s = &state{threads: threads, last: last}
		_, s.accepts = a.advance(s, -1)
		a.states[string(key)] = s
	}
	return s
}

// advance returns the threads of s, and of a match that starts here, that get past r, or
// else that a match ends before r. At the end of the text r is -1.
func (a *automaton) advance(s *state, r rune) (threads []uint32, match bool) {
	clear(a.visited)
	here := syntax.EmptyOpContext(s.last, r)
	todo := append([]uint32{uint32(a.prog.Start)}, s.threads...)
	for len(todo) > 0 {
		pc := todo[len(todo)-1]
		if todo = todo[:len(todo)-1]; a.visited[pc] {
			continue
		}
		a.visited[pc] = true
		switch inst := &a.prog.Inst[pc]; inst.Op {
		case syntax.InstMatch:
			return nil, true
		case syntax.InstAlt, syntax.InstAltMatch:
			todo = append(todo, inst.Out, inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			todo = append(todo, inst.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^here == 0 {
				todo = append(todo, inst.Out)
			}
		case syntax.InstRune, syntax.InstRune1, syntax.InstRuneAny, syntax.InstRuneAnyNotNL:
			if inst.MatchRune(r) {
				threads = append(threads, inst.Out)
			}
		}
	}
	return threads, false
}
