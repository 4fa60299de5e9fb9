package web

import (
	"reflect"
	"testing"

	"github.com/deskbrid/deskbrid/messages"
)

func TestARowIsCutAtStylesAndWideCharacters(t *testing.T) {
	got := rowsOf([]string{"ab日本é👩‍🔬z", "", "x"}, []messages.Span{
		{Row: 0, Col: 1, Len: 3, Bold: true, Inverse: true},
		{Row: 1, Col: 2, Len: 2, Underline: true}, // on blanks, which a line does not hold
	})
	const marked = "bold inverse"
	want := [][]piece{
		{
			{Text: "a"}, {Text: "b", Attributes: marked}, {Text: "日", Cells: 2, Attributes: marked},
			{Text: "本", Cells: 2}, {Text: "é", Cells: 1}, {Text: "👩‍🔬", Cells: 2}, {Text: "z"},
		},
		{{Text: "  "}, {Text: "  ", Attributes: "underline"}},
		{{Text: "x"}},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("\n got %+v\nwant %+v", got, want)
	}
}

func TestAPreviewEndsAtTheLastRowInUse(t *testing.T) {
	screen := &messages.Screen{Lines: []string{"a", "b", "c", "", "", ""}, Cursor: messages.Cursor{Row: 3, Col: 5}}
	screen.Rows, screen.Cols = 6, 5
	got := frameOf(screen, 2)
	want := [][]piece{{{Text: "c"}}, {}}
	if !reflect.DeepEqual(got.Rows, want) || got.Cursor != (messages.Cursor{Row: 1, Col: 4}) {
		t.Errorf("got %+v", got)
	}
}
