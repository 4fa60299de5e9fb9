package messages

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

// exampleLine turns an action's example, which is YAML in flow style, into a request.
func exampleLine(t testing.TB, a *Action) string {
	t.Helper()
	var members map[string]any
	if err := yaml.Unmarshal([]byte(a.Example), &members); err != nil || members == nil {
		t.Fatalf("the example of %s is no object: %v", a.Name, err)
	}
	members["type"] = a.Name
	return string(AppendLine(nil, members))
}

func TestEveryExampleDecodesAndRoundTrips(t *testing.T) {
	for _, a := range Actions() {
		want := mustDecode(t, exampleLine(t, a))
		if ActionOf(want.Request) != a {
			t.Errorf("%s shares its name or its request with another row", a.Name)
		}
		want.ID, want.RequireConfirmation = json.RawMessage(`"a"`), true
		line := AppendRequest(nil, want)
		if got := mustDecode(t, string(line)); !reflect.DeepEqual(got, want) {
			t.Errorf("%s came back as %+v from %s", a.Name, got, line)
		}
	}
}

func TestEveryRowIsComplete(t *testing.T) {
	for _, a := range Actions() {
		if a.Summary == "" || a.Doc == "" || a.Is(Query) && a.Is(Audited|Destructive) {
			t.Errorf("%s lacks its help, or is a query that has effects", a.Name)
		}
		for _, p := range a.Params {
			if p.Doc == "" || p.Kind == KindNumber || p.Kind == KindArray || p.Required && p.Default != "" {
				t.Errorf("%s has a parameter that cannot be shown or decoded: %+v", a.Name, p)
			}
		}
	}
}

// Parameters and fields share an object with the envelope, and with the fields of the structs that they embed.
func TestNoNameIsUsedTwice(t *testing.T) {
	for _, a := range Actions() {
		for _, c := range []struct {
			params   []Param
			envelope string
		}{{a.Params, "type request_id require_confirmation"}, {a.Fields, "ok request_id error event"}} {
			taken := strings.Fields(c.envelope)
			for _, p := range c.params {
				if slices.Contains(taken, p.Name) {
					t.Errorf("%s uses %q twice", a.Name, p.Name)
				}
				taken = append(taken, p.Name)
			}
		}
	}
}

// A Go caller leaves optional fields at zero, and must get what a client that omits them gets.
func TestZeroFieldsAreAbsent(t *testing.T) {
	for _, a := range Actions() {
		var sent Object
		if err := json.Unmarshal(AppendRequest(nil, Envelope{Request: a.NewRequest()}), &sent); err != nil {
			t.Fatal(err)
		}
		for _, p := range a.Params {
			if raw := sent.Take(p.Name); raw != nil && !p.Required {
				t.Errorf("%s sends %s for an unset %s", a.Name, raw, p.Name)
			}
		}
	}
}

func TestEveryRowSaysWhoHandlesItAndWhatCoversIt(t *testing.T) {
	for _, a := range Actions() {
		effect := EffectOf(a.NewRequest())
		_, aboutPid := a.NewRequest().(interface{ ProcessID() int })
		switch {
		case a.Handler == "" || aboutPid != (a.Handler == ByProcess):
			t.Errorf("%s has the handler %q", a.Name, a.Handler)
		case a.CoveredBy != "" && byName[a.CoveredBy] == nil:
			t.Errorf("%s is covered by %s, which is no action", a.Name, a.CoveredBy)
		case effect.Program != nil && !a.Is(Starts), a.Is(Starts) && effect.Program == nil && !a.Is(ReviewedByHandler):
			t.Errorf("the row and the request of %s disagree on whether it starts a program", a.Name)
		case (a.Is(Starts|Stops) || effect.Input != nil) && (!a.Is(Audited) || !a.Is(Destructive)):
			t.Errorf("%s starts, stops or types something, so it must be audited and destructive", a.Name)
		case a.Is(Starts) && a.Handler != ByTerminals && a.Name != "process.start" && a.CoveredBy != "process.start":
			t.Errorf("%s gets round process.start in confirm.actions", a.Name)
		}
	}
}
