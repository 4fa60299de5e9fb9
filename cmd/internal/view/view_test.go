package view

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/deskbrid/deskbrid/messages"
)

func TestTable(t *testing.T) {
	table := NewTable(
		Column{Title: "N", Right: true},
		Column{Title: "NAME", Elastic: true},
		Column{Title: "COMMAND", Elastic: true})
	table.Add(100, "日本語日本語", "echo \x1b]52;c;\a")
	table.Add(7, "e\u0301", "")
	for width, want := range map[int][]string{
		0:  {"  N  NAME          COMMAND", `100  日本語日本語  echo \x1b]52;c;\a`, "  7  e\u0301"},
		27: {"  N  NAME        COMMAND", `100  日本語日…   echo \x1b…`, "  7  e\u0301"},
		5:  {"  N  NAME      COMMAND", `100  日本語…   echo \x…`, "  7  e\u0301"},
	} {
		if got := table.Lines(width); !slices.Equal(got, want) {
			t.Errorf("at %d got %q, want %q", width, got, want)
		}
	}
}

func TestPaint(t *testing.T) {
	screen := &messages.Screen{
		Lines: []string{"a日e\u0301x", "", "\x1b[6n"},
		Styles: []messages.Span{
			{Row: 0, Col: 1, Len: 3, Bold: true, Fg: messages.PaletteColor(9), Bg: messages.RGBColor(1, 2, 3)},
			{Row: 1, Col: 1, Len: 3, Inverse: true, Fg: messages.PaletteColor(0), Bg: messages.PaletteColor(200)},
		},
	}
	for width, want := range map[int][]string{
		0: {"a\x1b[1;91;48;2;1;2;3m日e\u0301\x1b[mx", " \x1b[7;30;48;5;200m   \x1b[m", "[6n"},
		2: {"a\x1b[1;91;48;2;1;2;3m \x1b[m", " \x1b[7;30;48;5;200m \x1b[m", "[6"},
		1: {"a", "", "["},
	} {
		if got := Paint(screen, width); !slices.Equal(got, want) {
			t.Errorf("at %d got %q, want %q", width, got, want)
		}
	}
}

func TestAClusterIsOneCharacter(t *testing.T) {
	const text = "🧑\u200d💻🇩🇪❤\ufe0f"
	screen := &messages.Screen{Lines: []string{text + "x"}, Styles: []messages.Span{{Col: 6, Len: 1, Bold: true}}}
	got := []string{strconv.Itoa(Width(text)), Truncate(text, 4), Paint(screen, 0)[0], Paint(screen, 3)[0]}
	want := []string{"6", "🧑\u200d💻…", text + "\x1b[1mx\x1b[m", "🧑\u200d💻"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAmounts(t *testing.T) {
	got := []string{
		Bytes(0), Bytes(999), Bytes(1000), Bytes(1536), Bytes(10<<20 - 1), Bytes(1 << 62),
		Duration(250 * time.Millisecond), Duration(59 * time.Second), Duration(185 * time.Second),
		Duration(time.Hour), Duration(99 * time.Hour),
	}
	want := []string{"0B", "999B", "1.0K", "1.5K", "10M", "4.0E", "250ms", "59s", "3m05s", "1h00m", "4d03h"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
