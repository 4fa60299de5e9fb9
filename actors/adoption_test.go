package actors

import (
	"encoding/json"
	"reflect"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"go.uber.org/goleak"
	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/actors/host/proc"
	"github.com/deskbrid/deskbrid/actors/internal/text"
	"github.com/deskbrid/deskbrid/messages"
)

// What this file has as text is what version 1 of the worker leaves with its keeper. A later worker
// finds it there after an upgrade, so none of it may change.

// adoptVersion1 adopts a holding whose files have these contents at these offsets.
func adoptVersion1(t *testing.T, label string, contents map[string]map[int64]string) *host.Handle {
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

func expectAdopted[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("\n got %+v\nwant %+v", got, want)
	}
}

// inline is a record as it stands in the ledger's first page.
func inline(record string) string {
	return "\x00\x00\x00\x00" + string([]byte{byte(len(record)), byte(len(record) >> 8), 0, 0}) + record
}

const noonText = `"2026-06-27T12:00:00Z"`

var noon = time.Date(2026, 6, 27, 12, 0, 0, 0, time.UTC)

func TestProcessOfVersion1IsAdopted(t *testing.T) {
	h := adoptVersion1(t, `{"kind":"process","created":`+noonText+`,"buffer":1024,`+
		`"spec":{"command":"sh","args":["a"],"cwd":"/","env":{"A":"b"},"kill_after":5,"service":"web"}}`,
		map[string]map[int64]string{
			"stream0": {5000: "out"}, "stream1": {0: "err"}, "pipe0": nil, "stdin": nil,
			"ledger": {0: "\x89\x13", 8: "\x02", 64: inline(`{"order":{"signal":1,"scope":"tree","deadline":` + noonText + `,"forget":true,` +
				`"asked":{"Ticks":7,"LastPid":8}},` +
				`"escalated":true,"killed":true,"announced":true,"forgotten":true}`)},
		})
	var spec Spec
	expectAdopted(t, json.Unmarshal(h.Spec, &spec), nil)
	expectAdopted(t, spec, Spec{KillAfter: 5, Service: "web", Program: host.Program{
		Command: "sh", Environment: messages.Environment{Args: []string{"a"}, Cwd: "/", Env: map[string]string{"A": "b"}},
	}})
	out, errs := h.Streams[0], h.Streams[1]
	expectAdopted(t, []any{h.Kind, h.Created, h.Writable(), out.Open(), errs.Open()}, []any{KindProcess, noon, true, true, false})
	expectAdopted(t, []int64{out.Start(), out.Cursor(), out.End(), errs.Cursor(), errs.End()}, []int64{5003 - 1024, 5001, 5003, 2, 3})

	var decided fate
	h.Ledger.Recall(host.SlotState, &decided)
	expectAdopted(t, decided, fate{
		Order:     &stopOrder{Signal: unix.SIGHUP, Scope: messages.ScopeTree, Deadline: noon, Forget: true, Asked: &proc.Mark{Ticks: 7, LastPid: 8}},
		Escalated: true, Killed: true, Announced: true, Forgotten: true,
	})
}

func TestTerminalOfVersion1IsAdopted(t *testing.T) {
	h := adoptVersion1(t, `{"kind":"terminal","created":`+noonText+`,"buffer":1024,"device":34816,`+
		`"spec":{"command":"sh","name":"work","size":{"rows":24,"cols":80}}}`,
		map[string]map[int64]string{"stream0": {0: "$ "}, "master": nil, "ledger": {
			16: "\x02",
			// The screen is a large record, on the second of its sides.
			1072: "\x02\x00\x00\x00\x2d\x00\x00\x00", 4 << 32: "\x01", 4<<32 + 8: "\x03", 4<<32 + 16: "\x0a", 4<<32 + 24: "\x46", 4<<32 + 32: "\x01", 4<<32 + 40: "state",
			2080: inline("run"),
			3088: inline(`{"line":{"text":"YQ==","secret":true,"group":3,"recent":4},"pending":1,"owed":"ZA==","offset":2,"last":"Yg==",` +
				`"tty":{"Echo":true,"LineMode":true,"Paste":true,"AltScreen":true,"Earlier":"Yw=="}}`),
		}})
	var spec Spec
	expectAdopted(t, json.Unmarshal(h.Spec, &spec), nil)
	expectAdopted(t, spec, Spec{Program: host.Program{Command: "sh"}, Name: "work", Size: host.Size{Rows: 24, Cols: 80}})
	expectAdopted(t, []any{h.Kind, h.PTY.Device, len(h.Streams), h.Streams[0].Open()}, []any{KindTerminal, uint64(34816), 1, true})
	expectAdopted(t, h.Ledger.Word(host.WordAnswered), 2)
	expectAdopted(t, loadSnapshot(h, spec.Size), snapshot{offset: 1, resizes: 3, size: host.Size{Rows: 10, Cols: 70}, stale: true, state: []byte("state")})
	expectAdopted(t, string(h.Ledger.Load(host.SlotRun)), "run")

	var typed typing
	h.Ledger.Recall(host.SlotInput, &typed)
	expectAdopted(t, typed, typing{
		Line: typedLine{Text: []byte("a"), Secret: true, Group: 3, Recent: 4}, Pending: 1, Owed: []byte("d"), Offset: 2, Last: []byte("b"),
		TTY: text.TTY{Echo: true, LineMode: true, Paste: true, AltScreen: true, Earlier: []byte("c")},
	})
}

func TestServiceOfVersion1IsAdopted(t *testing.T) {
	h := adoptVersion1(t, `{"kind":"service","created":`+noonText+`,"buffer":1024,`+
		`"spec":{"command":"sh","name":"web","policy":{"when":"always","max":5,"ready":{"port":80}}}}`,
		map[string]map[int64]string{"stream0": nil, "stream1": nil, "ledger": {
			64: inline(`{"state":"backoff","run":2,"from":[3,4],"since":` + noonText + `,"then":"restart","grace":5,` +
				`"recent":[` + noonText + `],"delay":6,"status":{"exit_code":143,"signal":"TERM"},"failure":"f"}`),
		}})
	var spec Spec
	expectAdopted(t, json.Unmarshal(h.Spec, &spec), nil)
	expectAdopted(t, []any{h.Kind, spec.Policy}, []any{KindService, Policy{When: messages.Always, Max: 5, Ready: &messages.Ready{Port: 80}}})
	var record serviceRecord
	h.Ledger.Recall(host.SlotState, &record)
	expectAdopted(t, record, serviceRecord{
		State: messages.ServiceBackoff, Run: 2, From: [2]int64{3, 4}, Since: noon, Then: toRestart, Grace: 5,
		Recent: []time.Time{noon}, Delay: 6, Status: messages.Status{ExitCode: new(143), Signal: "TERM"}, Failure: "f",
	})
}
