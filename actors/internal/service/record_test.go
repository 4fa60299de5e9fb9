package service

import (
	"fmt"
	"testing"
	"time"
)

func TestBackoffAndBudget(t *testing.T) {
	for _, c := range []struct {
		name   string
		budget int
		runs   time.Duration // how long each one lasts
		want   string        // the delays after ten of them, or until it gives up
	}{
		{"no budget", 0, 0, "[]"},
		{"the budget is spent", 5, 0, "[200ms 400ms 800ms 1.6s 3.2s]"},
		{"delays stop growing", 100, 0, "[200ms 400ms 800ms 1.6s 3.2s 6.4s 12.8s 25.6s 30s 30s]"},
		{"two restarts fall within a minute", 2, 29 * time.Second, "[200ms 400ms]"},
		{
			"older ones do not count, and a long run resets the delay", 2, 31 * time.Second,
			"[200ms 200ms 200ms 200ms 200ms 200ms 200ms 200ms 200ms 200ms]",
		},
	} {
		var record record
		var delays []time.Duration
		nextExit := func() time.Time { return record.Since.Add(c.runs) }
		for now := nextExit(); len(delays) < 10 && record.backOff(now, c.budget); now = nextExit() {
			delays = append(delays, record.Since.Sub(now))
		}
		if got := fmt.Sprint(delays); got != c.want {
			t.Errorf("%s: got %s; want %s", c.name, got, c.want)
		}
	}
}
