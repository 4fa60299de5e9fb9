package sdk

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/deskbrid/deskbrid/cmd/internal/version"
	"github.com/deskbrid/deskbrid/messages"
)

// api is the protocol in one language's types. The templates read it.
type api struct {
	Version string
	MaxLine int
	Enums   []field  // each is a name for a set of literals
	Objects []object // each comes after those that it uses
	Partial object   // the fields beside an error

	Methods           []method
	ConnectionMethods []method // their effect ends with the connection

	lang  language
	enums map[reflect.Type][]string
}

type method struct {
	*messages.Action
	Request object
	Reply   string
}

type object struct {
	Name               string
	Required, Optional []field
}

type field struct{ Name, Type, Doc string }

// Fields returns the required fields and then the optional ones.
func (o object) Fields() []field { return slices.Concat(o.Required, o.Optional) }

// direction says who writes a value, which decides what may be left out of it.
type direction int

const (
	toDaemon direction = iota
	fromDaemon
)

func describeAPI(lang language) *api {
	a := &api{Version: version.String(), MaxLine: messages.MaxLine, lang: lang, enums: enums()}
	a.declareEnum("ErrorCode", a.enums[reflect.TypeFor[messages.Code]()])
	a.declareEnum("EventName", eventNames())
	a.declareEnum("EventFilter", eventFilters())
	a.Partial = a.objectOf(reflect.TypeFor[messages.Partial](), fromDaemon)
	a.typeOf(reflect.TypeFor[messages.Event](), fromDaemon)
	for _, action := range messages.Actions() {
		m := method{
			Action:  action,
			Request: a.objectOf(reflect.TypeOf(action.NewRequest()).Elem(), toDaemon),
			Reply:   a.typeOf(reflect.TypeOf(action.NewReply()), fromDaemon),
		}
		if action.Is(messages.Subscribes) {
			a.ConnectionMethods = append(a.ConnectionMethods, m)
		} else {
			a.Methods = append(a.Methods, m)
		}
	}
	return a
}

// objectOf reads the struct itself, because a messages.Param has no type name and does not say what may be null.
func (a *api) objectOf(t reflect.Type, dir direction) object {
	o := object{Name: t.Name()}
	if dir == toDaemon {
		o.Name += "Params"
	}
	for _, f := range reflect.VisibleFields(t) {
		name, options, _ := strings.Cut(f.Tag.Get("json"), ",")
		if name == "" || name == "-" {
			continue
		}
		described := field{Name: name, Type: a.fieldType(t, f, dir), Doc: docOf(f)}
		omitted := strings.Contains(options, "omit")
		if dir == toDaemon {
			omitted = f.Tag.Get("required") != "true"
		}
		if omitted {
			o.Optional = append(o.Optional, described)
			continue
		}
		if dir == fromDaemon && f.Type.Kind() == reflect.Pointer {
			described.Type += " | " + a.lang.null
		}
		o.Required = append(o.Required, described)
	}
	return o
}

// fieldType is typeOf, but for the fields whose Go type says too little.
func (a *api) fieldType(owner reflect.Type, f reflect.StructField, dir direction) string {
	isEvent := owner == reflect.TypeFor[messages.Event]()
	switch enum := f.Tag.Get("enum"); {
	case enum != "":
		return a.literals(strings.Split(enum, ","))
	case isEvent && f.Name == "Event":
		return "EventName"
	case isEvent && f.Name == "State":
		return a.typeOf(f.Type, dir) + " | " + a.typeOf(reflect.TypeFor[messages.TerminalState](), dir)
	}
	return a.typeOf(f.Type, dir)
}

// typeOf spells a Go type as it is on the wire, and declares the named types that this takes.
func (a *api) typeOf(t reflect.Type, dir direction) string {
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		return a.typeOf(t.Elem(), dir)
	case a.enums[t] != nil:
		a.declareEnum(t.Name(), a.enums[t])
		return t.Name()
	case t == reflect.TypeFor[messages.Color](), t == reflect.TypeFor[messages.Size]() && dir == toDaemon:
		return a.lang.integer + " | " + a.lang.text
	case kind == reflect.String, t == reflect.TypeFor[time.Time](), t == reflect.TypeFor[[]byte]():
		return a.lang.text
	case kind == reflect.Bool:
		return a.lang.boolean
	case kind == reflect.Float64:
		return a.lang.number
	case kind == reflect.Map:
		return fmt.Sprintf(a.lang.dict, a.typeOf(t.Elem(), dir))
	case kind == reflect.Slice && dir == toDaemon:
		return fmt.Sprintf(a.lang.listParam, a.typeOf(t.Elem(), dir))
	case kind == reflect.Slice:
		return fmt.Sprintf(a.lang.list, a.typeOf(t.Elem(), dir))
	case kind == reflect.Struct:
		o := a.objectOf(t, dir)
		if !slices.ContainsFunc(a.Objects, func(known object) bool { return known.Name == o.Name }) {
			a.Objects = append(a.Objects, o)
		}
		return o.Name
	}
	return a.lang.integer
}

func (a *api) declareEnum(name string, values []string) {
	if enum := (field{Name: name, Type: a.literals(values)}); !slices.Contains(a.Enums, enum) {
		a.Enums = append(a.Enums, enum)
	}
}

func (a *api) literals(values []string) string {
	quoted := make([]string, len(values))
	for i, value := range values {
		quoted[i] = strconv.Quote(value)
	}
	return fmt.Sprintf(a.lang.literal, strings.Join(quoted, a.lang.literalSeparator))
}

// docOf adds the unit and the default to a field's description.
func docOf(f reflect.StructField) string {
	var unit, fallback string
	switch f.Type {
	case reflect.TypeFor[messages.Millis](), reflect.TypeFor[*messages.Millis]():
		unit = "(milliseconds) "
	case reflect.TypeFor[time.Time]():
		unit = "(RFC 3339 time) "
	}
	if value := f.Tag.Get("default"); value != "" {
		fallback = "; by default " + value
	}
	return strings.TrimSpace(unit + f.Tag.Get("doc") + fallback)
}
