package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/deskbrid/deskbrid/cmd/internal/view"
	"github.com/deskbrid/deskbrid/messages"
)

// none is shown in place of a null or an empty value.
const none = "-"

// showFields prints a reply by its description in the action table: a line for each
// value, then a table for each array of objects and a block for each text of several lines.
func (p *printer) showFields(fields []messages.Param, reply json.RawMessage) error {
	layout := fieldLayout{values: view.NewTable(view.Column{}, view.Column{}), width: p.width}
	if err := layout.add("", fields, reply); err != nil {
		return err
	}
	p.lines(layout.values.Lines(0)[1:])
	for _, block := range layout.blocks {
		if len(fields) > 1 {
			p.printf("\n%s:\n", block.name)
		}
		p.lines(block.lines)
	}
	return nil
}

type fieldLayout struct {
	values *view.Table
	blocks []block
	width  int
}

type block struct {
	name  string
	lines []string
}

func (l *fieldLayout) add(prefix string, fields []messages.Param, object json.RawMessage) error {
	var m members
	err := json.Unmarshal(object, &m)
	for _, field := range fields {
		raw, name := m[field.Name], prefix+field.Name
		if raw == nil || err != nil {
			continue
		}
		switch text := format(field, raw); {
		case field.Kind == messages.KindObject && text != none:
			err = l.add(name+".", field.Fields, raw)
		case field.Kind == messages.KindArray && field.Fields != nil && (text != none || len(fields) == 1):
			var rows []members
			err = json.Unmarshal(raw, &rows)
			l.blocks = append(l.blocks, block{name, tableOf(field.Fields, rows).Lines(0)})
		case field.Name == "output_tail" && text != none:
			l.blocks = append(l.blocks, block{name, []string{view.Text(strings.TrimSuffix(text, "\n"))}})
		case field.Kind == messages.KindStrings && len(text) > 40:
			wrapped := wrap(messages.Printable(text), cmp.Or(l.width, helpWidth))
			l.blocks = append(l.blocks, block{name, []string{wrapped}})
		default:
			l.values.Add(name, text)
		}
	}
	return err
}

// tableOf builds a table that truncates no cell, because a held command must be read whole before it is confirmed.
func tableOf(fields []messages.Param, rows []members) *view.Table {
	fields = slices.DeleteFunc(slices.Clone(fields), func(field messages.Param) bool {
		optional := slices.Contains([]string{"workspace", "client", "id", "name", "cwd"}, field.Name)
		return optional && !slices.ContainsFunc(rows, func(row members) bool { return row[field.Name] != nil })
	})
	var columns []view.Column
	for _, field := range fields {
		isNumber := field.Kind == messages.KindInteger
		columns = append(columns, view.Column{Title: strings.ToUpper(field.Name), Right: isNumber})
	}
	table := view.NewTable(columns...)
	for _, row := range rows {
		var cells []any
		for _, field := range fields {
			cells = append(cells, format(field, row[field.Name]))
		}
		table.Add(cells...)
	}
	return table
}

func format(field messages.Param, raw json.RawMessage) string {
	var ms messages.Millis
	switch {
	case !field.Millis || json.Unmarshal(raw, &ms) != nil || ms < 1000:
		return plainText(raw)
	case ms < 60_000: // view.Duration would drop the fraction of a second.
		return fmt.Sprintf("%s (%v)", raw, ms.Duration())
	}
	return fmt.Sprintf("%s (%s)", raw, view.Duration(ms.Duration()))
}

// plainText formats a JSON value without its quotes and brackets.
func plainText(raw json.RawMessage) string {
	var text string
	var items []json.RawMessage
	switch {
	case json.Unmarshal(raw, &text) == nil: // null too
	case json.Unmarshal(raw, &items) == nil:
		words := make([]string, len(items))
		for i, item := range items {
			words[i] = plainText(item)
		}
		text = strings.Join(words, ", ")
	default:
		text = string(raw)
	}
	return cmp.Or(text, none)
}
