package messages

import (
	"slices"
	"testing"
)

func BenchmarkDecode(b *testing.B) {
	line := []byte(`{"type":"terminal.write","request_id":1,"id":"pty_01maqcby1yfbkzx1ngstwbzhaq","data":"a"}`)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := Decode(line); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkAppendReply(b *testing.B) {
	const line = "2026-12-25T10:00:00Z INFO request 0000001 handled in 12ms path=/api/v1/x"
	screen := &Screen{Lines: slices.Repeat([]string{line}, 24)}
	b.ReportAllocs()
	for b.Loop() {
		AppendReply(nil, nil, screen, nil)
	}
}
