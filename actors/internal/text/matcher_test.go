package text

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// feed gives m the stream in chunks of a size, until it matches.
func feed(m *Matcher, stream string, size int) (match string, ok bool) {
	for chunk := range slices.Chunk([]byte(stream), size) {
		match, ok = m.Feed(chunk)
		if ok {
			break
		}
	}
	return match, ok
}

func TestMatchesAreOnTheText(t *testing.T) {
	const none = "no match"
	for _, c := range []struct{ expr, raw, want string }{
		{`^ready on \d{4}$`, "x\r\n\x1b[32mready\x1b[m on 8080\r\n", "ready on 8080"},
		{`Password: $`, "Password: ", "Password: "},
		{`one\ntwo`, "one\r\ntwo", "one\ntwo"},
		{`50%`, "10%\r50%\r100%\r\n", "50%"},
		{`^done$`, "working\rdone\x1b[K", "done"},
		{`ab€`, strings.Repeat("é", 300) + "aX€\b\bb", "ab€"},
		{`x*`, "a", ""},
		{`title`, "\x1b]0;title\a", none},
		{`1.*2`, "1\r2", none},
	} {
		for _, size := range []int{1, 3, 1000} {
			got, ok := feed(NewMatcher(pattern(c.expr)), c.raw, size)
			if !ok {
				got = none
			}
			if got != c.want {
				t.Errorf("%s in %q by %d: got %q, want %q", c.expr, c.raw, size, got, c.want)
			}
		}
	}
}

func TestMatcherAgreesWithRegexp(t *testing.T) {
	t.Parallel()
	atoms := []string{
		`a`, `b`, ` `, `€`, `(?i:É)`, `.`, `(?s:.)`, `\n`, `^`, `$`, `\A`, `\z`, `\b`, `\B`,
		`\w+`, `[^a]*`, `(a|b )?`, `\S{2,3}`, `|`,
	}
	rapid.Check(t, func(t *rapid.T) {
		re := pattern(strings.Join(rapid.SliceOfN(rapid.SampledFrom(atoms), 1, 6).Draw(t, "pattern"), ""))
		_, text := output(t)
		m, fed := NewMatcher(re), ""
		m.SetCols(rapid.IntRange(0, 9).Draw(t, "cols"))
		for _, chunk := range split(t, text) {
			fed += string(chunk)
			whole := fed[:wholeChars([]byte(fed))]
			got, ok := m.Feed(chunk)
			if ok != re.MatchString(whole) || got != re.FindString(whole) {
				t.Fatalf("%s in %q: got %q, %v", re, whole, got, ok)
			}
			if ok {
				return
			}
		}
	})
}

func TestTheWindowIsNoBoundary(t *testing.T) {
	t.Parallel()
	long := "-" + strings.Repeat("x", 5*quoteWindow)
	for _, c := range []struct{ expr, raw, want string }{
		{`^x|\Ax|end`, long + "end", "end"},
		{`(?s)begin.*end`, "begin\n" + long + "\nthe end\n", "the end"},
	} {
		if got, _ := feed(NewMatcher(pattern(c.expr)), c.raw, 1000); got != c.want {
			t.Errorf("%s: got %.40q, want %q", c.expr, got, c.want)
		}
	}
}

func TestAPatternWithTooManyStates(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 1))
	stream := make([]byte, 8*maxStates)
	for i := range stream {
		stream[i] = "ab"[random.IntN(2)]
	}
	want := "a" + strings.Repeat("b", 20) + "!"
	m := NewMatcher(pattern(`a[ab]{20}!`))
	if got, _ := feed(m, string(stream)+want, 100); got != want || len(m.automaton.states) > maxStates {
		t.Errorf("got %q with %d states", got, len(m.automaton.states))
	}
}
