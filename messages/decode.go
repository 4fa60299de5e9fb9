package messages

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/docker/go-units"
)

// Envelope is a request with the fields that any action may carry.
type Envelope struct {
	Request Request
	// ID is the request_id as it was written, or nil.
	ID json.RawMessage
	// RequireConfirmation holds the request until someone confirms it.
	RequireConfirmation bool
	Origin
}

// given reports whether a parameter was present, for the checks that span several.
type given func(name string) bool

// Decode parses and validates a request line, and fills in its defaults.
// The envelope has the ID even when there is an error, if the line had one.
func Decode(line []byte) (Envelope, error) {
	var env Envelope
	members, err := ParseObject(line)
	if err != nil {
		return env, err
	}
	if id := members.Take("request_id"); id != nil {
		if id[0] != '"' && !isNumber(id) {
			return env, invalid("request_id", "must be a string or a number, not %s", kindOf(id))
		}
		env.ID = slices.Clone(id) // a slice of the line would keep the whole line in memory
	}
	action, err := takeAction(members)
	if err != nil {
		return env, err
	}
	if raw := members.Take("require_confirmation"); raw != nil {
		if json.Unmarshal(raw, &env.RequireConfirmation) != nil {
			return env, invalid("require_confirmation", "must be true or false, not %s", kindOf(raw))
		}
	}
	if env.Origin, err = takeOrigin(members); err != nil {
		return env, err
	}
	request := action.NewRequest()
	if err := decodeObject(members, action.Params, reflect.ValueOf(request).Elem(), ""); err != nil {
		return env, err
	}
	env.Request = request
	return env, nil
}

func takeAction(members Object) (*Action, error) {
	raw := members.Take("type")
	if raw == nil {
		return nil, invalid("type", `is required: it names the action, as in {"type":"ping"}`)
	}
	name, ok := unquote(raw)
	if !ok {
		return nil, invalid("type", "must be a string, not %s", kindOf(raw))
	}
	return Lookup(name)
}

func decodeObject(members Object, params []Param, into reflect.Value, prefix string) error {
	maps.DeleteFunc(members, func(_ string, raw json.RawMessage) bool { return string(raw) == "null" })
	if err := refuseUnknown(members, params, prefix); err != nil {
		return err
	}
	for i := range params {
		p := &params[i]
		raw := members[p.Name]
		if raw == nil && p.Required {
			return invalid(prefix+p.Name, "is required")
		}
		if raw == nil {
			raw = p.defaultJSON
		}
		if raw == nil {
			continue
		}
		if err := p.decode(raw, into.FieldByIndex(p.index)); err != nil {
			if coded, ok := errors.AsType[*Error](err); ok {
				return coded
			}
			return invalid(prefix+p.Name, "%v", err)
		}
	}
	if whole, ok := into.Addr().Interface().(interface{ check(given) error }); ok {
		return whole.check(func(name string) bool { return members[name] != nil })
	}
	return nil
}

func refuseUnknown(members Object, params []Param, prefix string) error {
	var unknown []string
	for name := range members {
		if !slices.ContainsFunc(params, func(p Param) bool { return p.Name == name }) {
			unknown = append(unknown, name)
		}
	}
	if unknown == nil {
		return nil
	}
	name := slices.Min(unknown)
	var known []string
	for _, p := range params {
		known = append(known, p.Name)
	}
	hint := "it takes " + strings.Join(known, ", ")
	if near := Nearest(name, append(known, "request_id", "require_confirmation", "workspace")); near != "" {
		hint = fmt.Sprintf("did you mean %q?", near)
	} else if known == nil {
		hint = "it takes none"
	}
	return InvalidParams.Errorf("unknown parameter %.64q; %s", prefix+name, hint)
}

// decode stores one value. Its errors never quote a string, which may be a secret.
func (p *Param) decode(raw json.RawMessage, into reflect.Value) error {
	if into.Kind() == reflect.Pointer {
		into.Set(reflect.New(into.Type().Elem()))
		into = into.Elem()
	}
	switch p.Kind {
	case KindInteger:
		return p.decodeInteger(raw, into)
	case KindString:
		if s, ok := unquote(raw); ok {
			into.SetString(s)
			return p.checkString(into)
		}
	case KindObject:
		members := splitObject(raw)
		if members == nil {
			return fmt.Errorf("must be an object, not %s", kindOf(raw))
		}
		return decodeObject(members, p.Fields, into, p.Name+".")
	case KindStrings:
		// encoding/json would silently turn a null among strings into "".
		var items []*string
		if json.Unmarshal(raw, &items) != nil || slices.Contains(items, nil) {
			return errors.New("must be an array of strings")
		}
	case KindMap:
		return decodeMap(raw, into)
	}
	if json.Unmarshal(raw, into.Addr().Interface()) != nil {
		return fmt.Errorf("must be a %s, not %s", p.Kind, kindOf(raw))
	}
	return nil
}

func (p *Param) decodeInteger(raw json.RawMessage, into reflect.Value) error {
	if text, ok := unquote(raw); ok && p.Size {
		bytes, err := units.RAMInBytes(strings.TrimSpace(text))
		if err != nil || bytes < 0 { // A size that is too large wraps round.
			return errors.New(`must be a number of bytes, or a size such as "512MB"`)
		}
		raw = strconv.AppendInt(nil, bytes, 10)
	}
	if !isNumber(raw) {
		return fmt.Errorf("must be an integer, not %s", kindOf(raw))
	}
	// The number is parsed as a float, because many languages write 1000 as 1000.0 or 1e3.
	n, _ := strconv.ParseFloat(string(raw), 64)
	if n != math.Trunc(n) || n < float64(p.Min) || n > float64(p.Max) {
		return fmt.Errorf("must be an integer from %d to %d, not %.32s", p.Min, p.Max, raw)
	}
	into.SetInt(int64(n))
	return nil
}

func decodeMap(raw json.RawMessage, into reflect.Value) error {
	var members map[string]*string
	if json.Unmarshal(raw, &members) != nil {
		return errors.New("must be an object whose values are strings")
	}
	values := make(map[string]string, len(members))
	for name, value := range members {
		if value != nil {
			values[name] = *value
		}
	}
	into.Set(reflect.ValueOf(values))
	return nil
}

func (p *Param) checkString(v reflect.Value) error {
	if p.Required && v.Len() == 0 {
		return errors.New("must not be empty")
	}
	if p.Enum != nil {
		v.SetString(strings.ToLower(v.String()))
		if !slices.Contains(p.Enum, v.String()) {
			return fmt.Errorf("must be one of %s", strings.Join(p.Enum, ", "))
		}
	}
	if value, ok := v.Addr().Interface().(interface{ Check() error }); ok {
		if err := value.Check(); err != nil {
			return err
		}
	}
	if pattern, ok := v.Addr().Interface().(*Pattern); ok {
		return pattern.checkSize(p.Name)
	}
	return nil
}

func isNumber(raw []byte) bool { return raw[0] == '-' || '0' <= raw[0] && raw[0] <= '9' }

// kindOf names the type of a valid JSON value.
func kindOf(raw []byte) string {
	switch raw[0] {
	case '"':
		return "a string"
	case '{':
		return "an object"
	case '[':
		return "an array"
	case 't', 'f':
		return "a boolean"
	case 'n':
		return "null"
	}
	return "a number"
}
