package screen

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// recording is an entry of testdata/index.json: a program's output, and what tmux made of it.
type recording struct {
	Name       string
	Rows, Cols int
	Resizes    []struct{ Offset, Rows, Cols int }
	Cursor     struct{ Row, Col int }
	AltScreen  bool `json:"alt_screen"`
	AppCursor  bool `json:"app_cursor_keys"`
}

func readTestdata(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func recordings(t testing.TB) []recording {
	t.Helper()
	var all []recording
	if err := json.Unmarshal(readTestdata(t, "index.json"), &all); err != nil {
		t.Fatal(err)
	}
	return all
}

// A feeder gives bytes to a screen in its own way, and returns the screen to go on with.
type feeder func(*Screen, []byte) *Screen

func whole(s *Screen, p []byte) *Screen {
	s.Feed(p)
	return s
}

func bytewise(s *Screen, p []byte) *Screen {
	for i := range p {
		s.Feed(p[i : i+1])
	}
	return s
}

// restoring replaces the screen with its snapshot at about the given number of random places.
func restoring(t testing.TB, places int) feeder {
	rng := rand.New(rand.NewPCG(1, 2))
	return func(s *Screen, p []byte) *Screen {
		for most := 1 + 2*len(p)/places; len(p) > 0; {
			n := min(1+rng.IntN(most), len(p))
			s.Feed(p[:n])
			s, p = restored(t, s), p[n:]
		}
		return s
	}
}

func restored(t testing.TB, s *Screen) *Screen {
	t.Helper()
	s, err := Restore(s.Save())
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func (r recording) play(data []byte, feed feeder) *Screen {
	s, at := New(r.Rows, r.Cols, 1000), 0
	for _, size := range r.Resizes {
		s, at = feed(s, data[at:size.Offset]), size.Offset
		s.Resize(size.Rows, size.Cols)
	}
	return feed(s, data[at:])
}

// view is all that a caller can see of a screen.
type view struct {
	Lines, Scrollback          []string
	Spans                      []Span
	Row, Col                   int
	Visible, Alt               bool
	Modes                      Modes
	Title, CursorLine, Answers string
}

func look(s *Screen) view {
	v := view{
		Lines: s.Lines(), Scrollback: s.Scrollback(maxScrollback), Spans: s.Spans(), Alt: s.AltScreen(),
		Modes: s.Modes(), Title: s.Title(), CursorLine: s.CursorLine(), Answers: string(s.Answers()),
	}
	v.Row, v.Col, v.Visible = s.Cursor()
	return v
}

func TestRecordingsMatchTmux(t *testing.T) {
	for _, r := range recordings(t) {
		t.Run(r.Name, func(t *testing.T) {
			t.Parallel()
			data := readTestdata(t, r.Name+".bytes")
			want := strings.Split(strings.TrimSuffix(string(readTestdata(t, r.Name+".screen")), "\n"), "\n")
			got := look(r.play(data, whole))
			if !slices.Equal(got.Lines, want) {
				t.Errorf("got\n%s\nwant\n%s", strings.Join(got.Lines, "\n"), strings.Join(want, "\n"))
			}
			if got.Row != r.Cursor.Row || got.Col != r.Cursor.Col ||
				got.Alt != r.AltScreen || got.Modes.AppCursor != r.AppCursor {
				t.Errorf("cursor %d,%d, alt %v, app cursor %v; want %+v",
					got.Row, got.Col, got.Alt, got.Modes.AppCursor, r)
			}
			feeders := map[string]feeder{"a byte at a time": bytewise, "through snapshots": restoring(t, 50)}
			for name, feed := range feeders {
				if split := look(r.play(data, feed)); !reflect.DeepEqual(split, got) {
					t.Errorf("%s:\n%+v\nwhole:\n%+v", name, split, got)
				}
			}
		})
	}
}
