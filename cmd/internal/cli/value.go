package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/docker/go-units"

	"github.com/deskbrid/deskbrid/messages"
)

// members is a request's parameters, or an object among them. Every form of the command line is converted to members,
// which messages.Decode then validates.
type members map[string]json.RawMessage

// requireConfirmation is a parameter of every action.
var requireConfirmation = messages.Param{
	Name: "require_confirmation", Kind: messages.KindBoolean, Doc: "hold the request until someone confirms it",
}

// paramsOf returns an action's own parameters, and those that any request may carry.
func paramsOf(action *messages.Action) []messages.Param {
	return append(slices.Clip(action.Params), requireConfirmation,
		messages.Param{Name: "client", Kind: messages.KindString, Doc: "a `label` for you in lists and logs"},
		messages.Param{Name: "workspace", Kind: messages.KindString})
}

func find(params []messages.Param, name string) (messages.Param, bool) {
	i := slices.IndexFunc(params, func(p messages.Param) bool { return p.Name == name })
	if i < 0 {
		return messages.Param{}, false
	}
	return params[i], true
}

func takes(action *messages.Action, name string) bool {
	_, ok := find(action.Params, name)
	return ok
}

// member describes what parent holds under a name. A map holds a string under any name.
func member(parent messages.Param, name string) (messages.Param, bool) {
	if parent.Kind == messages.KindMap {
		return messages.Param{Name: parent.Name, Kind: messages.KindString}, true
	}
	return find(parent.Fields, name)
}

// unknownValue is the placeholder value of a name that is not a parameter. Decode then reports the name, and suggests
// a similar one.
var unknownValue = json.RawMessage("true")

func encode(v any) json.RawMessage { return bytes.TrimSpace(messages.AppendLine(nil, v)) }

func isSize(p messages.Param) bool {
	return p.Size || strings.HasSuffix(p.Name, "_bytes") || strings.HasSuffix(p.Name, "_size")
}

// scalar gives text the type of its parameter. Its errors never quote the text, which may be a secret.
func scalar(p messages.Param, text string) (json.RawMessage, error) {
	switch p.Kind {
	case messages.KindInteger:
		return integer(p, strings.TrimSpace(text))
	case messages.KindNumber:
		if number := json.RawMessage(strings.TrimSpace(text)); json.Unmarshal(number, new(float64)) == nil {
			return number, nil
		}
		return nil, fmt.Errorf("%s must be a number, such as 0.5", p.Name)
	case messages.KindBoolean:
		if on, err := strconv.ParseBool(strings.ToLower(text)); err == nil {
			return encode(on), nil
		}
		return nil, fmt.Errorf("%s must be true or false", p.Name)
	}
	if isMoment(p) {
		return moment(p, strings.TrimSpace(text))
	}
	// Encoding would silently turn invalid bytes into U+FFFD.
	if !utf8.ValidString(text) {
		return nil, fmt.Errorf("%s is not UTF-8; a write takes other bytes with format base64", p.Name)
	}
	return encode(text), nil
}

func isMoment(p messages.Param) bool { return strings.HasSuffix(p.Name, "_than") }

// moment takes a timestamp, a local date, or an age.
func moment(p messages.Param, text string) (json.RawMessage, error) {
	if messages.Time(text).Check() == nil {
		return encode(text), nil
	}
	if day, err := time.ParseInLocation(time.DateOnly, text, time.Local); err == nil {
		return encode(messages.Timestamp(day)), nil
	}
	age, scale := strings.ToLower(text), time.Duration(1)
	if days, ok := strings.CutSuffix(age, "d"); ok {
		age, scale = days+"h", 24
	}
	if ago, err := time.ParseDuration(age); err == nil && ago > 0 && ago < math.MaxInt64/scale {
		return encode(messages.Timestamp(time.Now().Add(-ago * scale))), nil
	}
	return nil, fmt.Errorf("%s must be an age such as 90m or 7d, a date such as 2026-06-27, or a timestamp", p.Name)
}

func integer(p messages.Param, text string) (json.RawMessage, error) {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return encode(n), nil
	}
	switch {
	case p.Millis:
		if d, err := time.ParseDuration(text); err == nil && d%time.Millisecond == 0 {
			return encode(d.Milliseconds()), nil
		}
		return nil, fmt.Errorf("%s must be whole milliseconds, or a time such as 1.5s or 2m", p.Name)
	case isSize(p):
		if n, err := units.RAMInBytes(text); err == nil && n >= 0 {
			return encode(n), nil
		}
		return nil, fmt.Errorf("%s must be a number of bytes, or a size such as 64KB", p.Name)
	}
	return nil, fmt.Errorf("%s must be an integer from %d to %d", p.Name, p.Min, p.Max)
}

// array encodes the strings of a list.
func array(p messages.Param, items []string) (json.RawMessage, error) {
	encoded := make([]json.RawMessage, len(items))
	for i, item := range items {
		var err error
		encoded[i], err = scalar(p, item)
		if err != nil {
			return nil, err
		}
	}
	return encode(encoded), nil
}

// splitNames takes "Down,Enter" as two items. A program's arguments are never split, nor is the key "," or "M-,".
func splitNames(p messages.Param, words []string) (items []string) {
	for _, word := range words {
		if names := strings.Split(word, ","); p.Name != "args" && !slices.Contains(names, "") {
			items = append(items, names...)
		} else {
			items = append(items, word)
		}
	}
	return items
}
