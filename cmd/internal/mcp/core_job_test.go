package mcp

import (
	"slices"
	"testing"

	"github.com/deskbrid/deskbrid/messages"
)

// A serve has no timeout to shorten, so a real one becomes an orphan only after more than 30 s.
func TestAServeThatOutlivesItsCallIsReportedOnceAndForgotten(t *testing.T) {
	c := &core{server: &server{daemon: &daemon{}}}
	serve := &use{core: c, tool: "serve", arguments: arguments{Name: "web", Command: "make dev"}}
	j := &job{use: serve, done: make(chan struct{})}
	expectNews := func(want ...string) {
		t.Helper()
		a := &answer{}
		c.reportOrphans(a)
		if !slices.Equal(a.news, want) {
			t.Errorf("got %q, want %q", a.news, want)
		}
	}
	c.orphan(j)
	expectNews()
	for _, terminal := range []string{"build", "main"} {
		waits := &use{core: c, tool: "run", arguments: arguments{Terminal: terminal}}
		if got := waits.adopt() == j; got != (terminal == "main") {
			t.Errorf("a run that waits in %s adopts the serve: %v", terminal, got)
		}
	}
	c.orphan(j)
	j.err = messages.Denied.Errorf("not now")
	close(j.done)
	expectNews("The earlier call to serve web has returned denied: not now")
	expectNews()
	if serve.adopt() != nil {
		t.Error("the same call again gets the old result")
	}
}
