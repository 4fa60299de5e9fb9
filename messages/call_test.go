package messages

import (
	"slices"
	"sync"
	"testing"
)

func TestACallGetsOneAnswer(t *testing.T) {
	var seen []string
	call := NewCall(&Ping{}, nil, func(Answer) { seen = append(seen, "client") })
	call.Observe(func(Answer) { seen = append(seen, "observer") })
	var racers sync.WaitGroup
	for range 8 {
		racers.Go(func() { call.Reply(Done{}) })
		racers.Go(func() { call.Fail(Busy) })
	}
	racers.Wait()
	if !call.Answered() || !slices.Equal(seen, []string{"observer", "client"}) {
		t.Errorf("the answer went to %q", seen)
	}
}
