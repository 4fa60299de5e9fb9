package text

import (
	"slices"
	"strings"
	"testing"
)

// floods are about a megabyte each.
func floods() []struct{ name, raw string } {
	fill := func(unit string) string { return strings.Repeat(unit, 1<<20/len(unit)) }
	const log = "2026-01-02T15:04:05Z INFO compiled package example.org/some/module in 12ms"
	return []struct{ name, raw string }{
		{"log", fill(log + "\n")},
		{"log-crlf", fill(log + "\r\n")},
		{"colour", fill("\x1b[32m✓\x1b[0m " + log + "\r\n")},
		{"yes", fill("y\n")},
		{"yes-crlf", fill("y\r\n")},
		{"seq", seq(160000)},
		{"one-line", fill("x")},
		{"progress", fill("\r[=====>     ] 50%")},
	}
}

func benchmarkFloods(b *testing.B, size int, sink func() func([]byte)) {
	for _, flood := range floods() {
		b.Run(flood.name, func(b *testing.B) {
			raw, write := []byte(flood.raw), sink()
			b.SetBytes(int64(len(raw)))
			for b.Loop() {
				for chunk := range slices.Chunk(raw, size) {
					write(chunk)
				}
			}
		})
	}
}

func BenchmarkCollector(b *testing.B) {
	benchmarkFloods(b, 64<<10, func() func([]byte) {
		c := NewCollector(32<<10, nil, 0)
		return func(p []byte) { _, _ = c.Write(p) }
	})
}

func BenchmarkCollectorGrep(b *testing.B) {
	benchmarkFloods(b, 64<<10, func() func([]byte) {
		c := NewCollector(32<<10, pattern(`(?i)error|fatal`), 2)
		return func(p []byte) { _, _ = c.Write(p) }
	})
}

func matcherSink() func([]byte) {
	m := NewMatcher(pattern(`(?s)INFO.*listening on \d+`))
	return func(p []byte) { m.Feed(p) }
}

func BenchmarkMatcher(b *testing.B)       { benchmarkFloods(b, 64<<10, matcherSink) }
func BenchmarkMatcherByByte(b *testing.B) { benchmarkFloods(b, 1, matcherSink) }

// Typing to cat leaves a line editor's echo owed for ever, so every line is examined.
func BenchmarkMatcherOwedEcho(b *testing.B) {
	benchmarkFloods(b, 64<<10, func() func([]byte) {
		m := NewMatcher(pattern(`DONE`))
		m.SkipEcho([]byte("make\n"), TTY{Echo: true, LineMode: true})
		return func(p []byte) { m.Feed(p) }
	})
}

func BenchmarkShortRun(b *testing.B) {
	b.ReportAllocs()
	for out := []byte("hello\n"); b.Loop(); {
		c := NewCollector(32<<10, nil, 0)
		_, _ = c.Write(out)
		c.Take(true)
	}
}

func BenchmarkReadKeystroke(b *testing.B) {
	b.ReportAllocs()
	for src := strings.NewReader("x"); b.Loop(); {
		_, _, _ = Read(src, 0, 1, false, Query{MaxBytes: 1 << 20})
	}
}
