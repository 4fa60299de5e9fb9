package messages

import (
	"reflect"
	"strings"
	"unicode"
)

// Origin says for whom a request is made. What the request starts keeps it, and so do the rows, events, audit lines
// and confirmations about that.
type Origin struct {
	Workspace string `json:"workspace,omitempty" doc:"its workspace; absent for the unnamed one"`
	Client    string `json:"client,omitempty" doc:"a label for the program that asked for it, such as claude-code"`
}

var originParams = paramsOf(reflect.TypeFor[Origin]())

// takeOrigin removes the origin from a request's members.
func takeOrigin(members Object) (origin Origin, err error) {
	own := Object{}
	for _, p := range originParams {
		if raw := members.Take(p.Name); raw != nil {
			own[p.Name] = raw
		}
	}
	if len(own) > 0 {
		err = decodeObject(own, originParams, reflect.ValueOf(&origin).Elem(), "")
	}
	return origin, err
}

func (o *Origin) check(given) error {
	if len(o.Client) > maxName || strings.ContainsFunc(o.Client, unicode.IsControl) {
		return invalid("client", "must be at most %d bytes long, with no control character", maxName)
	}
	return checkName("workspace", o.Workspace)
}
