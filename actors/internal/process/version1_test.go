package process

import (
	"encoding/json"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/actors/actortest"
	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/actors/host/proc"
	"github.com/deskbrid/deskbrid/actors/internal/child"
	"github.com/deskbrid/deskbrid/messages"
)

// The text in this file is what version 1 of the worker leaves with its keeper. A later worker finds it there
// after an upgrade, so none of it may change.

func TestProcessOfVersion1IsAdopted(t *testing.T) {
	h := actortest.Adopt(t, `{"kind":"process","created":`+actortest.NoonText+`,"buffer":1024,`+
		`"spec":{"command":"sh","args":["a"],"cwd":"/","env":{"A":"b"},"kill_after":5,"service":"web"}}`,
		map[string]map[int64]string{
			"stream0": {5000: "out"}, "stream1": {0: "err"}, "pipe0": nil, "stdin": nil,
			"ledger": {0: "\x89\x13", 8: "\x02", 64: actortest.Inline(`{"order":{"signal":1,"scope":"tree",` +
				`"deadline":` + actortest.NoonText + `,"forget":true,` +
				`"asked":{"Ticks":7,"LastPid":8}},` +
				`"escalated":true,"killed":true,"announced":true,"forgotten":true}`)},
		})
	var spec child.Spec
	actortest.Expect(t, json.Unmarshal(h.Spec, &spec), nil)
	actortest.Expect(t, spec, child.Spec{KillAfter: 5, Service: "web", Program: host.Program{
		Command:     "sh",
		Environment: messages.Environment{Args: []string{"a"}, Cwd: "/", Env: map[string]string{"A": "b"}},
	}})
	out, errs := h.Streams[0], h.Streams[1]
	actortest.Expect(t,
		[]any{h.Kind, h.Created, h.Writable(), out.Open(), errs.Open()},
		[]any{child.KindProcess, actortest.Noon, true, true, false})
	actortest.Expect(t,
		[]int64{out.Start(), out.Cursor(), out.End(), errs.Cursor(), errs.End()},
		[]int64{5003 - 1024, 5001, 5003, 2, 3})

	var saved record
	h.Ledger.Recall(host.SlotState, &saved)
	actortest.Expect(t, saved, record{
		Order: &stopOrder{
			Signal: unix.SIGHUP, Scope: messages.ScopeTree, Deadline: actortest.Noon, Forget: true,
			SignalledAt: &proc.Mark{Ticks: 7, LastPid: 8},
		},
		Escalated: true, Killed: true, Announced: true, Forgotten: true,
	})
}
