package actortest

import (
	"reflect"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"go.uber.org/goleak"
	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/actors/host/proc"
)

// NoonText is Noon as JSON, for fixtures.
const NoonText = `"2026-06-27T12:00:00Z"`

// Noon is the time in fixtures.
var Noon = time.Date(2026, 6, 27, 12, 0, 0, 0, time.UTC)

// Adopt adopts a holding whose files have these contents at these offsets.
func Adopt(t *testing.T, label string, contents map[string]map[int64]string) *host.Handle {
	t.Helper()
	before := goleak.IgnoreCurrent()
	h, err := host.New(nil, proc.Family{}, zerolog.New(failingLog{t}))
	if err != nil {
		t.Fatal(err)
	}
	files := host.Files{}
	t.Cleanup(func() {
		files.CloseAll()
		h.Close()
		goleak.VerifyNone(t, before)
	})
	for name, pieces := range contents {
		if files[name], err = unix.MemfdCreate(name, unix.MFD_CLOEXEC); err != nil {
			t.Fatal(err)
		}
		for offset, piece := range pieces {
			if _, err := unix.Pwrite(files[name], []byte(piece), offset); err != nil {
				t.Fatal(err)
			}
		}
	}
	handle, err := h.Adopt(host.Holding{Key: "k", Label: []byte(label), Files: files})
	if err != nil {
		t.Fatal(err)
	}
	return handle
}

type failingLog struct{ t *testing.T }

func (l failingLog) Write(line []byte) (int, error) {
	l.t.Errorf("logged %s", line)
	return len(line), nil
}

// Expect compares deeply.
func Expect[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("\n got %+v\nwant %+v", got, want)
	}
}

// Inline returns a record as it stands in the ledger's first page.
func Inline(record string) string {
	return "\x00\x00\x00\x00" + string([]byte{byte(len(record)), byte(len(record) >> 8), 0, 0}) + record
}
