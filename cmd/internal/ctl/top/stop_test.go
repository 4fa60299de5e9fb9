package top

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/deskbrid/deskbrid/messages"
)

func withWorkspaces(names ...string) sample {
	l := &lists{}
	for _, name := range names {
		l.workspaces = append(l.workspaces, messages.WorkspaceRow{Name: name})
	}
	return sample{lists: l}
}

func modelOf(s sample, now time.Time) *model {
	m := newModel(source{}, time.Second)
	m.width, m.height = 80, 24
	m.applySample(s, now)
	return m
}

func expectStopping(t *testing.T, m *model, want ...string) {
	t.Helper()
	if got := slices.Sorted(maps.Keys(m.overview.stopping)); !slices.Equal(got, want) {
		t.Fatalf("%q are being stopped; want %q", got, want)
	}
}

func TestAStopHitsOnlyTheWorkspaceThatWasAskedAbout(t *testing.T) {
	now := time.Now()
	m := modelOf(withWorkspaces("blog", "shop"), now)
	m.press("x", now)
	m.applySample(withWorkspaces("api", "shop"), now)
	for _, key := range []string{"j", "x", "y", "y", "y"} {
		m.press(key, now.Add(armDelay))
	}
	expectStopping(t, m, "blog")
}

func TestAStopNeedsAQuestionThatCouldBeRead(t *testing.T) {
	now := time.Now()
	m := modelOf(withWorkspaces("shop"), now)
	m.press("x", now)
	for range 100 { // The key is held down.
		now = now.Add(40 * time.Millisecond)
		m.press("y", now)
	}
	m.height = minHeight - 1
	m.press("y", now.Add(time.Minute))
	expectStopping(t, m)
	m.height = minHeight
	m.press("y", now.Add(time.Hour))
	expectStopping(t, m, "shop")
}

func TestTheKeyThatAnswersAStopAnswersNoConfirmation(t *testing.T) {
	for _, key := range []string{"y", "n"} {
		now, s := time.Now(), withWorkspaces("shop")
		s.pending = held("a")
		m := modelOf(s, now)
		m.approvals.advance(now)
		m.press("x", now)
		now = now.Add(time.Minute)
		for range 2 {
			m.approvals.advance(now)
			m.press(key, now)
		}
		if m.stop != nil || m.approvals.phase != opening {
			t.Errorf("after %s, the question is %+v and the confirmation's phase %d", key, m.stop, m.approvals.phase)
		}
	}
}
