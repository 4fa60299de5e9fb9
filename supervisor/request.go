package supervisor

import (
	"cmp"
	"strings"

	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/messages"
)

// programOf returns what a call starts. It is the description that confirmation and the audit log have seen, with
// the config's limits where it has none.
func (t *table) programOf(call *messages.Call) host.Program {
	program := host.Program(*messages.EffectOf(call.Request).Program)
	if defaults := t.env.Config.Limits; defaults != (messages.LimitsConfig{}) {
		limits := *cmp.Or(program.Limits, &messages.Limits{})
		limits.Memory = cmp.Or(limits.Memory, &defaults.Memory)
		limits.Processes = cmp.Or(limits.Processes, &defaults.Processes)
		program.Limits = &limits
	}
	return program
}

// verb is how an error says what a call could not do.
func verb(call *messages.Call) string {
	_, verb, _ := strings.Cut(call.Action.Name, ".")
	return cmp.Or(verbs[verb], verb)
}

var verbs = map[string]string{
	"info": "describe", "run": "run in", "screen": "show", "wait": "wait for", "write": "write to",
}
