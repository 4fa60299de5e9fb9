package service

import (
	"cmp"
	"time"

	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/actors/internal/child"
	"github.com/deskbrid/deskbrid/messages"
)

// The pause between two requests for ready.path doubles, since each may leave a line in the service's log.
const firstGetDelay, longestGetDelay = 50 * time.Millisecond, time.Second

func (a *actor) watchReadiness(run *host.Handle) {
	readiness := *cmp.Or(a.self.Spec.Policy.Ready, &messages.Ready{})
	w := &child.Waiter{}
	search := a.output.Search(w, readiness.Pattern, a.record.From, nil)
	w.Try = func(bool) bool {
		switch {
		case a.run != run:
		case readiness != messages.Ready{} && !search.Found && !a.waiters.AwaitPort(w, run.WholeTree(), readiness.Port):
			return false
		case readiness.Path != "":
			a.awaitAnswer(run, readiness, firstGetDelay)
		default:
			a.becomeReady()
		}
		return true
	}
	a.waiters.Add(w, nil)
}

// awaitAnswer asks for ready.path until the run answers well, or has ended.
func (a *actor) awaitAnswer(run *host.Handle, readiness messages.Ready, delay time.Duration) {
	var err error
	a.self.Node.Go("GET", func() { err = host.Get(run.WholeTree(), readiness.Port, readiness.Path) }, func() {
		switch {
		case a.run != run:
		case err == nil:
			a.becomeReady()
		default:
			a.notReady = err.Error()
			a.self.Node.After(delay, "GET", func() { a.awaitAnswer(run, readiness, min(2*delay, longestGetDelay)) })
		}
	})
}

func (a *actor) becomeReady() {
	a.notReady = ""
	a.enter(messages.ServiceReady)
	a.self.Node.Tell(child.Woken{}) // This has the other waiters tried.
}
