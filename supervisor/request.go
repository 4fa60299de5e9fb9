package supervisor

import (
	"cmp"
	"strings"

	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/messages"
)

// programOf returns what a call starts. It is the same description that confirmation and the audit log have seen.
func programOf(call *messages.Call) host.Program {
	return host.Program(*messages.EffectOf(call.Request).Program)
}

// verb is how an error says what a call could not do.
func verb(call *messages.Call) string {
	_, verb, _ := strings.Cut(call.Action.Name, ".")
	return cmp.Or(verbs[verb], verb)
}

var verbs = map[string]string{
	"info": "describe", "run": "run in", "screen": "show", "wait": "wait for", "write": "write to",
}
