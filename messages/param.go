package messages

import (
	"encoding/json"
	"reflect"
	"strconv"
	"strings"
	"time"
)

// Kind is the JSON type of a parameter or a reply field.
type Kind string

// The kinds. Requests use all but the last.
const (
	KindString  Kind = "string"
	KindInteger Kind = "integer"
	KindBoolean Kind = "boolean"
	KindStrings Kind = "array of strings"
	KindMap     Kind = "object of strings"
	KindObject  Kind = "object"
	KindNumber  Kind = "number"
	KindArray   Kind = "array"
)

// maxInteger is the largest integer that every JSON parser holds exactly.
const maxInteger = 1<<53 - 1

// Param describes a parameter or a reply field.
type Param struct {
	Name     string
	Kind     Kind
	Doc      string
	Required bool
	Default  string   // empty if there is none, or if Doc describes it
	Min, Max int64    // of an integer
	Enum     []string // of a string
	Millis   bool     // the integer is a time
	Size     bool     // the integer is a number of bytes, which may also be a string such as "512MB"
	Fields   []Param  // of an object, or of the objects in an array

	index       []int
	defaultJSON json.RawMessage // Default, as JSON
}

func paramsOf(t reflect.Type) []Param {
	var params []Param
	for _, f := range reflect.VisibleFields(t) {
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		if name == "" {
			continue
		}
		p := Param{
			Name: name, Doc: f.Tag.Get("doc"), Required: f.Tag.Get("required") == "true",
			Default: f.Tag.Get("default"), Max: maxInteger, index: f.Index,
		}
		p.describe(f.Type)
		if low, high, ok := strings.Cut(f.Tag.Get("range"), ","); ok {
			p.Min, p.Max = mustInt(low), mustInt(high)
		}
		if enum := f.Tag.Get("enum"); enum != "" {
			p.Enum = strings.Split(enum, ",")
		}
		if p.Default != "" {
			p.defaultJSON = json.RawMessage(p.Default)
			if p.Kind == KindString {
				p.defaultJSON = strconv.AppendQuote(nil, p.Default)
			}
		}
		params = append(params, p)
	}
	return params
}

func (p *Param) describe(t reflect.Type) {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch kind := t.Kind(); {
	case kind == reflect.String, t == reflect.TypeFor[time.Time](), t == reflect.TypeFor[[]byte]():
		p.Kind = KindString
	case kind == reflect.Bool:
		p.Kind = KindBoolean
	case kind == reflect.Float64:
		p.Kind = KindNumber
	case kind == reflect.Map:
		p.Kind = KindMap
	case kind == reflect.Struct:
		p.Kind, p.Fields = KindObject, paramsOf(t)
	case kind == reflect.Slice && t.Elem().Kind() == reflect.String:
		p.Kind = KindStrings
	case kind == reflect.Slice:
		p.describe(t.Elem())
		p.Kind = KindArray
	default:
		p.Kind, p.Millis, p.Size = KindInteger, t == reflect.TypeFor[Millis](), t == reflect.TypeFor[Size]()
	}
}

func mustInt(s string) int64 {
	n, err := strconv.ParseInt(s, 10, 64)
	if err != nil {
		panic(err)
	}
	return n
}
