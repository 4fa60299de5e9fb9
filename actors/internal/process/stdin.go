package process

import (
	"slices"
	"strconv"

	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/actors/internal/approval"
	"github.com/deskbrid/deskbrid/actors/internal/child"
	"github.com/deskbrid/deskbrid/messages"
)

// stdin is the pipe to a process, as the child.Device of its input queue.
type stdin struct {
	self *child.Self
	line *approval.Line // the record in host.SlotInput; loaded on first use
}

func (*stdin) Ready(*messages.Call) bool         { return true }
func (*stdin) Begin(*messages.Call, []byte) bool { return true }

func (s *stdin) Encode(call *messages.Call) (data []byte, review approval.Input, err error) {
	h := s.self.Handle
	switch {
	case h.Exit() != nil:
		return nil, review, messages.Exited.Errorf("cannot write to %d: it has exited", h.Pid)
	case !h.Writable():
		return nil, review, messages.InvalidParams.Errorf(
			`cannot write to %d: its stdin is closed, or it was not started with "stdin":true`, h.Pid)
	case s.line == nil:
		s.line = new(approval.Line)
		h.Ledger.Recall(host.SlotInput, s.line)
	}
	r := call.Request.(*messages.ProcessWrite)
	data, err = r.Bytes()
	if s.typedByPerson(call) {
		return data, review, err
	}
	review = approval.Input{Target: strconv.Itoa(h.Pid), Line: *s.line, Data: data, Pipe: true}
	if r.Close {
		review.Data = append(slices.Clip(data), '\n') // The end of input ends its last line.
	}
	return data, review, err
}

func (s *stdin) Wrote(call *messages.Call, data []byte, whole bool) {
	h := s.self.Handle
	if len(s.self.Env.Patterns) > 0 && !s.typedByPerson(call) {
		s.line.Add(data, approval.MaxLine, false)
		h.Ledger.Save(host.SlotInput, s.line)
	}
	if whole && call.Request.(*messages.ProcessWrite).Close {
		h.CloseInput()
	}
}

// typedByPerson reports whether the input is keys from the terminal of a process.exec. They may be a password, so they
// are neither matched nor saved.
func (s *stdin) typedByPerson(call *messages.Call) bool {
	return s.self.Handle.Keyboard && call.Peer == s.self.Owner
}
