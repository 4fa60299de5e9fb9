package approval

import (
	"time"

	"github.com/deskbrid/deskbrid/messages"
)

// maxAuditWait is how long a request waits for a stalled audit log.
const maxAuditWait = 2 * time.Second

// admit records and reviews a new call. While the audit log is stalled, a call that must be audited waits instead,
// and its client's later calls wait behind it.
func (a *actor) admit(call *messages.Call) {
	if call.Answered() { // It has waited, and its client has been told meanwhile that it failed.
		return
	}
	if !a.auditStalled || !call.Action.Is(messages.Audited) {
		a.options.Record(call)
		a.review(call)
		return
	}
	resume := a.node.Pause(call.Peer)
	a.awaitingAudit[call] = resume
	a.node.Park(call).SetTimeout(call.Began.Add(maxAuditWait), "audit", func() {
		delete(a.awaitingAudit, call)
		call.Fail(messages.Busy.Errorf("%s was not run: it must be audited, and the audit log is not taking lines; "+
			"see to the disk or the reader at audit.path", call.Action.Name))
		resume()
	})
}

func (a *actor) noteStall(stalled bool) {
	a.auditStalled = stalled
	if stalled {
		return
	}
	for call, resume := range a.awaitingAudit {
		delete(a.awaitingAudit, call)
		a.node.Unpark(call)
		a.admit(call)
		resume()
	}
}
