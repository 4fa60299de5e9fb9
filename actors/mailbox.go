package actors

import (
	"slices"
	"sync"
	"syscall"

	"github.com/asynkron/protoactor-go/actor"
)

// loan is how many messages an actor may handle in a goroutine that is not its own.
const loan = 256

// mailbox is an unbounded mailbox that borrows its sender's goroutine for as long as the messages are
// brief, and starts one of its own at the first that is not. Waking a thread costs more than all the rest
// of a keystroke's way, yet a terminal with real work to do must hold up no sender.
type mailbox struct {
	invoker actor.MessageInvoker
	// brief is asked only by the goroutine that would handle the message, so it may look at the actor's state.
	brief func(msg any) bool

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
	if q.head++; q.head >= q.len() { // half of it is spent
		q.items, q.head = slices.Delete(q.items, 0, q.head), 0
	}
	return item
}

func (m *mailbox) RegisterHandlers(invoker actor.MessageInvoker, _ actor.Dispatcher) {
	m.invoker = invoker
}

func (m *mailbox) Start() {}

func (m *mailbox) PostUserMessage(msg any) {
	// A task comes in a goroutine that has nothing else to do.
	_, own := msg.(*task)
	m.post(&m.user, msg, !own)
}

func (m *mailbox) PostSystemMessage(msg any) { m.post(&m.system, msg, true) }

func (m *mailbox) UserMessageCount() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.user.len()
}

func (m *mailbox) post(q *fifo, msg any, borrowed bool) {
	m.mu.Lock()
	q.items = append(q.items, msg)
	idle := !m.running
	m.running = true
	m.mu.Unlock()
	if idle {
		m.run(borrowed)
	}
}

func (m *mailbox) run(borrowed bool) {
	for handled := 0; ; handled++ {
		msg, system, ok := m.next()
		if !ok {
			return
		}
		if borrowed && (handled == loan || !m.brief(msg)) {
			go func() {
				allowPreemption()
				m.invoke(msg, system)
				m.run(false)
			}()
			return
		}
		m.invoke(msg, system)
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
	if m.running = !m.suspended && m.user.len() > 0; m.running {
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

// allowPreemption wakes the runtime's monitor thread, which sleeps while the process is idle and until
// an ordinary system call. Brief work makes none, but long work must be open to preemption.
func allowPreemption() { _, _, _ = syscall.Syscall(syscall.SYS_GETPID, 0, 0, 0) }
