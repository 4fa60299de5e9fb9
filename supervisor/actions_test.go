package supervisor

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/deskbrid/deskbrid/actors/actortest"
	"github.com/deskbrid/deskbrid/messages"
)

// sendExample sends an action's example with some parameters replaced, after starting the children that the
// examples name. Whatever program the example starts, it gets one that is harmless.
func (tt *testTree) sendExample(action *messages.Action, replaced map[string]any) *actortest.Call {
	const cat = `"command":"cat"`
	var params map[string]any
	if err := yaml.Unmarshal([]byte(action.Example), &params); err != nil {
		tt.t.Fatal(err)
	}
	if params["pid"] != nil {
		params["pid"] = tt.start(sleeper, `,"stdin":true`)
	}
	if params["id"] != nil {
		tt.expect(tt.send("terminal.create", `"name":%q,`+cat, params["id"]), "ok")
	}
	if action.Name != "service.start" && action.Group() == "service" && params["name"] != nil {
		tt.expect(tt.send("service.start", `"name":%q,"command":"sleep","args":["300"]`, params["name"]), "ok")
	}
	if action.Is(messages.Starts) && params["command"] != nil {
		params["command"], params["args"] = "true", nil
	}
	params["type"] = action.Name
	maps.Copy(params, replaced)
	call := tt.client.NewCall(tt.t, string(messages.AppendLine(nil, params)))
	tt.submit(call.Call)
	return call
}

func TestEveryActionIsAnswered(t *testing.T) {
	for _, action := range messages.Actions() {
		t.Run(action.Name, func(t *testing.T) {
			t.Parallel()
			tt := newTestTree(t, nil)
			call := tt.sendExample(action, nil)
			actortest.Await(t, "an answer", func() bool {
				tt.clock.Advance(100 * time.Millisecond)
				return call.Answered()
			})
			if failure := call.Await(t).Failure; failure != nil && failure.Code == messages.Internal {
				t.Error(failure)
			}
		})
	}
}

// inert has the text parameters that neither start nor type anything. Any other must be seen by confirm.patterns.
// Keys are matched as the bytes that they stand for, which the tests of terminals cover.
var inert = strings.Fields("id name confirmation_id path events signal cwd env pattern grep keys " +
	"run_id in_workspace older_than stop_signal question_id reason ask_user")

func TestWhateverAnActionStartsOrTypesIsSeenByConfirmation(t *testing.T) {
	for _, action := range messages.Actions() {
		for _, p := range action.Params {
			isText := p.Kind == messages.KindString && p.Enum == nil ||
				p.Kind == messages.KindStrings || p.Kind == messages.KindMap
			if !isText || action.Is(messages.Query) || slices.Contains(inert, p.Name) {
				continue
			}
			if action.Name == "question.answer" {
				continue // Its hold must not show the text: see TestOnlyWhoCanConfirmCanAnswer.
			}
			t.Run(action.Name+"/"+p.Name, func(t *testing.T) { expectHeld(t, action, p) })
		}
	}
}

func expectHeld(t *testing.T, action *messages.Action, p messages.Param) {
	const marker = "forbidden-word"
	tt := newTestTree(t, func(c *messages.Config) { c.Confirm.Patterns = []messages.Pattern{marker} })
	replaced := map[string]any{p.Name: marker + "\n"}
	switch {
	case p.Kind == messages.KindStrings:
		replaced[p.Name] = []string{marker}
	case p.Name == "data" && !action.Is(messages.Starts):
		replaced["command"] = nil // terminal.run takes only one of the two.
	}
	call := tt.sendExample(action, replaced)
	var pending []messages.ConfirmationRow
	actortest.Await(t, "a hold", func() bool {
		pending = result[messages.Confirmations](t, tt.send("confirmation.list", "")).Pending
		return len(pending) > 0 || call.Answered()
	})
	if len(pending) != 1 || !strings.Contains(pending[0].Summary, marker) || !action.Is(messages.Audited) {
		t.Errorf("it must be audited, and held with the text in view; the holds are %+v", pending)
	}
}
