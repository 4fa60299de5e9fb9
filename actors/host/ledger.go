package host

import (
	"encoding/binary"
	"encoding/json"
	"sync"

	"golang.org/x/sys/unix"
)

// Word names a number in a ledger.
type Word int

// The words. Their order is part of the ledger's format.
const (
	wordCursor0 Word = iota
	_                // the cursor of the second stream
	// WordAnswered is the offset up to which a terminal's queries have been answered.
	WordAnswered
	wordStdinClosed // 1 once stdin is closed; the keeper may still have its copy
	// WordRecorded is the offset in the first stream up to which the history needs nothing more.
	WordRecorded
	_ // the same for the second stream
	// WordUnrecorded is 1 once a worker has had the child while the history was off.
	WordUnrecorded
	wordCursorBoth
	wordCount = 8
)

// Slot names a record in a ledger.
type Slot int

// The slots. Their order is part of the ledger's format.
const (
	SlotState   Slot = iota // the actor's saved state
	SlotScreen              // a terminal's last snapshot
	SlotRun                 // a terminal's command in flight, or whether a process.exec has lost its client
	SlotInput               // what was typed last
	SlotHistory             // the runs that the history has yet to store
	slotTurns               // the order of the two streams
	slotCount
)

// The words come first, and then each slot's header and room for a small record. Four slots fill the first page.
const (
	pageSize   = 4096
	slotSize   = (pageSize - wordCount*8) / 4
	headerSize = 8 // side and length
)

// Ledger is an actor's saved state, in a file that outlives the worker.
//
// Every change ends in one write within a page, which SIGKILL cannot cut in two. Each slot has two regions for
// large records, called sides. A large record is first written to the side that is not in use.
type Ledger struct {
	fd    int
	warn  func(error)
	sides [slotCount]uint32 // 0 while the record is next to its header
	sizes [slotCount]uint32

	mu     sync.Mutex
	words  [wordCount]int64
	closed bool
}

func (l *Ledger) load() {
	var page [2 * pageSize]byte
	_, err := unix.Pread(l.fd, page[:], 0)
	l.warn(err)
	for w := range l.words {
		l.words[w] = int64(binary.LittleEndian.Uint64(page[w*8:]))
	}
	for s := range slotCount {
		l.sides[s] = binary.LittleEndian.Uint32(page[s.header():])
		l.sizes[s] = binary.LittleEndian.Uint32(page[s.header()+4:])
	}
}

func (s Slot) header() int64            { return int64(wordCount*8 + int(s)*slotSize) }
func (s Slot) region(side uint32) int64 { return (int64(s)*2 + int64(side)) << 32 }

// Word returns a number, or 0 if it was never raised.
func (l *Ledger) Word(w Word) int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.words[w]
}

// Raise records a number, unless a higher one is recorded already. It is safe in any goroutine, also after Discard.
func (l *Ledger) Raise(w Word, value int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if value > l.words[w] && !l.closed {
		l.words[w] = value
		var b [8]byte
		binary.LittleEndian.PutUint64(b[:], uint64(value))
		l.warn(pwrite(l.fd, b[:], int64(w)*8))
	}
}

func (l *Ledger) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
}

// Store replaces a slot's record, whole or not at all.
func (l *Ledger) Store(s Slot, record []byte) (stored bool) {
	old, side, small := l.sides[s], uint32(0), record
	if len(record) > slotSize-headerSize {
		side, small = old%2+1, nil
		if err := pwrite(l.fd, record, s.region(side)); err != nil {
			l.warn(err)
			return false
		}
	}
	if !l.commit(s, side, len(record), small) {
		return false
	}
	if old != 0 {
		// Where holes cannot be punched, the next large record uses the same pages again.
		_ = punchHole(l.fd, s.region(old), s.region(old+1))
	}
	return true
}

// Append adds to a slot's record, whole or not at all.
func (l *Ledger) Append(s Slot, more []byte) {
	if l.sides[s] == 0 {
		l.Store(s, append(l.Load(s), more...))
		return
	}
	err := pwrite(l.fd, more, s.region(l.sides[s])+int64(l.sizes[s]))
	if l.warn(err); err == nil {
		l.commit(s, l.sides[s], int(l.sizes[s])+len(more), nil)
	}
}

// commit writes a slot's header, and with it the record if that is small.
func (l *Ledger) commit(s Slot, side uint32, size int, small []byte) (stored bool) {
	header := binary.LittleEndian.AppendUint32(make([]byte, 0, headerSize+len(small)), side)
	header = binary.LittleEndian.AppendUint32(header, uint32(size))
	err := pwrite(l.fd, append(header, small...), s.header())
	if l.warn(err); err == nil {
		l.sides[s], l.sizes[s] = side, uint32(size)
	}
	return err == nil
}

// Load returns a slot's record, or nil if it has none.
func (l *Ledger) Load(s Slot) []byte {
	var slot [slotSize]byte
	_, err := unix.Pread(l.fd, slot[:], s.header())
	l.warn(err)
	length := binary.LittleEndian.Uint32(slot[4:])
	if length == 0 {
		return nil
	}
	record := make([]byte, length)
	if l.sides[s] == 0 {
		copy(record, slot[headerSize:])
		return record
	}
	_, err = unix.Pread(l.fd, record, s.region(l.sides[s]))
	l.warn(err)
	return record
}

// Save stores v as JSON, which a later version of the worker can still read.
func (l *Ledger) Save(s Slot, v any) {
	record, err := json.Marshal(v)
	l.warn(err)
	if err == nil {
		l.Store(s, record)
	}
}

// Recall reads what Save stored. If the slot is empty, v is left unchanged.
func (l *Ledger) Recall(s Slot, v any) {
	if record := l.Load(s); record != nil {
		l.warn(json.Unmarshal(record, v))
	}
}
