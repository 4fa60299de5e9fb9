package terminal

import (
	"encoding/json"
	"testing"

	"github.com/deskbrid/deskbrid/actors/actortest"
	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/actors/internal/approval"
	"github.com/deskbrid/deskbrid/actors/internal/child"
	"github.com/deskbrid/deskbrid/actors/internal/text"
)

// The text in this file is what version 1 of the worker leaves with its keeper. A later worker finds it there
// after an upgrade, so none of it may change.

func TestTerminalOfVersion1IsAdopted(t *testing.T) {
	h := actortest.Adopt(t, `{"kind":"terminal","created":`+actortest.NoonText+`,"buffer":1024,"device":34816,`+
		`"spec":{"command":"sh","name":"work","size":{"rows":24,"cols":80}}}`,
		map[string]map[int64]string{"stream0": {0: "$ "}, "master": nil, "ledger": {
			16: "\x02",
			// The screen is a large record, on the second of its sides.
			1072:    "\x02\x00\x00\x00\x2d\x00\x00\x00",
			4 << 32: "\x01", 4<<32 + 8: "\x03", 4<<32 + 16: "\x0a", 4<<32 + 24: "\x46",
			4<<32 + 32: "\x01", 4<<32 + 40: "state",
			2080: actortest.Inline("run"),
			3088: actortest.Inline(`{"line":{"text":"YQ==","secret":true,"group":3,"recent":4},` +
				`"pending":1,"owed":"ZA==","offset":2,"last":"Yg==",` +
				`"tty":{"Echo":true,"LineMode":true,"Paste":true,"AltScreen":true,"Earlier":"Yw=="}}`),
		}})
	var spec child.Spec
	actortest.Expect(t, json.Unmarshal(h.Spec, &spec), nil)
	actortest.Expect(t, spec, child.Spec{
		Program: host.Program{Command: "sh"}, Name: "work", Size: host.Size{Rows: 24, Cols: 80},
	})
	actortest.Expect(t,
		[]any{h.Kind, h.PTY.Device, len(h.Streams), h.Streams[0].Open()},
		[]any{child.KindTerminal, uint64(34816), 1, true})
	actortest.Expect(t, h.Ledger.Word(host.WordAnswered), 2)
	actortest.Expect(t, loadSnapshot(h, spec.Size), snapshot{
		offset: 1, resizes: 3, size: host.Size{Rows: 10, Cols: 70}, stale: true, state: []byte("state"),
	})
	actortest.Expect(t, string(h.Ledger.Load(host.SlotRun)), "run")

	var typed inputRecord
	h.Ledger.Recall(host.SlotInput, &typed)
	actortest.Expect(t, typed, inputRecord{
		Line:    approval.Line{Text: []byte("a"), Secret: true, Group: 3, Recent: 4},
		Pending: 1, Unsent: []byte("d"), Offset: 2, Last: []byte("b"),
		TTY: text.TTY{Echo: true, LineMode: true, Paste: true, AltScreen: true, Earlier: []byte("c")},
	})
}
