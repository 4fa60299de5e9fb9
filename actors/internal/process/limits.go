package process

import (
	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/messages"
)

// watchLimits acts each time that the tree hits a limit.
func (l *Lifecycle) watchLimits() {
	l.self.Node.When("limits", l.guard.Watch, func() {
		if breach := l.take(l.guard.Check()); breach != nil && !l.Contain(breach) {
			l.record.Breach, l.record.Killed = breach.Usage, l.record.Killed || l.self.Handle.Exit() == nil
			l.beginStop(stopOrder{Signal: unix.SIGKILL, Scope: messages.ScopeTree}, 0)
		}
		l.watchLimits()
	})
}

// Enforced returns a limit that the kernel has enforced and that has not been reported, or nil.
func (l *Lifecycle) Enforced() *host.Breach {
	if l.guard == nil {
		return nil
	}
	return l.take(l.guard.Enforced())
}

// take notes that a breach, which may be nil, is being dealt with, so that a restarted actor does not report it again.
func (l *Lifecycle) take(breach *host.Breach) *host.Breach {
	if breach != nil {
		l.record.Hits = l.guard.Seen
		l.save()
	}
	return breach
}

// noteLastBreach finds out whether it was a limit that ended the process.
func (l *Lifecycle) noteLastBreach() {
	if breach := l.Enforced(); breach != nil {
		l.record.Breach, l.record.Killed = breach.Usage, l.record.Killed || !breach.Refused
	}
}

// Breach returns the limit that the tree as a whole has hit, and its memory then. It is zero if there was none.
func (l *Lifecycle) Breach() messages.Usage { return l.record.Breach }

// usage returns what the tree has used, as far as that is known yet.
func (l *Lifecycle) usage() messages.Usage {
	usage := l.record.Breach
	if exit := l.self.Handle.Exit(); l.Exited() && exit.Usage != nil {
		usage.CPUMs = new(messages.MillisOf(exit.Usage.CPU))
		usage.PeakMemoryBytes = max(usage.PeakMemoryBytes, exit.Usage.Peak)
	}
	return usage
}
