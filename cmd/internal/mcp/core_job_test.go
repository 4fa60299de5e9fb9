package mcp

import (
	"slices"
	"testing"

	"github.com/deskbrid/deskbrid/messages"
)

func TestAServeThatOutlivesItsCallIsReportedOnceAndForgotten(t *testing.T) {
	c := &core{server: &server{daemon: &daemon{}}}
	serve := &coreCall{core: c, tool: "serve", arguments: arguments{Name: "web", Command: "make dev"}}
	j := &job{coreCall: serve, done: make(chan struct{})}
	expectNews := func(want ...string) {
		t.Helper()
		r := &coreResult{}
		c.reportFinished(r)
		if !slices.Equal(r.news, want) {
			t.Errorf("got %q, want %q", r.news, want)
		}
	}
	c.keepPending(j)
	expectNews()
	for _, terminal := range []string{"build", "main"} {
		waits := &coreCall{core: c, tool: "run", arguments: arguments{Terminal: terminal}}
		if got := waits.adopt() == j; got != (terminal == "main") {
			t.Errorf("a run that waits in %s adopts the serve: %v", terminal, got)
		}
	}
	c.keepPending(j)
	j.err = messages.Denied.Errorf("not now")
	close(j.done)
	expectNews("The earlier call to serve web has returned denied: not now")
	expectNews()
	if serve.adopt() != nil {
		t.Error("the same call again gets the old result")
	}
}
