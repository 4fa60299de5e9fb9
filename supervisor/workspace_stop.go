package supervisor

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/actors"
	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/actors/host/proc"
	"github.com/deskbrid/deskbrid/messages"
)

// kindWorkspaceStop is the kind of the handle that has a stop's record. The keeper stores it, so it never changes.
const kindWorkspaceStop = "workspace_stop"

// workspaceStop is a workspace.stop under way. It has three steps:
//
//  1. The tables refuse the workspace's starts, and say which children it has.
//  2. Each child is stopped as a client would stop it. Meanwhile a sweep ends what no child answers for.
//  3. A last sweep, which spares nothing, ends whatever fell between the two and decides the outcome.
type workspaceStop struct {
	*workspace
	handle *host.Handle // nil if descriptors ran out; the stop then ends with the worker
	record stopRecord
}

// stopRecord is saved in host.SlotState, so that the next worker continues the stop. It is zero once the stop is
// over.
type stopRecord struct {
	Deadline    time.Time  `json:"deadline"`
	Count       int        `json:"count"`           // of the processes at the beginning
	SignalledAt *proc.Mark `json:"asked,omitempty"` // the moment just before the first sweep; nil until it has begun
}

// What a stop tells the tables.
type (
	// closeWorkspace has starts refused until reopenWorkspace. The table calls closed with the children.
	closeWorkspace struct {
		name   string
		closed func([]stoppable)
	}
	reopenWorkspace struct{ name string }
	// callChild is a call for the child that has a key, which unlike a pid or a name never passes to another.
	callChild struct {
		key  string
		call *messages.Call
	}
)

// stoppable is a child in a workspace that is being stopped.
type stoppable struct {
	table   *actors.Node
	key     string
	request messages.Request // that stops it; nil for a run, which its service stops
}

// beginStop starts a stop, or continues the one in an earlier worker's handle.
func (w *workspace) beginStop(handle *host.Handle, record stopRecord) {
	s := &workspaceStop{workspace: w, handle: handle, record: record}
	w.stop = s
	var children []stoppable
	tables := w.peers.tables()
	closed := countDown(len(tables), func() { s.stopAll(children) })
	for _, table := range tables {
		var own []stoppable
		answered := w.node.Callback("closed", func() {
			children = append(children, own...)
			closed()
		})
		w.node.Send(table, closeWorkspace{w.name, func(found []stoppable) {
			own = found
			answered()
		}})
	}
}

func (s *workspaceStop) stopAll(children []stoppable) {
	if s.handle == nil {
		s.record.Deadline = s.node.Now().Add(s.env.Config.Process.StopTimeoutMs.Duration())
		s.record.Count = len(s.env.Host.Workspace(s.name, nil).Members())
		// A stop matters most when descriptors have run out, so it goes ahead even without its record.
		s.handle, _ = s.env.Host.Open(host.Plan{Key: actors.NewID(""), Kind: kindWorkspaceStop, Workspace: s.name})
		s.save()
	}
	done := countDown(len(children)+1, func() { s.sweep(nil, s.finish) })
	spared, peer := map[string]bool{}, newOwnPeer()
	for _, child := range children {
		spared[child.key] = true
		stopped := s.node.Callback("child stopped", done)
		if child.request == nil {
			stopped()
			continue
		}
		// The answer does not matter, since the last sweep finds whatever has survived.
		call := messages.NewCall(child.request, peer, func(messages.Answer) { stopped() })
		s.node.Send(child.table, callChild{child.key, call})
	}
	s.sweep(spared, func([]int, *host.Ending) { done() })
}

// sweep ends the workspace's processes, other than those of the spared children. It calls over with the survivors.
func (s *workspaceStop) sweep(spared map[string]bool, over func(survivors []int, ending *host.Ending)) {
	ending := host.NewTreeEnding(s.env.Host.Workspace(s.name, spared), unix.SIGTERM, s.record.Deadline)
	stop := &actors.Stop{Node: s.node, Name: "stop", Ending: ending, Report: func(progress actors.Progress) {
		if progress.Over {
			over(progress.Survivors, ending)
		}
	}}
	if asked := s.record.SignalledAt; asked != nil && spared != nil {
		ending.Resume(*asked)
	}
	if s.record.SignalledAt == nil {
		s.record.SignalledAt = new(proc.NewMark())
	}
	stop.Step()
	s.save()
}

func (s *workspaceStop) save() {
	if s.handle != nil {
		s.handle.Ledger.Save(host.SlotState, &s.record)
	}
}

func (s *workspaceStop) finish(survivors []int, ending *host.Ending) {
	if s.handle != nil {
		// The reply can reach the client before the keeper hears of the Discard.
		s.handle.Ledger.Save(host.SlotState, &stopRecord{})
		s.handle.Discard()
		s.handle = nil
	}
	for _, table := range s.peers.tables() {
		s.node.Send(table, reopenWorkspace{s.name})
	}
	if survivors != nil {
		failure := messages.Timeout.Errorf(
			"cannot stop the workspace %q: processes %v are alive 2 s after KILL", s.name, survivors)
		failure.Survivors = survivors
		s.stopped(nil, failure)
		return
	}
	s.stopped(&messages.WorkspaceStopped{Stopped: s.record.Count, Unseen: actors.HiddenOrphans(ending.Hidden())}, nil)
}

// countDown returns a function that calls then on its nth call.
func countDown(n int, then func()) func() {
	return func() {
		n--
		if n == 0 {
			then()
		}
	}
}
