package mcp

import (
	"bytes"
	"cmp"
	"encoding/json"

	"github.com/deskbrid/deskbrid/messages"
)

// object is a request or a reply whose members stay as they were written, so that the daemon validates the request as
// given, and nothing is lost from the reply.
type object map[string]json.RawMessage

func argumentsOf(raw json.RawMessage) (given object, err error) {
	if len(raw) > 0 && json.Unmarshal(raw, &given) != nil {
		return nil, messages.InvalidParams.Errorf("the arguments must be an object")
	}
	return given, nil
}

func (o object) has(name string) bool { return o[name] != nil && string(o[name]) != "null" }

func encode(v any) json.RawMessage { return bytes.TrimSpace(messages.AppendLine(nil, v)) }

// decode gives the zero T for a value that is absent or of another type.
func decode[T any](raw json.RawMessage) (v T) {
	_ = json.Unmarshal(raw, &v)
	return v
}

func orEmpty[T any](p *T) *T { return cmp.Or(p, new(T)) }
