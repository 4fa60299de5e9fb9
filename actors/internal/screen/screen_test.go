package screen

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// fed returns a screen of 4 rows and 10 columns after some output.
func fed(output string) *Screen { return whole(New(4, 10, 100), []byte(output)) }

// picture is the rows joined by bars, less the blank ones at the end, and the cursor.
func picture(s *Screen) string {
	row, col, _ := s.Cursor()
	return fmt.Sprintf("%s @%d,%d", strings.TrimRight(strings.Join(s.Lines(), "|"), "|"), row, col)
}

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %#v\nwant %#v", what, got, want)
	}
}

const (
	fourRows = "a\r\nb\r\nc\r\nd"
	family   = "👨\u200d👩\u200d👧\u200d👦"
)

var sequences = []struct{ name, in, want string }{
	{"wrap waits for the next character", "0123456789", "0123456789 @0,9"},
	{"backspace leaves the last column", "0123456789\bX", "01234567X9 @0,9"},
	{"backspace stops at the margin", "0123456789a\b\bX", "0123456789|X @1,1"},
	{"unless wrapping is reversed", "\x1b[?45h0123456789a\b\bX", "012345678X|a @0,9"},
	{"which goes from the top to the bottom", "\x1b[?45h\x1b[2DX", "|||        X @3,9"},
	{"a line feed cancels a wrap", "0123456789\nX", "0123456789|         X @1,9"},
	{"so does erasing, from the last column", "0123456789\x1b[K", "012345678 @0,9"},
	{"a tab does not", "0123456789\tX", "0123456789|X @1,1"},
	{"inserting a row returns the carriage", "abc\x1b[LX", "X|abc @0,1"},
	{"repeating wraps", "x\x1b[11b", "xxxxxxxxxx|xx @1,2"},
	{"only text is repeated", "x\r\n\x1b[3by\x1b[C\x1b[3b", "x|y @1,2"},
	{"scroll left and right", "abc\r\ndef\x1b[2 @\x1b[ A", " c| f @1,3"},
	{"insert and delete columns", "abc\r\ndef\x1b[2G\x1b[2'}\x1b[G\x1b['~", "  bc|  ef @1,0"},
	{"text wraps between side margins", "\x1b[?69h\x1b[3;5s\x1b[3Gabcde\rD", "  abc|  De @1,3"},
	{"and scrolls there", "\x1b#8\x1b[?69h\x1b[3;5s\x1b[4;3Habcd", "EEEEEEEEEE|EEEEEEEEEE|EEabcEEEEE|EEd  EEEEE @3,3"},
	{"rows are inserted there", "abcd\r\nefgh\x1b[?69h\x1b[2;3s\x1b[C\x1b[L", "a  d|ebch| fg @0,1"},
	{"cells are moved there", "abcdefg\x1b[?69h\x1b[2;5s\x1b[C\x1b[2P\x1b[@\x1b[4hXY", "aXY dfg @0,3"},
	{"origin mode counts from them", "\x1b[?69h\x1b[3;5s\x1b[?6ha\x1b[9Gb", "  a b @0,4"},
	{"mode 47 keeps the alternate screen", "\x1b[?47ha\x1b[?47l\x1b[?1047hb", "ab @0,2"},
	{"mode 1047 does not", "\x1b[?1047ha\x1b[?1047l\x1b[?47hb", " b @0,2"},
	{"each screen has its saved cursor", "a\x1b7\x1b[?47h\n\x1b7\x1b[?47l\x1b8b", "ab @0,2"},
	{"the number of columns clears only if allowed", "a\x1b[?40h\x1b[?3lb\x1b[?40l\x1b[?3lc", "bc @0,2"},
	{"a reset turns the printer off", "\x1b[5ia\x1bcb", "b @0,1"},
	{"no wrap", "\x1b[?7l0123456789ab日", "012345678b @0,9"},
	{"wide at the margin", "012345678日", "012345678|日 @1,2"},
	{"left half overwritten", "日本\rx", "x 本 @0,1"},
	{"right half overwritten", "日本\x1b[2Gx", " x本 @0,2"},
	{"wide pushed over the margin", "01234567日\r\x1b[@", " 01234567 @0,0"},
	{"mark inside a wide character", "日x\x1b[2G\u0301", "日\u0301x @0,1"},
	{"mark with nothing before it", "\u0301a", "a @0,1"},
	{"marks are capped", "e" + strings.Repeat("\u0301", 50), "e" + strings.Repeat("\u0301", 10) + " @0,1"},
	{"decomposed Hangul", "\u1112\u1161\u11abx", "\u1112\u1161\u11abx @0,3"},
	{"joined emoji", "🧑\u200d💻\x1b[3Gok", "🧑\u200d💻ok @0,4"},
	{"a family", family + family + "\x1b[5Gx", family + family + "x @0,5"},
	{"joining is capped", strings.Repeat("😀\u200d", 7), strings.Repeat("😀\u200d", 7) + " @0,4"},
	{"a skin tone", "👍🏽x", "👍🏽x @0,3"},
	{"flags", "🇩🇪🇫🇷\x1b[3Gx", "🇩🇪x @0,3"},
	{"emoji presentation", "❤\ufe0f1\ufe0f\u20e3a\ufe0f", "❤\ufe0f1\ufe0f\u20e3a\ufe0f @0,5"},
	{"a narrow emoji after a joiner", "🏃\u200d♀\ufe0fx", "🏃\u200d♀\ufe0fx @0,3"},
	{"a joiner joins only emoji", "a\u200d💻é\u200dé", "a\u200d💻é\u200dé @0,5"},
	{"an Indic conjunct", "क्षिx", "क्षिx @0,3"},
	{"widening overwrites", "abc\r❤\ufe0f", "❤\ufe0fc @0,2"},
	{"or inserts", "abc\r\x1b[4h❤\ufe0f", "❤\ufe0fabc @0,2"},
	{"or wraps", "012345678❤\ufe0fx", "012345678|❤\ufe0fx @1,3"},
	{"a cluster ends a row", "01234567" + family + "x", "01234567" + family + "|x @1,1"},
	{"half of a cluster overwritten", family + "a\x1b[2Gx", " xa @0,2"},
	{"invalid UTF-8", "a\xe6\x97b\x80\xc2\x85c", "a\ufffd\ufffdb\ufffdc @0,6"},
	{"line drawing", "\x1b(0lqk\x1b(Bq\x1b)0\x0ex\x0fx", "┌─┐q│x @0,6"},
	{"insert mode", "abcdefgh\r\x1b[4h1\x1b[1m23", "123abcdefg @0,3"},
	{"insert characters", "abcdefghij\x1b[7G\x1b[3@", "abcdef   g @0,6"},
	{"delete characters", "abcdef\x1b[2G\x1b[2P", "adef @0,1"},
	{"erase characters", "abcdef\x1b[2G\x1b[2X", "a  def @0,1"},
	{"erase to the left", "abcdef\x1b[3G\x1b[1K", "   def @0,2"},
	{"erase above", fourRows + "\x1b[2;1H\x1b[1J", "||c|d @1,0"},
	{"erase below", fourRows + "\x1b[2;2H\x1b[?J", "a|b @1,1"},
	{"insert rows", fourRows + "\x1b[1;3r\x1b[2H\x1b[L", "a||b|d @1,0"},
	{"delete rows", fourRows + "\x1b[1;3r\x1b[M", "b|c||d @0,0"},
	{"delete rows below the region", fourRows + "\x1b[1;2r\x1b[3H\x1b[M", "a|b|c|d @2,0"},
	{"scroll a region", fourRows + "\x1b[2;3r\x1b[3H\n", "a|c||d @2,0"},
	{"scroll a region back", fourRows + "\x1b[2;3r\x1b[2H\x1bM", "a||b|d @1,0"},
	{"huge counts", fourRows + "\x1b[99999999999999999999T\x1b[Hx\x1b[99999999999b",
		strings.Repeat("xxxxxxxxxx|", 3) + "xxxxxx @3,6"},
	{"origin mode", "\x1b[2;3r\x1b[?6ha\x1b[9;2Hb", "|a| b @2,2"},
	{"relative moves", "\x1b[2e\x1b[3aa\x1b[Fb\x1b[2Ec\x1b[9A\x1b[5`d", "    d|b|   a|c @0,5"},
	{"tab stops", "\x1b[3g\x1b[3G\x1bH\x1b[6G\x1bH\r\x1b[2Ia\x1b[2Zb\t\tc", "  b  a   c @0,9"},
	{"saved cursor has the charset", "\x1b(0\x1b[2;2H\x1b7\x1b(B\x1b[Hq\x1b8q", "q| ─ @1,2"},
	{"mode 1048", "a\x1b[?1048h\r\nb\x1b[?1048lc", "ac|b @0,2"},
	{"alternate screen", "a\x1b[?1049h\r\nb\x1b[?1049lc", "ac @0,2"},
	{"mode 47 leaves the cursor", "a\x1b[?47h\r\nb\x1b[?47lc", "a| c @1,2"},
	{"newline mode", "\x1b[20ha\vb", "a|b @1,1"},
	{"alignment test", "\x1b#8\x1b[2H\x1b[J", "EEEEEEEEEE @1,0"},
	{"soft reset", "ab\x1b[4h\x1b(0\x1b[!p\rq", "qb @0,1"},
	{"full reset", "a\x1b[?1049h\x1b[2;3r\x1b[?6h\x1b(0\x1bcq", "q @0,1"},
	{"cleaning up leaves the alternate screen", "a\x1b[?1049h\r\nb" + CleanUp + "c", "ac @0,2"},
	{"but restores no old cursor", "\x1b[?1049h\x1b[?1049la\r\nb" + CleanUp + "c", "a|bc @1,2"},
	{"an update is not shown", "a\x1b[?2026hb\x1b[?2026l\x1b[?2026hc\x1b[?2026hd", "ab @0,2"},
	{"control inside a sequence", "abc\x1b[\r2Cx", "abx @0,3"},
	{"cancelled sequences", "\x1b[3\x18a\x1b]0;t\x1ab", "ab @0,2"},
	{"strings are skipped", "\x1bPq\a#0\x1b\\a\x1b_G\x1b\\b\x1b]52;c;eA==\ac", "abc @0,3"},
	{
		"malformed sequences",
		"\x1b[1?Ca\x1b[" + strings.Repeat("1;", 40) + "Cb\x1b[" + strings.Repeat("1", 300) + "Cc",
		"abc @0,3",
	},
}

func TestSequences(t *testing.T) {
	for _, c := range sequences {
		expect(t, c.name, picture(fed(c.in)), c.want)
		expect(t, c.name+", a byte at a time", picture(bytewise(fed(""), []byte(c.in))), c.want)
	}
}

var queries = []struct{ in, want string }{
	{"\x1b[5n", "\x1b[0n"},
	{"\r\nab\x1b[6n\x1b[?6n", "\x1b[2;3R\x1b[?2;3R"},
	{"0123456789\x1b[6n", "\x1b[1;10R"},
	{"\x1b[2;4r\x1b[?6h\n\x1b[6n", "\x1b[2;1R"},
	{"\x1b[c\x1b[>c", "\x1b[?62;22c\x1b[>1;10;0c"},
	{"\x1b[>q", "\x1bP>|deskbrid\x1b\\"},
	{"\x1b[?2027l\x1b[?2027$p", "\x1b[?2027;3$y"},
	{"\x1b[?2026hab\x1b[?2026$p\x1b[6n", "\x1b[?2026;1$y\x1b[1;3R"},
	{"\x1b[?u\x1b[>1u\x1b[>8u\x1b[=3;2u\x1b[=1;3u\x1b[?u\x1b[<u\x1b[?u", "\x1b[?0u\x1b[?10u\x1b[?1u"},
	{"\x1b[=5u\x1b[?1049h\x1b[?u\x1b[>1u\x1b[?1049l\x1b[?u\x1b[<999u\x1b[?u", "\x1b[?0u\x1b[?5u\x1b[?0u"},
	{"\x1b[>4;2m\x1b[>1;0m\x1b[?4m\x1b[>4n\x1b[?4m\x1b[>4;1m\x1b[>m\x1b[?4m", "\x1b[>4;2m\x1b[>4;0m\x1b[>4;0m"},
	{"\x1b[18t", "\x1b[8;4;10t"},
	{"\x1b[?2004h\x1b[?2004$p\x1b[?1049$p\x1b[?2026$p\x1b[4$p", "\x1b[?2004;1$y\x1b[?1049;2$y\x1b[?2026;2$y\x1b[4;2$y"},
	{"\x1b]10;?;?\a", "\x1b]10;rgb:e5e5/e5e5/e5e5\a\x1b]11;rgb:0000/0000/0000\a"},
	{"\x1b]12;?\x1b\\", "\x1b]12;rgb:e5e5/e5e5/e5e5\x1b\\"},
	{
		"\x1b]4;1;?;67;?;255;?;256;?\a",
		"\x1b]4;1;rgb:cdcd/0000/0000\a\x1b]4;67;rgb:5f5f/8787/afaf\a\x1b]4;255;rgb:eeee/eeee/eeee\a",
	},
	{"\x1b]4;1;rgb:f/80/1234;1;?\a", "\x1b]4;1;rgb:ffff/8080/1212\a"},
	{"\x1b]4;1;#010203\a\x1b]104;1\a\x1b]4;1;?\a", "\x1b]4;1;rgb:cdcd/0000/0000\a"},
	{"\x1b]11;#010203\a\x1b]11;rgb:1/2\a\x1b]11;rgb://\a\x1b]104\a\x1b]11;?\a", "\x1b]11;rgb:0101/0202/0303\a"},
	// Nothing that a program chose comes back as input, and an echoed answer is not a question.
	{"\x1b]2;rm\a\x1b[21t\x1b]52;c;?\a", ""},
	{"\x1b[?0u\x1b[0n\x1b[?62;22c\x1b[>1;10;0c\x1b[8;4;10t\x1b]11;rgb:0000/0000/0000\a", ""},
}

func TestQueries(t *testing.T) {
	for _, c := range queries {
		s := fed(c.in)
		expect(t, fmt.Sprintf("%q", c.in), string(s.Answers()), c.want)
		expect(t, "once drained", s.Answers(), nil)
	}
}

func TestModes(t *testing.T) {
	s := fed("\x1b[?1;1002;1004;1006;2004h\x1b=\x1b[?25l")
	expect(t, "set", s.Modes(), Modes{
		AppCursor: true, AppKeypad: true, BracketedPaste: true, FocusEvents: true, MouseSGR: true, Mouse: 1002,
	})
	expect(t, "cursor visible", look(s).Visible, false)
	s.Feed([]byte("\x1b[?1;1002;1004;1006;2004l\x1b>"))
	expect(t, "reset", s.Modes(), Modes{})
}

func TestCleanUpLeavesNoMode(t *testing.T) {
	const left = "\x1b[?1;1003;1004;1006;2004h\x1b=\x1b[?7;25l\x1b[4;20h\x1b[2;3r\x1b[?6h\x1b[1;41m\x1b)0\x0e" +
		"\x1b[?5;45;69h\x1b[1;5s\x1b[5 q\x1b[?2026h\x1b[>4;2m\x1b[>1u\x1b[>3u"
	for _, cut := range []string{"", "\x1b[3", "\x1bPq", "\x1b]9;", "\x1b[5i"} {
		got := fed(fourRows + left + "\x1b[2;2H" + cut + CleanUp)
		expect(t, fmt.Sprintf("after %q", cut), got.Save(), fed(fourRows+"\x1b[3;2H").Save())
	}
}

func TestAnUpdateIsShownWholeOrNotAtAll(t *testing.T) {
	const before = fourRows + "\r\n\x1b[1m0123456789e"
	const begin, update = "\x1b[?2026h", "\x1b[mx\r\n\n\x1b]2;t\a\x1b[?25l\x1b[?1049h\x1b[41my"
	for name, feed := range map[string]feeder{"whole": whole, "through snapshots": restoring(t, 20)} {
		s := feed(fed(before+begin), []byte(update))
		expect(t, name, look(s), look(fed(before)))
		expect(t, name, s.Withheld(), len(begin+update))
		s.EndUpdate()
		expect(t, name, look(s), look(fed(before+update)))
		expect(t, name, s.Withheld(), 0)
	}
	s := fed("0123456789ab" + begin + "\x1b[2Jx")
	s.Resize(3, 20)
	expect(t, "resized", picture(restored(t, s)), "0123456789ab @0,12")
}

func TestTitle(t *testing.T) {
	for in, want := range map[string]string{
		"\x1b]0;本;✳\a":                               "本;✳",
		"\x1b]2;a\n\xc2\x9b\xfeb\x1b\\":              "ab",
		"\x1b]2;a\a\x1b]1;icon\a":                    "a",
		"\x1b]2;a\a\x1b[22;0t\x1b]2;b\a\x1b[23;0t":   "a",
		"\x1b]2;" + strings.Repeat("x", 9000) + "\a": strings.Repeat("x", maxOSC-2),
	} {
		expect(t, "title", fed(in).Title(), want)
	}
}

func TestSpans(t *testing.T) {
	red, blue := firstPalette+1, firstPalette+4
	for in, want := range map[string][]Span{
		"plain":                               nil,
		"a\x1b[1;31m日e\u0301\x1b[22mb\x1b[mc": {{Col: 1, Len: 3, Fg: red, Bold: true}, {Col: 4, Len: 1, Fg: red}},
		"\x1b[2;3;4;5;7;8;9ma\x1b[22;23;24;25;27;28;29mb": {
			{Len: 1, Dim: true, Italic: true, Underline: true, Blink: true, Inverse: true, Hidden: true, Strike: true},
		},
		"\x1b[38;5;200;48;2;1;2;3ma\x1b[38:5:200;48:2::1:2:3mb\x1b[48:2:1:2:3mc": {
			{Len: 3, Fg: firstPalette + 200, Bg: firstRGB + 0x010203},
		},
		"\x1b[91;104ma\x1b[39;49mb":            {{Len: 1, Fg: red + 8, Bg: blue + 8}},
		"\x1b[4:3ma\x1b[4:0;58;5;1;38;5;999mb": {{Len: 1, Underline: true}},
		family + "\x1b[1m❤\x1b[m\ufe0fa":       {{Col: 2, Len: 2, Bold: true}},
		"\x1b[>4;1ma":                          nil,
		"\nab\x1b[1;44m\x1b[K\x1b[m\x1b[6Gx": {
			{Row: 1, Col: 2, Len: 3, Bg: blue}, {Row: 1, Col: 6, Len: 4, Bg: blue},
		},
		"\x1b[31mabcd\x1b[m\x1b[2Gx": {{Len: 1, Fg: red}, {Col: 2, Len: 2, Fg: red}},
		"abc\r\x1b[44m\x1b[2P":       {{Col: 8, Len: 2, Bg: blue}},
		"\x1b[44m\x1b[S":             {{Row: 3, Len: 10, Bg: blue}},
	} {
		expect(t, fmt.Sprintf("%q", in), fed(in).Spans(), want)
	}
}

func TestColor(t *testing.T) {
	spans := fed("\x1b[30;48;2;1;2;3ma").Spans()
	expect(t, "palette", fmt.Sprint(spans[0].Fg.Palette()), "0 true")
	expect(t, "palette as RGB", fmt.Sprint(spans[0].Fg.RGB()), "0 0 0 false")
	expect(t, "RGB", fmt.Sprint(spans[0].Bg.RGB()), "1 2 3 true")
	expect(t, "RGB as palette", fmt.Sprint(spans[0].Bg.Palette()), "0 false")
	expect(t, "default", fmt.Sprint(Color(0).Palette()), "0 false")
}

func TestCursorLine(t *testing.T) {
	for in, want := range map[string]string{
		"x\r\n\x1b[1mGo?\x1b[m ":    "Go? ",
		"Go?\x1b[2C":                "Go?  ",
		"0123456789Go? ":            "0123456789Go? ",
		"0123456789ab  \x1b[H":      "0123456789ab",
		"progress\r> \x1b[K":        "> ",
		"done\r\n":                  "",
		strings.Repeat("abcde", 11): strings.Repeat("abcde", 7),
	} {
		expect(t, fmt.Sprintf("%q", in), fed(in).CursorLine(), want)
	}
}

func TestScrollbackKeepsTheNewestLines(t *testing.T) {
	var output []byte
	var lines []string
	for i := range 3000 {
		lines = append(lines, fmt.Sprint(i, strings.Repeat("x", i%70)))
		output = fmt.Appendf(output, "%s\r\n", lines[i])
	}
	gone := lines[:len(lines)-3]
	for _, limit := range []int{0, 1, 700, 5000} {
		for _, feed := range []feeder{whole, bytewise} {
			s := feed(New(4, 80, limit), output)
			for _, n := range []int{0, 2, 9999} {
				expect(t, fmt.Sprint(n, " of ", limit), s.Scrollback(n), gone[max(len(gone)-min(n, limit), 0):])
			}
		}
	}
}

func TestWhatReachesTheScrollback(t *testing.T) {
	for in, want := range map[string][]string{
		"\x1b[31ma\x1b[m \r\nb\x1b[2J":         {"a", "b"},
		fourRows + "\x1b[1;2r\x1b[S":           {"a"},
		fourRows + "\x1b[2;3r\x1b[S":           {},
		fourRows + "\n\x1b[3J":                 {},
		"\x1b[?1049h" + fourRows + "\n\x1b[2J": {},
	} {
		expect(t, fmt.Sprintf("%q", in), fed(in).Scrollback(9), want)
	}
}

func TestResize(t *testing.T) {
	for _, c := range []struct {
		name, in string
		sizes    [][2]int
		then     string
		want     string
	}{
		{"wider joins", "0123456789ab\r\n$ ", [][2]int{{4, 20}}, "", "0123456789ab|$ @1,2"},
		{"narrower splits", "\n\n\n0123456789\x1b[8G", [][2]int{{4, 4}}, "", "|0123|4567|89 @2,3"},
		{"wide characters stay whole", "\n\n\n日本語", [][2]int{{4, 5}}, "", "||日本|語 @3,2"},
		{"so do clusters", "\n\n\n🇩🇪" + family + "❤\ufe0f", [][2]int{{4, 5}}, "", "||🇩🇪" + family + "|❤\ufe0f @3,2"},
		{"there and back", fourRows + "日本語日本語", [][2]int{{2, 3}, {4, 10}}, "", "b|c|d日本語日|本語 @3,4"},
		{"shorter drops what is below the cursor", fourRows + "\x1b[3H", [][2]int{{2, 10}}, "", "b|c @1,0"},
		{"taller takes scrollback back", fourRows + "\r\ne", [][2]int{{6, 10}}, "", "a|b|c|d|e @4,1"},
		{"but not what was cleared", fourRows + "\x1b[H\x1b[2Jx", [][2]int{{6, 10}}, "", "x @0,1"},
		{"the alternate screen is cropped", "\x1b[?1049h012日456", [][2]int{{4, 4}}, "", "012 @0,3"},
		{
			"the primary one waits", "0123456789ab\x1b[?1049h", [][2]int{{1, 1}, {4, 20}},
			"\x1b[?1049l", "0123456789ab @0,12",
		},
		{"sizes are clamped", "a日", [][2]int{{-1, 0}}, "", "a @0,0"},
	} {
		s := fed(c.in)
		for _, size := range c.sizes {
			s.Resize(size[0], size[1])
		}
		expect(t, c.name, picture(whole(s, []byte(c.then))), c.want)
	}
}

func TestSnapshotAtEverySplit(t *testing.T) {
	in := []byte(fourRows + "\n\x1b]2;é\a\x1b[22t\x1b[6n\x1b[1;44m\x1b[K\x1b[2;3r" +
		"\x1b[?1049h\x1b[3g\x1b(0\x1b7q\x1b[2b😀" +
		"\x1bPx\x1b\\\x1b]2;\a\x1b[23t\x1b8\tq\x1b[?1049l\x1b[3Hx\n")
	want := look(fed(string(in)))
	for i := range in {
		expect(t, fmt.Sprint("split at ", i), look(whole(restored(t, fed(string(in[:i]))), in[i:])), want)
	}
}

func TestRestoreOfDamage(t *testing.T) {
	good := fed(fourRows + "\n\x1b[1;44m日e\u0301\x1b[K\x1b]2;t\a\x1b[22t\x1b[?1049h\xe6").Save()
	for i := range good {
		if _, err := Restore(good[:i]); err == nil {
			t.Errorf("restored the first %d bytes of %d", i, len(good))
		}
		for _, b := range []byte{0, 1, 5, 0x7f, 0x80, 0xff} {
			exercise(t, slices.Concat(good[:i], []byte{b}, good[i+1:]))
		}
	}
	if _, err := Restore(append([]byte{99}, good[1:]...)); err == nil || !strings.Contains(err.Error(), "format 99") {
		t.Errorf("a later format gave %v", err)
	}
}

func TestEndlessOutputIsBounded(t *testing.T) {
	for _, c := range [][2]string{
		{"e", "\u0301"}, {"\x1b]2;", "x"}, {"\x1bP", "x"}, {"\x1b[", "1;"}, {"\x1b", " "}, {"", "\x1b[6n"},
		{"\x1b]2;title\a", "\x1b[22t"}, {"", "\x1b[31mx\b\x1b[32my\b"}, {"", "x"}, {"", "\n"},
	} {
		data := append([]byte(c[0]), bytes.Repeat([]byte(c[1]), 200_000/len(c[1]))...)
		s := whole(New(24, 80, 100), data)
		if size := len(s.Save()) + s.history.held; size > 20_000 {
			t.Errorf("%q then endless %q left %d bytes", c[0], c[1], size)
		}
	}
}

func TestFloodsAllocateNothing(t *testing.T) {
	for _, f := range floods {
		s, data := New(24, 80, 1000), bytes.Repeat([]byte(f.line(12345)), 10_000)
		feedChunks(s, data)
		expect(t, f.name, testing.AllocsPerRun(5, func() { feedChunks(s, data) }), 0)
	}
}

func TestFullScrollbackIsSmall(t *testing.T) {
	if live, _ := footprint(flood(floods[0].line, 200_000)); live > 110<<10 {
		t.Errorf("1000 log lines of scrollback take %.0f bytes", live)
	}
}

func TestALineKeepsItsStylesInTheScrollback(t *testing.T) {
	const lines = "plain\r\na\x1b[1;31m日b\x1b[m\r\n\x1b[44mc\x1b[K\x1b[m"
	want := fed(lines).Spans()
	s := fed(lines + strings.Repeat("\r\n", 4))
	expect(t, "all of it", s.ScrollbackSpans(100), want)
	want[1].Row = 0
	expect(t, "its newest line", s.ScrollbackSpans(1), want[1:])
}
