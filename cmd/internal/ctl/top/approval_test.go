package top

import (
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/deskbrid/deskbrid/messages"
)

func held(ids ...string) (rows []messages.ConfirmationRow) {
	for _, id := range ids {
		rows = append(rows, messages.ConfirmationRow{ConfirmationID: id, Action: "process.start", Summary: "run " + id})
	}
	return rows
}

// session drives an approvalPane as the model does, on a clock of its own.
type session struct {
	approvalPane
	now time.Time
}

func (s *session) pass(d time.Duration) {
	for ; d > 0; d -= 10 * time.Millisecond {
		s.now = s.now.Add(10 * time.Millisecond)
		s.advance(s.now)
	}
}

func (s *session) list(ids ...string) {
	s.setPending(held(ids...))
	s.advance(s.now)
}

func (s *session) press(t *testing.T, want string) {
	t.Helper()
	if got := s.beginAnswer(s.now); got != want {
		t.Fatalf("the key answered %q; want %q", got, want)
	}
}

func TestAKeyMeantForOneThatExpiredMeetsNoOther(t *testing.T) {
	var s session
	s.list("a", "b")
	s.pass(time.Second)
	s.list("b")
	s.pass(2 * time.Second)
	s.press(t, "")
	s.pass(time.Second + armDelay)
	s.press(t, "b")
}

func TestAHeldKeyAnswersOnlyOne(t *testing.T) {
	var s session
	s.list("a", "b")
	s.pass(armDelay)
	s.press(t, "a")
	s.finishAnswer(answerResult{outcome: "approved"}, s.now)
	s.pass(660 * time.Millisecond)
	for range 300 {
		s.press(t, "")
		s.pass(40 * time.Millisecond)
	}
	s.list("a", "b") // made before the answer
	s.pass(armDelay)
	s.press(t, "b")
}

func TestOneThatCouldNotBeAnsweredOrListedComesBack(t *testing.T) {
	var s session
	s.list("a")
	s.pass(armDelay)
	s.press(t, "a")
	s.finishAnswer(answerResult{err: messages.Forbidden.Errorf("no")}, s.now)
	s.list()
	s.list("a")
	s.pass(keepClosedFor + armDelay)
	s.press(t, "a")
}

func TestOnlyWhatHasBeenOnTheScreenIsAnswered(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var s session
		var shown string
		var since time.Time
		look := func(*rapid.T) {
			summary := ""
			if lines := s.lines(80, 20, s.now); lines != nil {
				summary = lines[1]
			}
			if summary != shown {
				shown, since = summary, s.now
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"": look,
			"list": func(t *rapid.T) {
				ids := rapid.SampledFrom([]string{"", "a", "b", "a b", "b c", "c a b"}).Draw(t, "ids")
				s.list(strings.Fields(ids)...)
			},
			"tab": func(*rapid.T) { s.next(s.now) },
			"wait": func(t *rapid.T) {
				for range rapid.IntRange(1, 40).Draw(t, "tenths") {
					s.pass(100 * time.Millisecond)
					look(t)
				}
			},
			"key": func(t *rapid.T) {
				if id := s.beginAnswer(s.now); id != "" {
					if !strings.Contains(shown, "run "+id) || s.now.Sub(since) < armDelay-100*time.Millisecond {
						t.Fatalf("%s was answered while %q had been shown for %v", id, shown, s.now.Sub(since))
					}
					s.finishAnswer(answerResult{outcome: "approved"}, s.now)
				}
			},
		})
	})
}

func TestALongSummaryIsWholeOrSaysWhatIsMissing(t *testing.T) {
	var s session
	summary := "echo" + strings.Repeat(" ", 1000) + "; reboot"
	s.setPending([]messages.ConfirmationRow{{ConfirmationID: "a", Summary: summary}})
	s.advance(s.now)
	for height, cut := range map[int]bool{22: false, 8: true} {
		text := strings.Join(s.lines(80, height, s.now), "\n")
		abridged := strings.Contains(text, "NOT SHOWN")
		if !strings.Contains(text, "echo") || !strings.Contains(text, "; reboot") || abridged != cut {
			t.Errorf("in %d lines:\n%s", height, text)
		}
	}
}
