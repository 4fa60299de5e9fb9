package text

import (
	"flag"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	// Defaults only: the command line is parsed later, and can ask for another seed.
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "300")
	_ = flag.Set("rapid.nofailfile", "true")
	m.Run()
}

func pattern(expr string) *regexp.Regexp { return regexp.MustCompile("(?m)" + expr) }

// A piece is some output and the text that it stands for, wherever it comes.
type piece struct{ raw, text string }

var pieces = []piece{
	{"a", "a"}, {"b", "b"}, {" ", " "}, {"some longer words", "some longer words"}, {"\t\x00", "\t\x00"},
	{"é", "é"}, {"€", "€"}, {"😀", "😀"}, {"\xff", "\ufffd"}, {"\xe2\x82.", "\ufffd\ufffd."},
	{"\n", "\n"}, {"\r\n", "\n"}, {"\r\r\n", "\n"}, {"\a", ""},
	{"\x1b[1;31m", ""}, {"\x1b(B", ""}, {"\x1b]0;tïtle\x9c\a", ""}, {"\x1bP+q544e\x1b\\", ""},
}

// output draws a stream with no redraws, and its text.
func output(t *rapid.T) (raw, text string) {
	for _, p := range rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 80).Draw(t, "pieces") {
		raw, text = raw+p.raw, text+p.text
	}
	return raw, text
}

// noise draws a stream with redraws and with broken sequences and characters.
func noise(t *rapid.T) string {
	parts := []string{
		"a", "b", " ", "0123456789", "é", "€", "\xe2", "\x82", "\xf0\x9f",
		"\n", "\r\n", "\r", "\b", "\a", "\x1b", "[", "]", "\\",
		"\x1b[K", "\x1b[1K", "\x1b[2K", "\x1b[3D", "\x1b[2C", "\x1b[5G", "\x1b[P", "\x1b[2@",
		"\x1b[?1049h", "\x1b[?1049l", "\x1b[?7l", "\x1b[?7h", "\t", "日", "\u0301", "\ufe0f", "\n\n\n\n",
		"\x1b[A", "\x1b[3F", "\x1b[999A", "\x1b[B", "\x1b[2E", "\x1bM", "\x1bD", "\x1bE", "\x1b7", "\x1b8",
		"\x1b[J", "\x1b[1J", "\x1b[2J", "\x1b[H", "\x1b[3;4H", "\x1b[9d", "\x1bc", "\x1b[2X", "\x1b[3b",
		"\x1b[L", "\x1b[2M", "\x1b[S", "\x1b[2T", "\x1b[1;3r", "\x1b[2;4r", "\x1b[r", "\x1b]7717;;clean\a",
	}
	return strings.Join(rapid.SliceOfN(rapid.SampledFrom(parts), 0, 80).Draw(t, "noise"), "")
}

func split(t *rapid.T, s string) (chunks [][]byte) {
	for s != "" {
		n := rapid.IntRange(1, min(len(s), 40)).Draw(t, "chunk")
		chunks, s = append(chunks, []byte(s[:n])), s[n:]
	}
	return chunks
}

// grepLines is grep as it is defined, for comparison.
func grepLines(text string, re *regexp.Regexp, context int) (kept string) {
	lines := strings.SplitAfter(text, "\n")
	for i, line := range lines {
		for _, near := range lines[max(0, i-context):min(len(lines), i+context+1)] {
			if near != "" && re.MatchString(strings.TrimSuffix(near, "\n")) {
				kept += line
				break
			}
		}
	}
	return kept
}

func somePattern(t *rapid.T) *regexp.Regexp {
	exprs := []string{`a`, `^b`, `a$`, `^$`, `€|ab`, `\bb\b`, `(?i)LONGER.*é`}
	return pattern(rapid.SampledFrom(exprs).Draw(t, "pattern"))
}
