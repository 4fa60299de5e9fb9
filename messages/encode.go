package messages

import (
	"bytes"
	"encoding/json"
)

// Header is the part of a line from the daemon that says what the line is.
type Header struct {
	OK        *bool           `json:"ok,omitempty"` // nil in an event
	RequestID json.RawMessage `json:"request_id,omitempty"`
	Error     *Error          `json:"error,omitempty"`
	Partial
}

// AppendRequest appends a request's line to buf.
func AppendRequest(buf []byte, env Envelope) []byte {
	buf = append(buf, `{"type":"`+ActionOf(env.Request).Name+`"`...)
	if env.RequireConfirmation {
		buf = append(buf, `,"require_confirmation":true`...)
	}
	if env.Origin != (Origin{}) {
		buf = bytes.TrimSuffix(appendMembers(buf, env.Origin), []byte("}\n"))
	}
	return appendMembers(appendID(buf, env.ID), env.Request)
}

// AppendReply appends the line for a reply to buf: the failure if there is one, else the result.
func AppendReply(buf []byte, id json.RawMessage, result any, failure *Error) []byte {
	if failure != nil {
		header := Header{Error: failure, Partial: failure.Partial}
		return appendMembers(appendID(append(buf, `{"ok":false`...), id), header)
	}
	return appendMembers(appendID(append(buf, `{"ok":true`...), id), result)
}

// AppendLine appends v to buf as one line of JSON. It panics on a value that
// JSON cannot hold, which none of this package's types is.
func AppendLine(buf []byte, v any) []byte {
	out := bytes.NewBuffer(buf)
	enc := json.NewEncoder(out)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(v); err != nil {
		panic(err)
	}
	return out.Bytes()
}

func appendID(buf []byte, id json.RawMessage) []byte {
	if id == nil {
		return buf
	}
	return append(append(buf, `,"request_id":`...), id...)
}

// appendMembers finishes the object that is open in buf with the members of v.
func appendMembers(buf []byte, v any) []byte {
	brace := len(buf)
	buf = AppendLine(buf, v)
	if buf[brace+1] == '}' {
		return append(buf[:brace], "}\n"...)
	}
	buf[brace] = ','
	return buf
}
