package screen

import (
	"os"
	"testing"
)

// testdata/version1.snapshot is what version 1 of the worker saved after this output. The output fills the scrollback,
// both screens, the saved cursors, the title stack and the pending answers, and it ends inside a sequence.
const beforeVersion1Snapshot = "\x1b[1;44mold\x1b[m\r\n0123456789日本\r\n" + fourRows +
	"\x1b]2;first\a\x1b[22t\x1b]2;second\a\x1b[6n\x1b[?1h\x1b=\x1b[?2004h\x1b[?1002h\x1b[?1006h" +
	"\x1b[?1049h\x1b[3g\x1b[4G\x1bH\x1b[2;3r\x1b[38;2;1;2;3me\u0301\x1b(0\x1b7q\x1b[3"

func TestSnapshotOfVersion1IsRestored(t *testing.T) {
	saved, err := os.ReadFile("testdata/version1.snapshot")
	if err != nil {
		t.Fatal(err)
	}
	// Each continuation makes another part of the saved state visible.
	for _, after := range []string{"", "2mx\r\ty\x1b8q\x1b[2b", "m\x1b[3H\nx\x1b[23t", "m\x1b[?1049lx"} {
		s, err := Restore(saved)
		if err != nil {
			t.Fatal(err)
		}
		expect(t, after, look(whole(s, []byte(after))), look(fed(beforeVersion1Snapshot+after)))
	}
}
