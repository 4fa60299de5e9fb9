package node

import (
	"slices"
	"sync"

	"github.com/asynkron/protoactor-go/actor"
)

// maxInlineMessages is how many messages in a row an actor may handle in its sender's goroutine.
const maxInlineMessages = 256

// mailbox is an unbounded mailbox that runs its actor inline, which means in the sender's goroutine, for as long as
// the messages are quick to handle. At the first that is not, it starts a goroutine. Waking a thread costs more than
// all the other work for a keystroke, yet a terminal with real work to do must not hold up a sender.
// docs/performance.md has what that saves.
type mailbox struct {
	invoker actor.MessageInvoker
	// canRunInline is called only by the goroutine that would handle the message, so it may read the actor's state.
	canRunInline func(msg any) bool
	slots        slots // nil if the actor needs none

	mu                 sync.Mutex
	system, user       fifo
	running, suspended bool
}

type fifo struct {
	items []any
	head  int
}

func (q *fifo) len() int { return len(q.items) - q.head }

func (q *fifo) pop() any {
	item := q.items[q.head]
	q.head++
	if q.head >= q.len() { // Half of the slice is used up, so moving the rest is cheap on average.
		q.items, q.head = slices.Delete(q.items, 0, q.head), 0
	}
	return item
}

func (m *mailbox) RegisterHandlers(invoker actor.MessageInvoker, _ actor.Dispatcher) {
	m.invoker = invoker
}

func (m *mailbox) Start() {}

func (m *mailbox) PostUserMessage(msg any) {
	task, isTask := msg.(*Task)
	m.post(&m.user, msg, !isTask || !task.ownsGoroutine)
}

func (m *mailbox) PostSystemMessage(msg any) { m.post(&m.system, msg, true) }

func (m *mailbox) UserMessageCount() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.user.len()
}

func (m *mailbox) post(q *fifo, msg any, inline bool) {
	m.mu.Lock()
	q.items = append(q.items, msg)
	idle := !m.running
	m.running = true
	m.mu.Unlock()
	if idle {
		m.run(inline)
	}
}

func (m *mailbox) run(inline bool) {
	for handled := 0; ; handled++ {
		msg, system, ok := m.next()
		if !ok {
			return
		}
		if inline && (handled == maxInlineMessages || !m.canRunInline(msg)) {
			go func() {
				m.slots.use(func() { m.invoke(msg, system) })
				m.run(false)
			}()
			return
		}
		if inline {
			m.invoke(msg, system)
		} else {
			m.slots.use(func() { m.invoke(msg, system) })
		}
	}
}

// next takes a message, or else leaves the mailbox idle.
func (m *mailbox) next() (msg any, system, ok bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for m.system.len() > 0 {
		switch msg := m.system.pop().(type) {
		case *actor.SuspendMailbox:
			m.suspended = true
		case *actor.ResumeMailbox:
			m.suspended = false
		default:
			return msg, true, true
		}
	}
	m.running = !m.suspended && m.user.len() > 0
	if m.running {
		return m.user.pop(), false, true
	}
	return nil, false, false
}

func (m *mailbox) invoke(msg any, system bool) {
	defer func() {
		if reason := recover(); reason != nil {
			m.invoker.EscalateFailure(reason, msg)
		}
	}()
	if system {
		m.invoker.InvokeSystemMessage(msg)
	} else {
		m.invoker.InvokeUserMessage(msg)
	}
}
