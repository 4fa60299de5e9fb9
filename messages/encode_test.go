package messages

import (
	"encoding/json"
	"errors"
	"fmt"
	"testing"
)

func TestAppendReply(t *testing.T) {
	late := Timeout.Errorf("too slow")
	late.Written = new(0)
	for _, c := range []struct {
		id      json.RawMessage
		result  any
		failure *Error
		want    string
	}{
		{nil, Done{}, nil, `{"ok":true}`},
		{[]byte(`1.0`), &Done{}, nil, `{"ok":true,"request_id":1.0}`},
		{nil, Started{Pid: 5}, nil, `{"ok":true,"pid":5}`},
		{nil, Stopped{}, nil, `{"ok":true,"exit_code":null,"escalated":false}`},
		{
			nil, Output{Data: "<a>\n\x1b"}, nil,
			`{"ok":true,"data":"<a>\n\u001b","eof":false,"next_offset":0,"dropped":0}`,
		},
		{
			[]byte(`"a"`), Done{}, Busy.Errorf("no"),
			`{"ok":false,"request_id":"a","error":{"code":"busy","message":"no"}}`,
		},
		{nil, nil, late, `{"ok":false,"error":{"code":"timeout","message":"too slow"},"written":0}`},
	} {
		if got := string(AppendReply([]byte("before\n"), c.id, c.result, c.failure)); got != "before\n"+c.want+"\n" {
			t.Errorf("got %q; want %s", got, c.want)
		}
	}
}

func TestAsErrorKeepsACodeOrGivesInternal(t *testing.T) {
	if got := AsError(fmt.Errorf("wrapped: %w", NotFound.Errorf("gone"))); got.Code != NotFound {
		t.Errorf("a wrapped error became %#v", got)
	}
	if got := AsError(errors.New("oops")); got.Code != Internal || got.Message != "oops" {
		t.Errorf("a plain error became %#v", got)
	}
}

func TestColorsRoundTrip(t *testing.T) {
	for color, want := range map[Color]string{
		PaletteColor(0): `0`, PaletteColor(255): `255`,
		RGBColor(0, 0, 0): `"#000000"`, RGBColor(1, 0xab, 0xff): `"#01abff"`,
	} {
		var back Color
		text, err := json.Marshal(color)
		err = errors.Join(err, json.Unmarshal(text, &back))
		if err != nil || string(text) != want || back != color || color == 0 {
			t.Errorf("%#x gave %s and then %#x, %v; want %s", color, text, back, err, want)
		}
	}
}
