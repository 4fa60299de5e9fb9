package history

import (
	"bytes"
	"encoding/json"

	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/actors/internal/history/store"
)

// These methods keep a tape's state in the ledger. Each needs the tape's lock.

// advance moves the cursor on.
func (t *Tape) advance(to store.Offsets) {
	for i := range t.handle.Streams {
		t.cursor[i] = max(t.cursor[i], to[i])
		t.handle.Ledger.Raise(host.WordRecorded+host.Word(i), to[i])
	}
}

// remember adds an event about a run to the ledger.
func (t *Tape) remember(e event) {
	t.handle.Ledger.Append(host.SlotHistory, e.encode())
	t.remembered = true
}

// rewrite replaces the events in the ledger with the runs as they were stored, and the events since.
func (t *Tape) rewrite() {
	var record []byte
	for _, r := range t.then.all() {
		record = append(record, event{At: r.Touched, To: t.taken, Run: r}.encode()...)
	}
	t.remembered = false
	for _, e := range t.events {
		if e.Run != nil {
			record, t.remembered = append(record, e.encode()...), true
		}
	}
	if !t.gone {
		t.handle.Ledger.Store(host.SlotHistory, record)
	}
}

func (e event) encode() []byte {
	encoded, _ := json.Marshal(e) // No field has a type that can fail.
	return encoded
}

// recall takes over from an earlier worker.
func (t *Tape) recall() {
	for i := range t.handle.Streams {
		t.cursor[i] = t.handle.Ledger.Word(host.WordRecorded + host.Word(i))
	}
	for saved := json.NewDecoder(bytes.NewReader(t.handle.Ledger.Load(host.SlotHistory))); ; {
		var e event
		if saved.Decode(&e) != nil {
			return
		}
		t.queue(e)
		t.last.To, t.remembered = e.To, true
	}
}
