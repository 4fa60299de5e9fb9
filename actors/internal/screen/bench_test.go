package screen

import (
	"bytes"
	"fmt"
	"runtime"
	"slices"
	"testing"
)

var floods = []struct {
	name string
	line func(i int) string
}{
	{"log", func(i int) string {
		return fmt.Sprintf("2026-01-02T03:04:05.%06dZ INFO request id=%d path=/api/v1/items status=200\r\n", i%1e6, i)
	}},
	{"seq", func(i int) string { return fmt.Sprintf("%d\r\n", i) }},
	{"colour", func(i int) string {
		return fmt.Sprintf("\x1b[1;3%dm成功\x1b[0m %d \x1b[38;5;%dm日本語のテキスト 한국어\x1b[0m done\r\n", i%8, i, i%256)
	}},
}

func flood(line func(int) string, size int) []byte {
	var b []byte
	for i := 0; len(b) < size; i++ {
		b = append(b, line(i)...)
	}
	return b
}

// feedChunks feeds data as a PTY delivers it.
func feedChunks(s *Screen, data []byte) {
	for chunk := range slices.Chunk(data, 4095) {
		s.Feed(chunk)
	}
}

func benchmarkFeed(b *testing.B, s *Screen, data []byte) {
	b.SetBytes(int64(len(data)))
	b.ReportAllocs()
	for b.Loop() {
		feedChunks(s, data)
	}
}

func BenchmarkFlood(b *testing.B) {
	for _, f := range floods {
		b.Run(f.name, func(b *testing.B) { benchmarkFeed(b, New(24, 80, 1000), flood(f.line, 12e6)) })
	}
}

func BenchmarkRedraw(b *testing.B) {
	benchmarkFeed(b, New(50, 200, 1000), readTestdata(b, "tui-200x50.bytes"))
}

// BenchmarkHostile is one 4 KB chunk of the costliest sequences, on the largest screen.
func BenchmarkHostile(b *testing.B) {
	full := bytes.Repeat([]byte("\x1b[31mé\x1b[32mé"), maxSize*maxSize/2)
	for name, seq := range map[string]string{
		"repeat": "é\x1b[65535b", "insert": "\x1b[H\x1b[500L", "scroll": "\x1b[65535S", "align": "\x1b#8\x1b[2J",
		"alternate": "\x1b[?47h\x1b[?47l", "marks": "\u0301", "overwrite": "x\b",
		"update": "\x1b[?2026h\x1b[?2026l", "margins": "\x1b[?69h\x1b[1;2s\x1b[S",
	} {
		b.Run(name, func(b *testing.B) {
			s := New(maxSize, maxSize, 1000)
			s.Feed(full)
			s.Feed([]byte("\x1b[999G"))
			benchmarkFeed(b, s, bytes.Repeat([]byte(seq), 4095/len(seq)))
		})
	}
}

func BenchmarkRead(b *testing.B) {
	s := New(24, 80, 1000)
	s.Feed(flood(floods[0].line, 1e6))
	for name, read := range map[string]func(){"Lines": func() { s.Lines() }, "Save": func() { s.Save() }} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				read()
			}
		})
	}
}

// footprint returns the bytes that a terminal keeps after data, and the bytes allocated on the way.
func footprint(data []byte) (live, allocated float64) {
	var before, after runtime.MemStats
	screens := make([]*Screen, 20)
	runtime.GC()
	runtime.ReadMemStats(&before)
	for i := range screens {
		screens[i] = New(24, 80, 1000)
		feedChunks(screens[i], data)
	}
	runtime.GC()
	runtime.ReadMemStats(&after)
	runtime.KeepAlive(screens)
	runtime.KeepAlive(data)
	n := float64(len(screens))
	return (float64(after.HeapAlloc) - float64(before.HeapAlloc)) / n, float64(after.TotalAlloc-before.TotalAlloc) / n
}

func BenchmarkMemory(b *testing.B) {
	for _, f := range floods {
		for _, lines := range []int{0, 500, 5000} {
			b.Run(fmt.Sprint(f.name, "/", lines), func(b *testing.B) {
				var data []byte
				for i := range lines {
					data = append(data, f.line(i)...)
				}
				var live, allocated float64
				for b.Loop() {
					live, allocated = footprint(data)
				}
				b.ReportMetric(live, "live-B/terminal")
				b.ReportMetric(allocated, "allocated-B/terminal")
			})
		}
	}
}
