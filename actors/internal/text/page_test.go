package text

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/deskbrid/deskbrid/actors/internal/screen"
)

// ansi makes a stream readable: ^ is ESC, and | is CRLF.
var ansi = strings.NewReplacer("^", "\x1b", "|", "\r\n").Replace

// onTerminal returns the Collector of a run on a terminal, with its cursor in a place that is not known.
func onTerminal(rows, cols int) *Collector {
	c := NewCollector(1<<20, nil, 0)
	c.SkipAltScreen()
	c.SetSize(rows, cols)
	return c
}

func TestRedrawsLeaveTheLastFrame(t *testing.T) {
	t.Parallel()
	for name, c := range map[string][2]string{
		"up":                    {"a 1|b 1|^[2A^[Ka 2|^[Kb 2|", "a 2\nb 2\n"},
		"erased upwards":        {"log|a|b|^[2K^[1A^[2K^[1A^[2K^[Gc|", "log\nc\n"},
		"erased downwards":      {"log|a|b|^[2F^[Jc|", "log\nc\n"},
		"one bar of many":       {"a 1|b 1|c 1|^[2A^[2K\rb 2\r^[2B", "a 1\nb 2\nc 1\n"},
		"the cursor stays up":   {"a|b|^[2Ax", "x\nb\n"},
		"next line":             {"a|b|c|^[3Fx^[2Ey^[E", "x\nb\ny\n"},
		"reverse index":         {"a|b|^M^Mx||", "x\nb\n"},
		"insert and delete":     {"a|b|c|^[2A^[M^[A^[Lx^[3E", "x\na\nc\n"},
		"save and restore":      {"log|^7a 1|b 1|^8^[Ja 2|^[sx^[uy", "log\na 2\ny"},
		"above the start":       {"c|^[3Aa|b|", "a\nb\nc\n"},
		"clear":                 {"error|^[H^[2J^[3Ja||b|", "error\na\n\nb\n"},
		"clear, then home":      {"error|^[2J^[Ha|", "error\na\n"},
		"home and erase":        {"error|^[H^[Ja|^[1;1H^[0Jb|", "error\na\nb\n"},
		"far up and erase":      {"error|^[999A^[Ja|", "error\na\n"},
		"reset":                 {"error^ca|", "error\na\n"},
		"an address is unknown": {"a|b|^[1;1Hx|", "a\nb\nx\n"},
		"an unsaved cursor":     {"a|b^8x|", "a\nb\nx\n"},
		"repeat and blank":      {"-^[4b\r^[C^[2X|", "-  --\n"},
	} {
		for _, cols := range []int{0, 20} {
			if got, _ := read(t, ansi(c[0]), 0, true, Query{Format: Text}); got != c[1] && cols == 0 {
				t.Errorf("%s, on a pipe: got %q, want %q", name, got, c[1])
			}
			collector := onTerminal(min(cols, 8), cols)
			write(collector, ansi(c[0]))
			if got, _ := collector.Take(true); got != c[1] {
				t.Errorf("%s, with %d columns: got %q, want %q", name, cols, got, c[1])
			}
		}
	}
}

func TestRedrawsFollowTheScreen(t *testing.T) {
	t.Parallel()
	const status = "^7^[4;0f50%^8"
	for name, c := range map[string][2]string{
		"a line that wrapped":    {"log|0123456789abc|^[2A^[Jx|", "log\nx\n"},
		"wide characters wrap":   {"log|日本語日本語|^[2A^[Jx|", "log\nx\n"},
		"tabs wrap":              {"log|a\tbcd|^[2A^[Jx|", "log\nx\n"},
		"marks do not":           {"log|" + strings.Repeat("e\u0301", 10) + "|^[A^[Jx|", "log\nx\n"},
		"nor does a family":      {"log|12345678👨‍👩‍👧|^[A^[Jx|", "log\nx\n"},
		"nor without autowrap":   {"log|^[?7l0123456789abc^[?7h|^[A^[Jx|", "log\nx\n"},
		"it stays one line":      {"0123456789abc|^[2Ax^[2E", "x123456789abc\n"},
		"taller than the screen": {"1|2|3|4|5|^[5Aa|b|c|", "1\n2\na\nb\nc\n"},
		"addresses after clear":  {"^[H^[2Ja 1|b 1|^[1;3H2^[2;3H3^[3H", "a 2\nb 3\n"},
		"or once it scrolled":    {"1|2|3|4|^[1;1Hx^[4H", "1\nx\n3\n4\n"},
		"a bare line feed":       {"^[2J^[1;3Ha\nb", "  a\n   b"},
		"up to the top row":      {"^[H^[2Jframe 1|^[A^[Jframe 2|", "frame 2\n"},
		"a status line": {
			"log|\n^7^[0;3r^8^[1A" + status + "a|" + status + "b|c|d|" + status + "^7^[0;4r^8^[Je|",
			"log\na\nb\nc\nd\ne\n",
		},
		"a region left behind": {"^[H^[2J^[1;2r^]7717;;clean\a1|2|3|4^[1Hx^[4H", "x\n2\n3\n4"},
		"a screen left behind": {"a|^[?1049hvim^]7717;;clean\ab|", "a\nb\n"},
	} {
		collector := onTerminal(4, 10)
		write(collector, ansi(c[0]))
		if got, _ := collector.Take(true); got != c[1] {
			t.Errorf("%s: got %q, want %q", name, got, c[1])
		}
	}
}

func TestGrepDoesNotSeeWhatWasErased(t *testing.T) {
	raw := ansi("FAIL x|^[A^[2KPASS x|")
	c := NewCollector(100, pattern("FAIL"), 0)
	write(c, raw)
	wantTake(t, c, true, "")
	for _, final := range []bool{false, true} {
		if got, next := read(t, raw, 0, final, Query{Grep: pattern("FAIL")}); got != "" || next != len(raw) {
			t.Errorf("read %q up to %d", got, next)
		}
	}
	raw = ansi("a|b|^[2AFAIL^[2E")
	if got, next := read(t, raw, 0, false, Query{Grep: pattern("FAIL")}); got != "FAIL\n" || next != len(raw) {
		t.Errorf("read %q up to %d, so the next read would repeat it", got, next)
	}
	if _, ok := NewMatcher(pattern("^FAIL$")).Feed([]byte(ansi("a^[5;1HFAIL^[6;1Hb^[A^[2K"))); !ok {
		t.Error("a pattern missed a line that showed")
	}
}

func TestARedrawOfAnEarlierReplyGivesTheLinesThatChanged(t *testing.T) {
	t.Parallel()
	for name, replies := range map[string][][2]string{
		"a menu": {
			{"pick|> a|  b|  c|", "pick\n> a\n  b\n  c\n"},
			{"^[3A^[J  a|> b|  c|^[3A^[J  a|  b|> c|", "  a\n  b\n> c\n"},
			{"", ""},
			{"^[4A^[Jpicked c|name: ", "picked c\nname: "},
			{"bob|", "bob\n"},
		},
		"only the cells that differ": {
			{"pick|> a|  b^[2F", "pick\n> a\n  b\n"},
			{"^[B \r^[B>^[2F", "  a\n> b\n"},
		},
		"from an unfinished line": {
			{"a 1|b 1|c 1", "a 1\nb 1\nc 1"},
			{"^[2A\b2^[2B", "a 2\n"},
			{"|done|", "\ndone\n"},
		},
		"a line that wrapped": {{"0123456789abc|", "0123456789abc\n"}, {"^[Ax^[E", "0123456789xbc\n"}},
	} {
		c, stream := onTerminal(8, 10), ""
		for i, reply := range replies {
			c = restored(t, c)
			write(c, ansi(reply[0]))
			if got, _ := c.Take(false); got != reply[1] {
				t.Errorf("%s: reply %d is %q, want %q", name, i, got, reply[1])
			}
			from := len(stream)
			stream += ansi(reply[0])
			if got, _ := read(t, stream, from, false, Query{Format: Text, Sizes: sized(8, 10)}); got != reply[1] {
				t.Errorf("%s: read %d is %q, want %q", name, i, got, reply[1])
			}
		}
	}
}

func TestOldOutputIsReadAtItsOwnSize(t *testing.T) {
	old := ansi("log|0123456789abc|^[2A^[Ja|")
	q := Query{Format: Text, Sizes: []Size{{0, 8, 10}, {int64(len(old)), 8, 20}}}
	if got, _ := read(t, old+ansi("0123456789abc|^[A^[Jb|"), 0, true, q); got != "log\na\nb\n" {
		t.Errorf("got %q", got)
	}
}

func TestDrewInPlace(t *testing.T) {
	const menu = "> a|  b|^[2A  a|> b|"
	for raw, want := range map[string]bool{
		menu: true, menu + "next: ": true, "^[5;5Hbox": true, "a|^[A^[M": true,
		menu + strings.Repeat("log|", 2*blockMargin): false, menu + "^[H^[2J$ ": false, "^[2J^[H$ ": false,
		"a|b|": false, "10%\r^[K20%": false, "^7-^8+": false, "$ 0123456789^[A^[Cx^[B": false,
		"^[?1049h^[5;5Hvim^[?1049l": false,
	} {
		c := onTerminal(8, 10)
		write(c, ansi(raw))
		for range 2 {
			c.Take(false)
			c = restored(t, c)
			if c.DrewInPlace() != want {
				t.Errorf("%q: want %v", raw, want)
			}
		}
	}
}

// drawing draws output that never clears the screen, and gives it to an emulator.
func drawing(t *rapid.T, s *screen.Screen) (raw string) {
	_, cols := s.Size()
	parts := []string{
		"a", "bc", "0123456789", "é", "日本", "e\u0301", " ", "|", "|", "||", "\r", "\b", "^[31m", "^[m",
		"^[A", "^[2A", "^[B", "^[2F", "^[E", "^[2C", "^[3D", "^[4G", "^[2;3H", "^[9d", "^M", "^D", "^E", "^7", "^8",
		"^[K", "^[1K", "^[2K", "^[J", "^[P", "^[2@", "^[2X", "^[L", "^[2M", "^[S", "^[T", "^[1;3r", "^[r",
	}
	for _, part := range append([]string{"^7"}, rapid.SliceOfN(rapid.SampledFrom(parts), 0, 60).Draw(t, "parts")...) {
		row, col, _ := s.Cursor()
		// In a full row, the text keeps the last character from an erase, and restores no pending wrap.
		atEdge := col == cols-1 && slices.Contains([]string{"^[K", "^[J", "^7", "^[S", "^[T"}, part)
		if atEdge || part == "^[J" && row+col == 0 {
			continue
		}
		raw += ansi(part)
		s.Feed([]byte(ansi(part)))
	}
	return raw
}

func TestTextIsWhatTheEmulatorShows(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		rows, cols := rapid.IntRange(4, 8).Draw(t, "rows"), rapid.IntRange(6, 30).Draw(t, "cols")
		s := screen.New(rows, cols, 1000)
		raw := drawing(t, s)
		got, _ := read(t, raw, 0, true, Query{Format: Text, Sizes: sized(rows, cols)})
		shown := append(s.Scrollback(1000), s.Lines()...)
		// Each line of the text is one row, or several that wrapped, with any blanks between them.
		rest := slices.DeleteFunc(slices.Clone(shown), func(row string) bool { return row == "" })
		for line := range strings.Lines(got) {
			for first := true; strings.TrimSpace(line) != ""; first = false {
				if len(rest) == 0 {
					t.Fatalf("%q gives %q, but shows %q", raw, got, shown)
				}
				row := rest[0]
				if !first || strings.HasPrefix(line, strings.Repeat(" ", cols-1)) {
					line, row = strings.TrimLeft(line, " "), strings.TrimLeft(row, " ")
				}
				if !strings.HasPrefix(line, row) {
					t.Fatalf("%q gives %q, but shows %q", raw, got, shown)
				}
				line, rest = line[len(row):], rest[1:]
			}
		}
		if len(rest) > 0 {
			t.Fatalf("%q gives %q, but shows %q", raw, got, shown)
		}
	})
}

func TestAnyOutputCanBeTakenAtAnyTime(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		c := NewCollector(1<<20, rapid.SampledFrom([]*regexp.Regexp{nil, pattern("a|END")}).Draw(t, "grep"), 0)
		for range 4 {
			cols := rapid.IntRange(0, 12).Draw(t, "cols")
			c.SetSize(min(cols, rapid.IntRange(1, 6).Draw(t, "rows")), cols)
			for _, chunk := range split(t, noise(t)) {
				_, _ = c.Write(chunk)
				if rapid.Bool().Draw(t, "take") {
					c.Take(false)
				}
			}
		}
		write(c, ansi("|^cEND|"))
		if got, _ := c.Take(true); !strings.HasSuffix(got, "END\n") {
			t.Fatalf("took %q", got)
		}
	})
}

// Each of these would take minutes if its cost grew with the length of the lines that it moves over.
func TestRedrawsOfLongLinesAreQuick(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("x", pipeCols/2-2)
	for _, unit := range []string{
		"^[Ax^[Bx\b\b", "^7\rx^8", "^[2Kx", "\b^[1Kx", "\r^[@^[P", "^[999B^[199A^[J", "^[L^[M",
	} {
		c, began := NewCollector(1000, nil, 0), time.Now()
		write(c, ansi(fmt.Sprint(long, "|", long, strings.Repeat(unit, 20000))))
		if took := time.Since(began); took > 20*time.Second {
			t.Errorf("%q took %v", unit, took)
		}
	}
}
