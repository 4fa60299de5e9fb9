package cli

import (
	"flag"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/deskbrid/deskbrid/messages"
)

var update = flag.Bool("update", false, "rewrite docs/reference.md")

const regenerate = "go test ./cmd/internal/cli -run Reference -update"

func TestReferenceIsCurrent(t *testing.T) {
	const path = "../../../docs/reference.md"
	want := reference(t)
	if *update {
		check(t, os.WriteFile(path, []byte(want), 0o644))
	}
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("docs/reference.md is stale; regenerate it with: %s", regenerate)
	}
}

const referenceHead = `# Reference

<!-- Generated from the action table in messages/. To update: ` + regenerate + ` -->

Every action, with its parameters and its reply. A request is one line of JSON whose ~type~ names the action. Any
request may also carry ~request_id~ and ~require_confirmation~. A reply has ~"ok":true~ and the fields listed, or
~"ok":false~ and an ~error~ with ~code~ and ~message~. [The command line](cli.md) has a flag for each parameter.

| action | what it does |
|---|---|
`

type page struct{ strings.Builder }

func (p *page) printf(format string, args ...any) { fmt.Fprintf(p, format, args...) }

func (p *page) row(cells ...string) {
	for _, cell := range cells {
		p.printf("| %s ", prose(cell))
	}
	p.printf("|\n")
}

// prose keeps a description from being read as Markdown.
var prose = strings.NewReplacer("|", `\|`, "*", `\*`, "<", `\<`, "$", `\$`).Replace

func reference(t *testing.T) string {
	var p page
	p.WriteString(strings.ReplaceAll(referenceHead, "~", "`"))
	for _, action := range messages.Actions() {
		p.row(link(action), action.Summary)
	}
	var group string
	firstWith := map[reflect.Type]*messages.Action{}
	for _, action := range messages.Actions() {
		if heading(action) != group {
			group = heading(action)
			p.printf("\n## %s\n", group)
		}
		p.printf("\n### %s\n\n%s\n\n", action.Name, wrap(prose(action.Summary+". "+action.Doc), 120))
		p.printf("```sh\n%s\n```\n\n```json\n%s\n```\n", flagExample(action), wireExample(t, action))
		if len(action.Params) > 0 {
			p.printf("\n| parameter | type | default | meaning |\n|---|---|---|---|\n")
			p.params("", action.Params)
		}
		switch reply := reflect.TypeOf(action.NewReply()); {
		case len(action.Fields) == 0:
			p.printf("\nThe reply has no fields.\n")
		case firstWith[reply] != nil:
			p.printf("\nThe reply is that of %s.\n", link(firstWith[reply]))
		default:
			firstWith[reply] = action
			p.printf("\n| reply field | type | meaning |\n|---|---|---|\n")
			p.fields("", action.Fields)
		}
	}
	return p.String()
}

func link(action *messages.Action) string {
	return fmt.Sprintf("[`%s`](#%s)", action.Name, strings.ReplaceAll(action.Name, ".", ""))
}

func wireExample(t *testing.T, action *messages.Action) string {
	m, err := parseObject(action.Params, []string{action.Example})
	check(t, err)
	line := fmt.Sprintf(`{"type":%q`, action.Name)
	for _, param := range action.Params {
		if raw := m[param.Name]; raw != nil {
			line += fmt.Sprintf(",%q:%s", param.Name, raw)
		}
	}
	return line + "}"
}

func (p *page) params(prefix string, params []messages.Param) {
	for _, param := range params {
		kind, fallback := kindOf(param), param.Default
		switch unbounded := param.Max == 1<<53-1; {
		case param.Enum != nil:
			kind = "`" + strings.Join(param.Enum, "`, `") + "`"
		case param.Kind != messages.KindInteger, param.Min < 0:
		case unbounded:
			kind += fmt.Sprintf(", %d or more", param.Min)
		default:
			kind += fmt.Sprintf(", %d to %d", param.Min, param.Max)
		}
		if param.Required {
			fallback = "required"
		}
		p.row("`"+prefix+param.Name+"`", kind, fallback, param.Doc)
		p.params(param.Name+".", param.Fields)
	}
}

func (p *page) fields(prefix string, fields []messages.Param) {
	for _, field := range fields {
		name := prefix + field.Name
		p.row("`"+name+"`", kindOf(field), field.Doc)
		if field.Kind == messages.KindArray {
			name += "[]"
		}
		p.fields(name+".", field.Fields)
	}
}

func kindOf(p messages.Param) string {
	switch {
	case p.Name == "fg", p.Name == "bg":
		return "integer or string"
	case strings.HasSuffix(p.Name, "_at"), p.Name == "time":
		return "RFC 3339 time"
	case p.Millis && p.Kind == messages.KindInteger:
		return "milliseconds"
	}
	return string(p.Kind)
}
