package messages

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"testing"
	"unicode/utf8"
)

// FuzzDecode holds that any line gives either a coded error that fits in a
// reply, or a request that is safe to use and means the same when sent again.
func FuzzDecode(f *testing.F) {
	for _, a := range Actions() {
		f.Add([]byte(exampleLine(f, a)))
	}
	for _, c := range refusals {
		f.Add([]byte(c.line))
	}
	for _, lines := range spellings {
		f.Add([]byte(lines[len(lines)-1]))
	}
	f.Add([]byte(`{"type":"terminal.wait","request_id":"\"","id":"t",` +
		`"pattern":"(?i)^a{2}\\Q(","screen":"[^$]|x*","offset":-1}`))
	f.Add([]byte(`{"type":"terminal.write","require_confirmation":true,"id":"t","data":"","keys":[]}`))
	f.Fuzz(func(t *testing.T, line []byte) {
		env, err := Decode(line)
		if err != nil {
			reply := AppendReply(nil, env.ID, nil, AsError(err))
			coded := errors.Is(err, InvalidJSON) || errors.Is(err, UnknownAction) || errors.Is(err, InvalidParams)
			if !coded || !isLine(reply) {
				t.Fatalf("the reply is %q", reply)
			}
			return
		}
		compilePatterns(reflect.ValueOf(env.Request).Elem())
		sent := AppendRequest(nil, env)
		again, err := Decode(sent)
		if err != nil && writesNothing(env.Request) {
			return
		}
		if err != nil || !isLine(sent) || !bytes.Equal(AppendRequest(nil, again), sent) {
			t.Fatalf("%q came back as %+v, %v", sent, again.Request, err)
		}
	})
}

func isLine(b []byte) bool {
	return json.Valid(b) && utf8.Valid(b) && bytes.IndexByte(b, '\n') == len(b)-1
}

// compilePatterns panics on a pattern that passed its check and should not have.
func compilePatterns(request reflect.Value) {
	for _, f := range reflect.VisibleFields(request.Type()) {
		if f.Type == reflect.TypeFor[Pattern]() {
			Pattern(request.FieldByIndex(f.Index).String()).Regexp()
		}
	}
}

// writesNothing reports a write whose empty data, which Go cannot tell from none, is left out when it is encoded.
func writesNothing(request Request) bool {
	switch r := request.(type) {
	case *TerminalWrite:
		return r.Data == "" && len(r.Keys) == 0
	case *ProcessWrite:
		return r.Data == "" && !r.Close
	}
	return false
}
