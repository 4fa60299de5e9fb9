package screen

import (
	"bytes"
	"reflect"
	"testing"
)

// checkInvariants holds each row's bookkeeping against its text.
func checkInvariants(t *testing.T, s *Screen) {
	t.Helper()
	for y := range s.rows {
		l := s.row(y)
		rec, _, _ := cutRecord(l.pack(nil))
		var read line
		if !read.unpack(rec) || read.width != l.width || read.pen != l.pen || read.fill != l.fill ||
			int(l.width) > s.cols {
			t.Fatalf("row %d of width %d is %+v, and reads back as %+v", y, s.cols, *l, read)
		}
	}
	if s.col() < 0 || s.col() >= s.cols || s.y < 0 || s.y >= s.rows {
		t.Fatalf("cursor at %d,%d on a screen of %dx%d", s.y, s.x, s.rows, s.cols)
	}
}

// playWithResizes feeds data, in which 0xff and the byte after it stand for a resize.
func playWithResizes(t *testing.T, size byte, data []byte, feed feeder) view {
	dimensions := func(b byte) (rows, cols int) { return 1 + int(b&7), 1 + int(b>>3) }
	rows, cols := dimensions(size)
	s := New(rows, cols, int(size%5)*4)
	for len(data) > 0 {
		var text []byte
		text, data, _ = bytes.Cut(data, []byte{0xff})
		s = feed(s, text)
		if len(data) > 0 {
			s.Resize(dimensions(data[0]))
			data = data[1:]
		}
		checkInvariants(t, s)
	}
	return look(s)
}

// FuzzFeed holds that no output breaks a screen, and that neither splitting it nor snapshots change the result.
func FuzzFeed(f *testing.F) {
	for _, r := range recordings(f) {
		data := readTestdata(f, r.Name+".bytes")
		f.Add(byte(0x9d), data[:min(len(data), 300)])
	}
	for _, c := range sequences {
		f.Add(byte(0x4b), []byte(c.in+"\xff\x21"+c.in+"\xff\x00\xff\x7f"))
	}
	for _, c := range queries {
		f.Add(byte(0x4b), []byte(c.in))
	}
	f.Add(byte(0x4a), flood(floods[1].line, 200))
	f.Fuzz(func(t *testing.T, size byte, data []byte) {
		want := playWithResizes(t, size, data, whole)
		for name, feed := range map[string]feeder{"a byte at a time": bytewise, "through snapshots": restoring(t, 4)} {
			if got := playWithResizes(t, size, data, feed); !reflect.DeepEqual(got, want) {
				t.Fatalf("%s:\n%#v\nwhole:\n%#v", name, got, want)
			}
		}
	})
}

// FuzzRestore holds that whatever Restore accepts is a sound screen.
func FuzzRestore(f *testing.F) {
	for _, c := range sequences {
		f.Add(fed(c.in + "\x1b[3").Save())
	}
	f.Fuzz(func(t *testing.T, snapshot []byte) { exercise(t, snapshot) })
}

func exercise(t *testing.T, snapshot []byte) {
	s, err := Restore(snapshot)
	if err != nil {
		return
	}
	look(s)
	s.Feed([]byte("m\u0301日本\x1b[2b\x1b8\x1b[P\x1b[?1049l\x1b[L\t\r\nx\x1b[23t"))
	s.Resize(7, 3)
	checkInvariants(t, s)
	look(restored(t, s))
}
