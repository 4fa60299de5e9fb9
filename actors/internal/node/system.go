// Package node is the runtime that every actor runs on. On top of protoactor it adds a mailbox that can run inline,
// timers on an injected clock, parked requests, tracing, and a restart budget.
//
// No actor waits. A request that cannot be answered yet is parked, and a timeout, an exit or new output
// arrives as a message like any other.
package node

import (
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/rs/zerolog"
)

// System is the actor system, and the register of its nodes.
type System struct {
	actors  *actor.ActorSystem
	log     zerolog.Logger
	clock   Clock
	tracers atomic.Pointer[[]*tracer] // nil while nobody traces
	slots   slots

	mu      sync.Mutex
	nodes   map[*Node]struct{}
	routers []*Node // the root, and the Routers right below it
	serial  uint64
}

// NewSystem returns a system with no actors.
func NewSystem(log zerolog.Logger, clock Clock) *System {
	// Below warnings, the library logs whole messages, which may hold a password.
	logger := slog.New(zerolog.NewSlogHandler(log.Level(zerolog.WarnLevel)))
	s := &System{log: log, clock: clock, slots: make(slots, maxBusyActors), nodes: map[*Node]struct{}{}}
	s.actors = actor.NewActorSystem(actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger { return logger }))
	return s
}

// Root starts the top of the tree, which is a Router.
func (s *System) Root(name, kind string, build func(*Node) Behavior) *Node {
	n := &Node{system: s, path: name, options: Options{Kind: kind, Role: Router, Build: build}}
	s.actors.Root.Copy().WithGuardian(strategy{}).Spawn(n.props())
	return n
}

// Count returns how many actors of a kind there are.
func (s *System) Count(kind string) (count int) {
	for _, n := range s.all() {
		if n.options.Kind == kind {
			count++
		}
	}
	return count
}

func (s *System) register(n *Node) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.serial++
	n.serial, s.nodes[n] = s.serial, struct{}{}
	if n.options.Role == Router && (n.parent == nil || n.parent.parent == nil) {
		s.routers = append(s.routers, n)
	}
}

func (s *System) unregister(n *Node) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.nodes, n)
}

func (s *System) all() []*Node {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.nodes))
}
