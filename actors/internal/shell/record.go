package shell

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/deskbrid/deskbrid/messages"
)

// A record is the part of a Machine that survives a crash. It is saved before anything is typed and after each
// reply; Restore finds later changes again by replaying the output. The JSON names never change.
type record struct {
	Phase    state                 `json:"Phase"`
	Offset   int64                 `json:"Offset"` // of the next byte of output
	From     int64                 `json:"From"`   // where the last command's output began
	Shell    shellProcess          `json:"Shell"`
	Status   int                   `json:"Status"` // the shell's $?
	Modes    *uint32               `json:"Modes"`  // the Lflag to put back, while we have changed it
	Pending  shellProcess          `json:"Met"`    // the shell that a handshake is under way with
	Nonce    string                `json:"Nonce"`  // of that handshake
	External externalInput         `json:"Others"`
	Job      *job                  `json:"Job"`
	Last     *messages.TerminalRan `json:"Last"` // how the last command ended, once that has been reported

	// Outer has the shells that may be waiting for Shell to exit, the outermost first.
	Outer []shellProcess `json:"Outer,omitempty"`
	// Prompted says that a marked Shell has ended its last line, and that nobody has entered another.
	Prompted bool `json:"Prompted,omitempty"`
	// Accepted says that fish has printed markAccepted, and has yet to end that line.
	Accepted bool `json:"Accepted,omitempty"`
	// Dropped says that a far shell has ended, and that no caller has been told.
	Dropped bool `json:"Dropped,omitempty"`

	Gap        *gap   `json:"Gap,omitempty"`        // unless a command is in flight or being typed
	Background string `json:"Background,omitempty"` // of the last gap, until it has been reported

	Activity activity  `json:"Activity,omitzero"`
	Question *question `json:"Question,omitempty"`
}

func (m *Machine) save() {
	saved, _ := json.Marshal(&m.record) // No field has a type that can fail.
	m.host.Save(saved)
	m.savedOffset = m.Offset
}

// Checkpoint saves the record if Restore would otherwise need output from before now.
func (m *Machine) Checkpoint() {
	if m.Job != nil && (m.Job.End == nil || m.savedOffset <= m.Job.Out.To) {
		m.save()
	}
}

// Restore brings a new Machine to where the one that saved a record was, by replaying the output
// between that moment and the offset end. The record is empty if none was ever saved.
func (m *Machine) Restore(saved []byte, end int64) error {
	r := record{Phase: idle, Offset: end}
	var err error
	if len(saved) > 0 {
		if err = json.Unmarshal(saved, &r); err != nil {
			r, err = record{Phase: idle, Offset: end}, fmt.Errorf("cannot restore the state of terminal.run: %w", err)
		}
	}
	if r.Job == nil && r.Phase != settingUp && !r.Shell.marked() && len(r.Outer) == 0 {
		r.Offset = end
	}
	m.record = r
	m.External.Typed = true // The last input before the crash may be missing from the record.
	m.published = m.Activity
	m.stir(time.Now())
	m.restoreModes()
	switch m.Phase {
	case finding:
		m.enter(idle)
	case opening, loading, starting:
		// Either the start mark comes, or checkAnswered cancels what was typed.
		m.enter(starting)
	case stopping:
		m.stop()
	case measuringPrompt:
		m.enter(running)
	case idle, settingUp, running, askingStatus, ended:
		m.enter(m.Phase)
	}
	missed := m.host.Kept(m.Offset, end)
	m.Output(missed, end-int64(len(missed)))
	return err
}
