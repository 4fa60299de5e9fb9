package service

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/deskbrid/deskbrid/actors/actortest"
	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/actors/internal/child"
	"github.com/deskbrid/deskbrid/messages"
)

// The text in this file is what version 1 of the worker leaves with its keeper. A later worker finds it there
// after an upgrade, so none of it may change.

func TestServiceOfVersion1IsAdopted(t *testing.T) {
	h := actortest.Adopt(t, `{"kind":"service","created":`+actortest.NoonText+`,"buffer":1024,`+
		`"spec":{"command":"sh","name":"web","policy":{"when":"always","max":5,"ready":{"port":80}}}}`,
		map[string]map[int64]string{"stream0": nil, "stream1": nil, "ledger": {
			64: actortest.Inline(`{"state":"backoff","run":2,"from":[3,4],"since":` + actortest.NoonText +
				`,"then":"restart","grace":5,` +
				`"recent":[` + actortest.NoonText + `],"delay":6,` +
				`"status":{"exit_code":143,"signal":"TERM"},"failure":"f"}`),
		}})
	var spec child.Spec
	actortest.Expect(t, json.Unmarshal(h.Spec, &spec), nil)
	actortest.Expect(t,
		[]any{h.Kind, spec.Policy},
		[]any{child.KindService, child.Policy{When: messages.Always, Max: 5, Ready: &messages.Ready{Port: 80}}})
	var saved record
	h.Ledger.Recall(host.SlotState, &saved)
	actortest.Expect(t, saved, record{
		State: messages.ServiceBackoff, Run: 2, From: [2]int64{3, 4}, Since: actortest.Noon,
		AfterRun: toRestart, Grace: 5,
		Recent: []time.Time{actortest.Noon}, Delay: 6,
		Status: messages.Status{ExitCode: new(143), Signal: "TERM"}, Failure: "f",
	})
}
