package text

import (
	"encoding/base64"
	"errors"
	"io"
	"math"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func read(t rapid.TB, stream string, from int, final bool, q Query) (string, int) {
	t.Helper()
	if q.MaxBytes == 0 {
		q.MaxBytes = 1 << 20
	}
	data, next, err := Read(strings.NewReader(stream), int64(from), int64(len(stream)), final, q)
	if err != nil {
		t.Fatal(err)
	}
	return data, int(next)
}

// sized returns the sizes of a terminal that was never resized, or of a pipe if cols is 0.
func sized(rows, cols int) []Size {
	if cols == 0 {
		return nil
	}
	return []Size{{Rows: rows, Cols: cols}}
}

func TestTextIsTheLastStateOfEachLine(t *testing.T) {
	for _, c := range []struct {
		name, raw, want string
		cols            int
	}{
		{name: "colours", raw: "\x1b[1;31mred\x1b(B\x1b[m\x0f", want: "red"},
		{name: "line ends", raw: "a  \r\nb\r\r\nc\n\rd", want: "a  \nb\nc\nd"},
		{name: "progress", raw: " 9%\r50%\r100%\r\n", want: "100%\n"},
		{name: "a shorter redraw leaves the rest", raw: "abcdef\rXY\n", want: "XYcdef\n"},
		{name: "rubbed out with blanks", raw: "working\r       \rok\nabc\b \b\n", want: "ok\nab\n"},
		{name: "overstrike", raw: "N\bNA\bA_\bx", want: "NAx"},
		{name: "backspace stops at the margin", raw: "a\n\b\bb", want: "a\nb"},
		{name: "characters of any length", raw: "a€😀b\r€a\x1b[Cé", want: "€a😀é"},
		{name: "erase to the end", raw: "downloading\rdone\x1b[K\nlong\r\x1b[Jx", want: "done\nx"},
		{name: "erase the start", raw: "abcdef\x1b[3D\x1b[1K", want: "    ef"},
		{name: "erase all", raw: "abc\x1b[2K\x1b[1Gx\nabc\x1b[2Ky\nabc\x1b[2K\n", want: "x\n   y\n\n"},
		{name: "right makes blanks only before text", raw: "a\x1b[3Cb\x1b[9C\n", want: "a   b\n"},
		{name: "delete and insert", raw: "abcd\x1b[3D\x1b[P\x1b[2@XY", want: "aXYcd"},
		{name: "insert pushes over the edge", raw: "abcd\r\x1b[2@XY", want: "XYabc", cols: 5},
		{name: "clearing the screen takes nothing back", raw: "a\x1b[H\x1b[2Jb", want: "a\nb"},
		{name: "0x9C inside a title", raw: "\x1b]0;✜ x\aok", want: "ok"},
		{name: "a link", raw: "\x1b]8;;file:///a\x1b\\a\x1b]8;;\x1b\\", want: "a"},
		{name: "an open string ends with its line", raw: "a\x1b]0;oops\r\nb", want: "a\nb"},
		{name: "or at the next sequence", raw: "\x1bPoops\x1b[mb", want: "b"},
		{name: "or at the cap", raw: "\x1b]" + strings.Repeat("x", maxSequence+1), want: "xxx"},
		{name: "data controls stay", raw: "a\x00b\fc\td", want: "a\x00b\fc\td"},
		{name: "readline wraps", raw: "$ abc \rdef\r\n", want: "$ abcdef\n", cols: 5},
		{name: "a full row has not wrapped", raw: "abcde\rX", want: "Xbcde", cols: 5},
	} {
		got, next := read(t, c.raw, 0, true, Query{Format: Text, Sizes: sized(24, c.cols)})
		if got != c.want || next != len(c.raw) {
			t.Errorf("%s: got %q up to %d of %d, want %q", c.name, got, next, len(c.raw), c.want)
		}
	}
}

func TestWhereAReadStops(t *testing.T) {
	grep := Query{Grep: pattern("err")}
	for _, c := range []struct {
		name, raw string
		final     bool
		q         Query
		want      string
		next      int
	}{
		{"half a character waits", "a\xe2\x82", false, Query{}, "a", 1},
		{"until the end", "a\xe2\x82", true, Query{}, "a\ufffd\ufffd", 3},
		{"0xFF does not", "\xff", false, Query{}, "\ufffd", 1},
		{"nor in text", "\xff", false, Query{Format: Text}, "\ufffd", 1},
		{"the limit splits no character", "ab€", true, Query{MaxBytes: 4}, "ab", 2},
		{"base64 does", "ab€", false, Query{Format: Base64, MaxBytes: 4}, "YWLigg==", 4},
		{"half a sequence waits", "a\x1b[3", false, Query{Format: Text}, "a", 1},
		{"and is dropped at the end", "a\x1b[3", true, Query{Format: Text}, "a", 4},
		{"the limit splits no sequence", "a\x1b[31mb", true, Query{Format: Text, MaxBytes: 4}, "a", 1},
		{"a first sequence passes it", "\x1b]0;title\x1b\\b", true, Query{Format: Text, MaxBytes: 4}, "", 11},
		{"an unfinished line waits", "err\nan er", false, grep, "err\n", 4},
		{"unless it matches", "ok\nan err\x1b[", false, grep, "an err", 9},
		{"or is the last", "ok\nno", true, grep, "", 5},
		{"the limit splits no line", "err\nan err\n", true, Query{Grep: grep.Grep, MaxBytes: 8}, "err\n", 4},
		{"a first line passes it", "a long err\nerr\n", true, Query{Grep: grep.Grep, MaxBytes: 4}, "a long err\n", 11},
		{"context", "1\n2\nerr\n3\n4\n5\nerr\n6", false, Query{Grep: grep.Grep, Context: 1}, "2\nerr\n3\n5\nerr\n", 18},
	} {
		if got, next := read(t, c.raw, 0, c.final, c.q); got != c.want || next != c.next {
			t.Errorf("%s: got %q up to %d, want %q up to %d", c.name, got, next, c.want, c.next)
		}
	}
}

// follow reads a stream to its end, with any limits, while it is written in any pieces.
func follow(t *rapid.T, stream string, q Query) (replies []string) {
	for from, end := 0, 0; from < len(stream); {
		end = min(len(stream), end+rapid.IntRange(1, 20).Draw(t, "written"))
		q.MaxBytes = rapid.IntRange(4, 30).Draw(t, "limit")
		final := end == len(stream)
		data, next := read(t, stream[:end], from, final, q)
		if final && next == from || q.Format != Text && next-from > q.MaxBytes {
			t.Fatalf("read from %d to %d with a limit of %d", from, next, q.MaxBytes)
		}
		replies, from = append(replies, data), next
	}
	return replies
}

func TestAnySplitReadsTheSame(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		check := func(replies []string, want string) {
			t.Helper()
			if got := strings.Join(replies, ""); got != want {
				t.Fatalf("got %q, want %q", got, want)
			}
		}
		raw := noise(t)
		check(follow(t, raw, Query{Format: Raw}), string([]rune(raw)))

		replies := follow(t, raw, Query{Format: Base64})
		for i, reply := range replies {
			exact, _ := base64.StdEncoding.DecodeString(reply)
			replies[i] = string(exact)
		}
		check(replies, raw)

		raw, text := output(t)
		check(follow(t, raw, Query{Format: Text}), text)

		// Each line is short of a match until its last byte, and so is never returned in part.
		raw, text = strings.ReplaceAll(raw, "b", "!\n"), strings.ReplaceAll(text, "b", "!\n")
		re := pattern(`a.*!`)
		got := strings.Join(follow(t, raw, Query{Format: Text, Grep: re}), "")
		check(strings.Split(got, "\n"), strings.ReplaceAll(grepLines(text, re, 0), "\n", ""))
	})
}

func TestGrepAgreesWithItsDefinition(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		raw, text := output(t)
		q := Query{Grep: somePattern(t), Context: rapid.IntRange(0, 3).Draw(t, "context")}
		if got, _ := read(t, raw, 0, true, q); got != grepLines(text, q.Grep, q.Context) {
			t.Fatalf("got %q of %q", got, text)
		}
	})
}

func TestGrepAtScale(t *testing.T) {
	t.Parallel()
	for name, stream := range map[string]string{
		"a long line":    "start" + strings.Repeat("x", 3<<20) + "end\n",
		"a huge context": strings.Repeat("y\n", 1<<17) + "start end\n" + strings.Repeat("y\n", 1<<17),
	} {
		q := Query{Grep: pattern("^start.*end$"), Context: math.MaxInt}
		if got, _ := read(t, stream, 0, false, q); got != stream {
			t.Errorf("%s: got %d bytes of %d", name, len(got), len(stream))
		}
	}
}

func TestCursorMovesCannotInflateAReply(t *testing.T) {
	t.Parallel()
	stream := strings.Repeat("\x1b[999Cx\n", 1<<17)
	for _, q := range []Query{{Format: Text}, {Grep: pattern("x")}} {
		got, next := read(t, stream, 0, true, q)
		if len(got) > 9*len(stream) || next == 0 || strings.Count(got, "x") != next/8 {
			t.Errorf("got %d bytes of text for %d of %d", len(got), next, len(stream))
		}
	}
}

func TestCharStart(t *testing.T) {
	const stream = "😀a\x80\x80\x80\x80\x80"
	for from, want := range []int64{0, 4, 4, 4, 4, 8, 9, 10, 10, 10, 10} {
		if got := CharStart(strings.NewReader(stream), int64(from), int64(len(stream))); got != want {
			t.Errorf("from %d: got %d, want %d", from, got, want)
		}
	}
}

func TestAFailedReadConsumesNothing(t *testing.T) {
	for _, q := range []Query{{MaxBytes: 99}, {Format: Text, MaxBytes: 4}, {Grep: pattern("x"), MaxBytes: 4}} {
		_, next, err := Read(strings.NewReader("a\x1b]0;cut"), 1, 99, false, q)
		if !errors.Is(err, io.EOF) || next != 1 {
			t.Errorf("%+v: got %v, and %d to go on from", q, err, next)
		}
	}
}

func TestAKeystrokeIsReadWithOneAllocation(t *testing.T) {
	src := strings.NewReader("x")
	if n := testing.AllocsPerRun(100, func() { _, _, _ = Read(src, 0, 1, false, Query{MaxBytes: 1 << 20}) }); n > 1 {
		t.Errorf("%v allocations", n)
	}
}
