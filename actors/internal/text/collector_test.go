package text

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func write(c *Collector, s string) { _, _ = c.Write([]byte(s)) }

func wantTake(t rapid.TB, c *Collector, final bool, want string) {
	t.Helper()
	if got, omitted := c.Take(final); got != want || omitted != 0 {
		t.Fatalf("took %q with %d omitted, want %q", got, omitted, want)
	}
}

// wantExcerpt checks that c holds a head and a tail of whole, and counts the rest exactly.
func wantExcerpt(t rapid.TB, c *Collector, whole string, limit int) (head, tail string) {
	t.Helper()
	got, omitted := c.Take(true)
	if len(got) > limit || !utf8.ValidString(got) || (omitted == 0) != (len(whole) <= limit) {
		t.Fatalf("took %q with %d of %d omitted, under a limit of %d", got, omitted, len(whole), limit)
	}
	if strings.Count(got, " bytes omitted ...]") > 1 {
		wantParts(t, got, omitted, whole)
		return "", ""
	}
	kept := len(whole) - int(omitted)
	head, tail, explained := strings.Cut(got, fmt.Sprintf("[... %d bytes omitted ...]\n", omitted))
	if !explained {
		if len(got) != kept || omitted > 0 && limit >= 40 {
			t.Fatalf("took %q, which does not explain %d omitted of %d", got, omitted, len(whole))
		}
		for head, tail = got, ""; !strings.HasPrefix(whole, head) || head != "" && !strings.HasSuffix(whole, tail); {
			head, tail = got[:len(head)-1], got[len(head)-1:]
		}
	} else if len(head)+len(tail) == kept+1 {
		head = strings.TrimSuffix(head, "\n")
	}
	if len(head)+len(tail) != kept || !strings.HasPrefix(whole, head) || !strings.HasSuffix(whole, tail) {
		t.Fatalf("took %q with %d of %d omitted", got, omitted, len(whole))
	}
	return head, tail
}

// wantParts checks that got is parts of whole, with a line for each gap that has its exact size.
func wantParts(t rapid.TB, got string, omitted int64, whole string) {
	t.Helper()
	notice := regexp.MustCompile(`\[\.\.\. (\d+) bytes omitted \.\.\.\]\n`)
	gaps := notice.FindAllStringSubmatch(got, -1)
	for i, part := range notice.Split(got, -1) {
		if i == len(gaps) {
			if part != whole || omitted != 0 {
				t.Fatalf("took %.300q, which does not add up", got)
			}
			return
		}
		if !strings.HasPrefix(whole, part) {
			part = strings.TrimSuffix(part, "\n")
		}
		gap, _ := strconv.Atoi(gaps[i][1])
		if !strings.HasPrefix(whole, part) || len(part)+gap > len(whole) {
			t.Fatalf("took %.300q, whose part %d is out of place", got, i)
		}
		whole, omitted = whole[len(part)+gap:], omitted-int64(gap)
	}
}

func TestALongLineKeepsThePartAroundItsMatch(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ limit, side, lines int }{
		{32 << 10, 20 << 10, 1}, {32 << 10, 20 << 10, 20}, {100, 5000, 1}, {500, 400, 2}, {1000, 3 * maxContext, 1},
	} {
		for _, end := range []string{"\n", ""} {
			side, lines := strings.Repeat("é", c.side/2), []string{"before"}
			for i := range c.lines {
				lines = append(lines, fmt.Sprintf("%s NEEDLE%d %s", side, i, side))
			}
			whole := strings.Join(lines, "\n") + end
			collector := NewCollector(c.limit, pattern(`NEEDLE\d+ `), 1)
			write(collector, "skipped\n"+whole[:len(whole)*3/4])
			collector = restored(t, collector)
			write(collector, whole[len(whole)*3/4:])
			got, omitted := collector.Take(end != "")
			wantParts(t, got, omitted, whole)
			if strings.Count(got, "é NEEDLE") != c.lines || len(got) > c.limit || !utf8.ValidString(got) {
				t.Errorf("%+v: took %d bytes with %d matches", c, len(got), strings.Count(got, "NEEDLE"))
			}
		}
	}
}

func seq(n int) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintln(&b, i+1)
	}
	return b.String()
}

func restored(t rapid.TB, c *Collector) *Collector {
	data, err := c.MarshalBinary()
	if err != nil {
		t.Fatal(err)
	}
	c = new(Collector)
	if err := c.UnmarshalBinary(data); err != nil {
		t.Fatal(err)
	}
	return c
}

func TestLongOutputKeepsHeadAndTail(t *testing.T) {
	t.Parallel()
	whole := seq(200000) + "FATAL\n" + seq(200000) + "LAST\n"
	c := NewCollector(4096, nil, 0)
	write(c, whole)
	head, tail := wantExcerpt(t, c, whole, 4096)
	if len(head) < 2000 || len(tail) < 2000 || !strings.HasSuffix(head, "\n") || !strings.HasSuffix(whole, "\n"+tail) {
		t.Errorf("want two halves of whole lines, got %q and %q", head, tail)
	}

	c = NewCollector(4096, pattern("FATAL"), 1)
	write(c, whole)
	wantTake(t, c, true, "200000\nFATAL\n1\n")
}

func TestEveryMissingByteIsCounted(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		raw, text := output(t)
		limit := rapid.IntRange(0, 150).Draw(t, "limit")
		var re *regexp.Regexp
		context := rapid.IntRange(0, 2).Draw(t, "context")
		if rapid.Bool().Draw(t, "grep") {
			re = somePattern(t)
			text = grepLines(text, re, context)
		}
		c := NewCollector(limit, re, context)
		c.s.All.Keep, c.s.Found.Keep = limit, limit // so that short streams overflow too
		for _, chunk := range split(t, raw) {
			_, _ = c.Write(chunk)
		}
		wantExcerpt(t, c, text, limit)
	})
}

func TestSplitsAndCheckpointsChangeNothing(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		raw, cols := noise(t)+noise(t), rapid.IntRange(0, 12).Draw(t, "cols")
		rows := rapid.IntRange(1, 6).Draw(t, "rows")
		var re *regexp.Regexp
		if rapid.Bool().Draw(t, "grep") {
			re = somePattern(t)
		}
		skipAlt, maxHeld := rapid.Bool().Draw(t, "skipAlt"), rapid.SampledFrom([]int{0, 16}).Draw(t, "maxHeld")
		whole, parts := NewCollector(1<<20, re, 1), NewCollector(1<<20, re, 1)
		for _, c := range []*Collector{whole, parts} {
			c.SetSize(min(cols, rows), cols)
			c.s.Decoder.SkipAlt, c.s.Decoder.Page.MaxHeld = skipAlt, maxHeld
		}
		write(whole, raw)
		for _, chunk := range split(t, raw) {
			_, _ = parts.Write(chunk)
			if g := &parts.s.Decoder.Page; !g.Editing { // Otherwise only a long stream would be trimmed early.
				g.trim()
			}
			if rapid.IntRange(0, 3).Draw(t, "restart") == 3 {
				parts = restored(t, parts)
			}
		}
		want, _ := whole.Take(true)
		wantTake(t, parts, true, want)
		if !utf8.ValidString(want) {
			t.Fatalf("%q is not UTF-8", want)
		}
	})
}

func TestTakesNeitherRepeatNorLose(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		raw, text := output(t)
		var re *regexp.Regexp
		if rapid.Bool().Draw(t, "grep") {
			re = pattern("b|€")
			text = grepLines(text, re, 1)
		}
		c, all := NewCollector(1<<20, re, 1), ""
		for _, chunk := range split(t, raw) {
			_, _ = c.Write(chunk)
			got, _ := c.Take(false)
			all += got
		}
		if got, _ := c.Take(true); all+got != text {
			t.Fatalf("took %q, want %q", all+got, text)
		}
	})
}

func TestARedrawAfterATakeIsNewText(t *testing.T) {
	c := NewCollector(100, nil, 0)
	write(c, "50%")
	wantTake(t, c, false, "50%")
	wantTake(t, c, false, "")
	write(c, "\r60%\r70%\r\n")
	wantTake(t, c, false, "70%\n")

	c.Limit(100, pattern("^error"), 0)
	write(c, "80%")
	wantTake(t, c, false, "")
	write(c, "\rerror\r\n")
	wantTake(t, c, true, "error\n")
}

func TestTheAlternateScreenIsLeftOut(t *testing.T) {
	for _, around := range [][2]string{
		{"[?47h", "[?47l"}, {"[?1047h", "[?1047l"}, {"[?1;1049h", "[?1049;1l"}, {"[?1049h", "c"},
	} {
		c := NewCollector(100, nil, 0)
		c.SkipAltScreen()
		write(c, "before \x1b"+around[0]+"\r\x1b[Kthe editor\r\nand more\r\n\x1b"+around[1]+"after")
		wantTake(t, c, true, "before after")
	}
}

func TestLimitAppliesToWhatIsCollected(t *testing.T) {
	t.Parallel()
	c := NewCollector(10, pattern("^7$"), 0)
	write(c, seq(1000))
	c.Limit(1<<20, nil, 0)
	wantTake(t, c, false, seq(1000))

	write(c, seq(1000))
	c.Limit(100, pattern("^500$"), 1)
	wantTake(t, c, false, "499\n500\n501\n")

	// The same grep again keeps what it has found, even in a middle that is gone.
	write(c, strings.Repeat("y\n", 4*minKeep)+seq(1000)+strings.Repeat("y\n", 4*minKeep))
	c.Limit(200, pattern("^500$"), 1)
	wantTake(t, c, false, "499\n500\n501\n")

	// The middle is gone, and may have held matches: it must not pass for a clean search.
	c.Limit(100, nil, 0)
	write(c, seq(100000))
	c.Limit(100, pattern("^(1|50000|100000)$"), 0)
	got, omitted := c.Take(true)
	if omitted < 400000 || got != fmt.Sprintf("1\n[... %d bytes omitted ...]\n100000\n", omitted) {
		t.Errorf("took %q with %d omitted", got, omitted)
	}
}

func TestGrepJudgesAnEndlessLineWhole(t *testing.T) {
	t.Parallel()
	filler := strings.Repeat("x", 3*maxContext/2)
	c := NewCollector(200, pattern("^start.*middle.*end$"), 1)
	write(c, "before\nstart"+filler+"middle"+filler)
	c = restored(t, c)
	write(c, "end\n")
	wantExcerpt(t, c, "before\nstart"+filler+"middle"+filler+"end\n", 200)

	// As context it is too long, and what came before it is no longer next to the match.
	write(c, "after\nfar\n"+filler+filler+"\nstart middle end\n")
	wantTake(t, c, true, "after\nstart middle end\n")
}

func TestMemoryIsBounded(t *testing.T) {
	t.Parallel()
	for _, unit := range []string{
		"x", "no match\n", "\x1b]", "\x1b[1;", "ab\r\x1b[99@", "\u0301", "\x1b[Ax\x1b[L", "\x1b[999Cx\x1b[A",
	} {
		c := NewCollector(1000, pattern("never"), math.MaxInt)
		block := []byte(strings.Repeat(unit, 1<<16/len(unit)))
		for range 64 {
			_, _ = c.Write(block)
		}
		// A checkpoint is everything that is held.
		if data, _ := c.MarshalBinary(); len(data) > 3*maxContext+8*minKeep {
			t.Errorf("%q: holds %d bytes", unit, len(data))
		}
	}
}

func TestABrokenCheckpointIsRefused(t *testing.T) {
	c := NewCollector(100, nil, 0)
	write(c, "kept")
	data, _ := c.MarshalBinary()
	if c.UnmarshalBinary(data[:len(data)-1]) == nil {
		t.Error("no error")
	}
	wantTake(t, c, true, "kept")
}
