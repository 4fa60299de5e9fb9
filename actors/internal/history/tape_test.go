package history

import (
	"context"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"github.com/deskbrid/deskbrid/actors/actortest"
	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/actors/host/proc"
	"github.com/deskbrid/deskbrid/actors/internal/history/store"
	"github.com/deskbrid/deskbrid/actors/internal/node"
	"github.com/deskbrid/deskbrid/messages"
)

// fixture is the tape of a real cat. The test plays both the child's actor and the history's.
type fixture struct {
	*Tape
	t     *testing.T
	first Run
}

type deaf struct{}

func (deaf) Receive(any)             {}
func (deaf) Vitals() messages.Vitals { return messages.Vitals{} }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newFixture(t *testing.T, maxRunSize int64) *fixture {
	config := messages.DefaultConfig().History
	config.Path, config.MaxRunSize = t.TempDir(), maxRunSize
	h := &History{store: store.New(config, proc.Identity(os.Getpid())), maxRunSize: maxRunSize}
	system := node.NewSystem(zerolog.Nop(), node.SystemClock{})
	h.node = system.Root("root", "root", func(*node.Node) node.Behavior { return deaf{} })
	plan := host.Plan{Key: "key", Program: &host.Program{Command: "cat"}, Stdin: true, Buffer: 1024}
	handle, err := actortest.NewHost(t).Open(plan)
	check(t, err)
	f := &fixture{t: t, first: newRun(messages.TerminalKind)}
	f.Tape = h.NewTape(handle, f.first, host.Size{}, true)
	return f
}

func newRun(kind messages.RunKind) Run { return Run{Run: store.Run{ID: host.NewRunID(), Kind: kind}} }

func (f *fixture) print(text string) {
	stream := f.handle.Streams[0]
	end := stream.End() + int64(len(text))
	_, err := f.handle.Write([]byte(text))
	check(f.t, err)
	actortest.Await(f.t, "the output", func() bool { return stream.Fill() == 0 && stream.End() == end })
	f.Printed()
	stream.Trim(f.Keep(0))
}

// command records a whole command.
func (f *fixture) command(output string, unrecorded bool) messages.RunID {
	r := newRun(messages.CommandKind)
	r.From, r.Unrecorded = f.last.To, unrecorded
	f.Begin(r)
	if output != "" {
		f.print(output)
	}
	r.To = f.last.To
	f.Update(r.ID, func(ended *Run) {
		ended.To = r.To
		ended.End(new(0), 0)
	})
	return r.ID
}

func (f *fixture) replaceWorker() { f.Tape = f.history.NewTape(f.handle, f.first, host.Size{}, false) }

func (f *fixture) flush() {
	for w := (write{tapes: []*Tape{f.Tape}}); len(w.tapes) > 0; check(f.t, w.err) {
		w.run(f.history.store)
	}
}

func (f *fixture) text(id messages.RunID) string {
	request := &messages.HistoryRead{RunID: id, Stream: "both", MaxBytes: maxRead, Filter: messages.Filter{Grep: "."}}
	out, err := newQueries(f.history.store).read(context.Background(), request, nil)
	check(f.t, err)
	return out.Data
}

func TestWorkerThatDiesJustAfterACommitRepeatsNothing(t *testing.T) {
	f := newFixture(t, 1<<20)
	f.print("a\n")
	f.flush()
	first := f.command("b\n", false)
	f.print("c\n")
	b := f.history.store.NewBatch()
	f.take(b)
	check(t, f.history.store.Write(b))
	f.command("secret\n", true)
	second := f.command("d\n", false)

	f.replaceWorker()
	f.flush()
	actortest.Expect(t, f.text(f.id), "a\nb\nc\nd\n")
	actortest.Expect(t, []string{f.text(first), f.text(second)}, []string{"b\n", "d\n"})
}

func TestTapeGivesUpItsOldestEventsWhileNothingIsWritten(t *testing.T) {
	f := newFixture(t, 1<<20)
	f.command("oldest\n", false)
	f.command("secret\n", true)
	for range maxEvents/2 - 2 {
		f.command("", false)
	}
	f.command("newest\n", false)
	saved := json.NewDecoder(strings.NewReader(string(f.handle.Ledger.Load(host.SlotHistory))))
	var count int
	for ; saved.More(); count++ {
		check(t, saved.Decode(new(json.RawMessage)))
	}
	if most := maxEvents/2 + 10; len(f.events) > most || count > most {
		t.Errorf("it has %d events, and the ledger %d", len(f.events), count)
	}
	b := f.history.store.NewBatch()
	for f.take(b) {
	}
	clear(b.Runs) // Thousands of rows would take long to write.
	b.Put(f.row(f.then.outer))
	b.Put(f.row(f.then.inner))
	check(t, f.history.store.Write(b))
	actortest.Expect(t, f.text(f.id), "newest\n")
}

func TestMiddleOfAFloodIsNotEvenWritten(t *testing.T) {
	f := newFixture(t, 1024)
	f.print("head\n")
	for range 100 {
		f.print(strings.Repeat("\n", 4000))
	}
	f.print("tail\n")
	f.flush()
	actortest.Expect(t, f.text(f.id), "head\ntail\n")
	if taken := f.then.outer.taken; taken > 2048 {
		t.Errorf("%d bytes were written", taken)
	}
}

func TestWorkerThatDiesBeforeACommitKeepsTheHeadOfAFlood(t *testing.T) {
	f := newFixture(t, 1024)
	f.print("head\n" + strings.Repeat("\n", 4000) + "tail\n")
	for b := f.history.store.NewBatch(); f.take(b); {
	}

	f.replaceWorker()
	f.flush()
	actortest.Expect(t, f.text(f.id), "head\ntail\n")
}

// version1Event is what the first version with a history keeps in a ledger, with every field set. A later worker
// finds it after an upgrade, so no name in it may change.
const version1Event = `{"at":"2026-06-27T12:00:00Z","to":[1,2],"size":{"rows":3,"cols":4},"run":{` +
	`"id":"run_b","tape":"run_a","kind":"command","name":"n","command":"c","cwd":"/","workspace":"w","client":"l",` +
	`"state":"ended","exit_code":5,"duration_ms":6,"touched":"2026-06-27T12:00:00Z","from":[7,8],"to":[9,10],` +
	`"settled":true,"unrecorded":true}}`

func TestEventOfVersion1IsReadAndWrittenAsEver(t *testing.T) {
	var e event
	check(t, json.Unmarshal([]byte(version1Event), &e))
	actortest.Expect(t, string(e.encode()), version1Event)
	actortest.Expect(t, []int{int(host.WordRecorded), int(host.WordUnrecorded), int(host.SlotHistory)}, []int{4, 6, 4})
}
