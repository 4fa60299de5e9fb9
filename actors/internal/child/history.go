package child

import (
	"github.com/deskbrid/deskbrid/actors/internal/history"
	"github.com/deskbrid/deskbrid/messages"
)

// Run describes the child's first run to the history.
func (s *Spec) Run(kind messages.RunKind) (r history.Run) {
	r.ID, r.Kind, r.Name, r.Origin = s.RunID, kind, s.Name, s.Origin
	r.Command, r.Cwd, r.Unrecorded = s.Line(), s.Dir(), s.Record != nil && !*s.Record
	return r
}

// Discard frees the child's handle, once its output is in the history. The actor has stopped.
func (s *Self) Discard() {
	if s.Tape == nil {
		s.Handle.Discard()
	} else {
		s.Tape.Close()
	}
}
