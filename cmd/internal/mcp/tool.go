package mcp

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/deskbrid/deskbrid/messages"
)

// A model needs these defaults and limits in place of those that a program gets.
const (
	defaultWait   = 30_000 // milliseconds; many clients give up on a call after a minute
	defaultOutput = 32 << 10
	maxOutput     = 256 << 10
)

// hugeBound is one that nobody will meet, so stating it would only cost tokens.
const hugeBound = 1 << 30

// tool is an action as a model sees it.
type tool struct {
	action *messages.Action
	params []messages.Param
	reads  bool // it returns a piece of a stream
}

func newTool(action *messages.Action) *tool {
	t := &tool{action: action, params: slices.Clone(action.Params)}
	_, t.reads = action.NewReply().(*messages.Output)
	for i := range t.params {
		switch p := &t.params[i]; {
		case p.Name == "timeout" && strings.HasSuffix(action.Name, ".wait"):
			p.Default, p.Doc = strconv.Itoa(defaultWait), "give up after this long"
		case p.Name == "max_bytes":
			p.Default, p.Max = strconv.Itoa(defaultOutput), maxOutput
		case p.Name == "format" && t.reads:
			p.Default = string(messages.Text)
		case p.Name == "cwd":
			p.Doc = "its working directory; by default the one in which this server was started"
		}
	}
	return t
}

func (t *tool) takes(name string) bool {
	return slices.ContainsFunc(t.params, func(p messages.Param) bool { return p.Name == name })
}

func (t *tool) describe() *sdk.Tool {
	return &sdk.Tool{
		Name:        toolName(t.action.Name),
		Description: inToolNames(t.action.Summary + ". " + t.action.Doc),
		InputSchema: objectSchema(t.params),
		Annotations: &sdk.ToolAnnotations{
			ReadOnlyHint:    t.action.Is(messages.Query),
			DestructiveHint: new(t.action.Is(messages.Destructive)),
			// Only what runs a program or gives it input can reach beyond this machine.
			OpenWorldHint: new(t.action.Is(messages.Destructive)),
		},
	}
}

// toolName has no dot, which several model APIs refuse.
func toolName(action string) string { return strings.ReplaceAll(action, ".", "_") }

// inToolNames renames the actions that a text mentions, and leaves config keys alone.
func inToolNames(text string) string {
	return regexp.MustCompile(`\w+\.\w+`).ReplaceAllStringFunc(text, func(name string) string {
		if slices.Contains(messages.ActionNames(), name) {
			return toolName(name)
		}
		return name
	})
}

// schema is the part of JSON Schema that parameters need.
type schema struct {
	Type        string            `json:"type"`
	Description string            `json:"description,omitempty"`
	Default     json.RawMessage   `json:"default,omitempty"`
	Enum        []string          `json:"enum,omitempty"`
	Minimum     *int64            `json:"minimum,omitempty"`
	Maximum     *int64            `json:"maximum,omitempty"`
	Items       *schema           `json:"items,omitempty"`
	Properties  map[string]schema `json:"properties,omitzero"`
	Required    []string          `json:"required,omitempty"`
	Additional  json.RawMessage   `json:"additionalProperties,omitempty"`
}

func objectSchema(params []messages.Param) schema {
	s := schema{Type: "object", Properties: map[string]schema{}, Additional: encode(false)}
	for _, p := range params {
		s.Properties[p.Name] = paramSchema(p)
		if p.Required {
			s.Required = append(s.Required, p.Name)
		}
	}
	return s
}

func paramSchema(p messages.Param) schema {
	s := schema{Type: string(p.Kind)}
	switch p.Kind {
	case messages.KindObject:
		s = objectSchema(p.Fields)
	case messages.KindStrings:
		s = schema{Type: "array", Items: &schema{Type: "string"}}
	case messages.KindMap:
		s = schema{Type: "object", Additional: encode(schema{Type: "string"})}
	case messages.KindInteger:
		if p.Min > -hugeBound {
			s.Minimum = &p.Min
		}
		if p.Max < hugeBound {
			s.Maximum = &p.Max
		}
	}
	if p.Size {
		s = schema{Type: "string"} // A model writes "512MB" more surely than that many bytes.
	}
	s.Description, s.Default, s.Enum = inToolNames(p.Doc), defaultOf(p), p.Enum
	if facts := factsOf(p, s); facts != nil {
		s.Description += " (" + strings.Join(facts, ", ") + ")"
	}
	return s
}

// factsOf repeats the default and the bounds for a description, because some clients drop them from a schema.
func factsOf(p messages.Param, s schema) (facts []string) {
	if p.Millis {
		facts = append(facts, "ms")
	}
	if p.Default != "" {
		facts = append(facts, "default "+p.Default)
	}
	if s.Minimum != nil && s.Maximum != nil {
		facts = append(facts, fmt.Sprint(*s.Minimum, " to ", *s.Maximum))
	}
	return facts
}

func defaultOf(p messages.Param) json.RawMessage {
	switch {
	case p.Default == "":
		return nil
	case p.Kind == messages.KindString:
		return encode(p.Default)
	}
	return json.RawMessage(p.Default)
}
