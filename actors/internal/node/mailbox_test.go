package node

import (
	"slices"
	"sync"
	"testing"
	"time"
)

// invoker is an actor that is one function.
type invoker func(msg any)

func (f invoker) InvokeUserMessage(msg any)   { f(msg) }
func (f invoker) InvokeSystemMessage(msg any) { f(msg) }
func (invoker) EscalateFailure(reason, _ any) { panic(reason) }

func within(t *testing.T, what string, f func()) {
	t.Helper()
	done := make(chan struct{})
	go func() {
		defer close(done)
		f()
	}()
	select {
	case <-done:
	case <-time.After(30 * time.Second):
		t.Fatalf("gave up waiting for %s", what)
	}
}

func TestMailboxHoldsUpItsSenderOnlyForInlineMessages(t *testing.T) {
	var handled []any
	var m *mailbox
	release, done := make(chan struct{}), make(chan struct{})
	quick := func(msg any) bool { return msg != "long" }
	m = &mailbox{canRunInline: quick, invoker: invoker(func(msg any) {
		handled = append(handled, msg)
		switch msg {
		case "second":
			m.PostUserMessage("long") // found in the queue, by a goroutine that is the sender's
		case "long":
			<-release
		case "last":
			close(done)
		}
	})}
	m.PostUserMessage("first")
	if len(handled) != 1 {
		t.Fatal("an inline message was not handled by its sender")
	}
	within(t, "the sender to go on", func() {
		m.PostUserMessage("second")
		m.PostUserMessage("last")
	})
	close(release)
	within(t, "the last message", func() { <-done })
	if want := []any{"first", "second", "long", "last"}; !slices.Equal(handled, want) {
		t.Errorf("handled %v, want %v", handled, want)
	}
}

func TestMailboxHandlesEachSendersMessagesOnceAndInOrder(t *testing.T) {
	type message struct{ sender, serial int }
	const senders, each = 8, 5000
	var next [senders]int // unguarded, so that the race detector sees two handlers at once
	var pending sync.WaitGroup
	pending.Add(senders * each)
	quick := func(msg any) bool { return msg.(message).serial%7 != 0 }
	m := &mailbox{canRunInline: quick, invoker: invoker(func(msg any) {
		defer pending.Done()
		got := msg.(message)
		if got.serial != next[got.sender] {
			t.Errorf("got %+v in place of %d", got, next[got.sender])
		}
		next[got.sender] = got.serial + 1
	})}
	for sender := range senders {
		go func() {
			for serial := range each {
				m.PostUserMessage(message{sender, serial})
			}
		}()
	}
	within(t, "every message", pending.Wait)
}
