package process

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/actors/actortest"
	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/actors/host/proc"
	"github.com/deskbrid/deskbrid/actors/internal/child"
	"github.com/deskbrid/deskbrid/actors/internal/node"
	"github.com/deskbrid/deskbrid/messages"
)

const (
	grace     = 3 * time.Second
	killLimit = time.Hour
	nextLook  = 20 * time.Millisecond // a stop looks at its tree at least this often
)

// fixture is the actor of a real process, on a manual clock. Its stops go to a fake tree, which dies when told to.
type fixture struct {
	t      *testing.T
	clock  *actortest.Clock
	client *actortest.Client
	handle *host.Handle
	node   *node.Node
	calls  []*actortest.Call

	// These belong to the actor's goroutine.
	actor    *actor
	treeDead bool
	signals  []string
}

// inActor is a message that runs in the actor.
type inActor func()

// testActor is the process actor, except that it takes inActor, and stays reachable once it is closed.
type testActor struct{ *actor }

func (a testActor) Receive(msg any) {
	if f, ok := msg.(inActor); ok {
		f()
		return
	}
	a.actor.Receive(msg)
}

type supervisor struct{}

func (supervisor) Receive(any)             {}
func (supervisor) Vitals() messages.Vitals { return messages.Vitals{} }

func newFixture(t *testing.T) *fixture {
	f := &fixture{t: t, clock: actortest.NewClock()}
	f.client = actortest.NewClient(f.clock)
	env := child.Env{Config: messages.DefaultConfig(), Host: actortest.NewHost(t)}
	spec := child.Spec{KillAfter: messages.MillisOf(killLimit)}
	spec.Command, spec.Args = "sleep", []string{"300"}
	var err error
	if f.handle, err = env.Host.Open(spec.Plan(child.KindProcess, "key")); err != nil {
		t.Fatal(err)
	}
	node.NewSystem(zerolog.Nop(), f.clock).Root("root", "root", func(root *node.Node) node.Behavior {
		env.Events, env.Supervisor = root, root
		f.node = root.Spawn("process", "process", node.Restartable, func(n *node.Node) node.Behavior {
			self := &child.Self{Env: env, Node: n, Handle: f.handle, Spec: spec}
			a := &actor{self: self, output: child.NewOutput(self), waiters: child.NewWaiters(self)}
			a.input = child.NewInput(self, &stdin{self: self})
			a.life = &Lifecycle{self: self, output: a.output, waiters: a.waiters, onExit: a.input.Close, trees: f}
			a.life.restore()
			f.actor = a
			return testActor{a}
		})
		return supervisor{}
	})
	f.do(func() {})
	return f
}

func (f *fixture) WholeTree() host.Tree        { return f }
func (f *fixture) OnlyProcess() host.Tree      { return f }
func (f *fixture) Members() []int              { return nil }
func (f *fixture) Surveyed(*proc.Survey) []int { return nil }

func (f *fixture) Ports(*proc.Survey) (ports, hidden []int) { return nil, nil }

func (f *fixture) Signaller(first unix.Signal) host.Signaller { return &signaller{f: f, first: first} }

// signaller notes each signal once, as the real one sends it once.
type signaller struct {
	f           *fixture
	first, sent unix.Signal
}

func (s *signaller) Resume(proc.Mark) { s.sent = s.first }
func (s *signaller) Hidden() []int    { return nil }
func (s *signaller) Close()           {}

func (s *signaller) Step(kill bool) ([]int, error) {
	if s.f.treeDead {
		return nil, nil
	}
	signal := s.first
	if kill {
		signal = unix.SIGKILL
	}
	if signal != s.sent && signal != 0 {
		s.sent, s.f.signals = signal, append(s.f.signals, string(messages.SignalOf(signal)))
	}
	return []int{s.f.handle.Pid}, nil
}

// do runs a function in the actor, after all that it has been sent. If the actor has stopped, it runs here.
func (f *fixture) do(run func()) {
	done := make(chan struct{})
	f.node.Tell(inActor(func() {
		run()
		close(done)
	}))
	actortest.Await(f.t, "the actor", func() bool {
		select {
		case <-done:
			return true
		default:
			return f.handle.Process.Control(func(int) error { return nil }) != nil // Only OnStop closes the pidfd.
		}
	})
	select {
	case <-done:
	default:
		run()
	}
}

func (f *fixture) advance(d time.Duration) {
	f.clock.Advance(d)
	f.do(func() {})
}

func (f *fixture) request(action, params string) {
	call := f.client.NewCall(f.t, fmt.Sprintf(`{"type":"process.%s","pid":%d%s}`, action, f.handle.Pid, params))
	f.calls = append(f.calls, call)
	f.node.Tell(call.Call)
}

var events = map[string]func(*fixture){
	"stop":      func(f *fixture) { f.request("stop", "") },
	"stop, INT": func(f *fixture) { f.request("stop", `,"signal":"INT"`) },
	"stop once": func(f *fixture) { f.request("stop", `,"once":true`) },
	"signal":    func(f *fixture) { f.request("signal", `,"signal":"CONT"`) },
	"wait":      func(f *fixture) { f.request("wait", "") },
	"write":     func(f *fixture) { f.request("write", `,"data":"x"`) },
	"halt":      func(f *fixture) { f.node.Tell(child.Halt{Grace: grace}) },
	"retire":    func(f *fixture) { f.node.Tell(child.Retire{}) },
	"leave":     func(f *fixture) { f.client.Leave() },
	"shutdown, then halt": func(f *fixture) {
		f.node.Tell(child.Shutdown{})
		f.node.Tell(child.Halt{Grace: grace})
	},
	"exit": func(f *fixture) {
		_ = f.handle.Process.Signal(unix.SIGKILL) // It may have exited.
		actortest.Await(f.t, "the exit", func() bool { return f.handle.Exit() != nil })
		f.node.Tell(child.Woken{})
	},
	"tree dies": func(f *fixture) {
		f.do(func() { f.treeDead = true })
		f.advance(nextLook)
	},
	"grace nearly ends": func(f *fixture) { f.advance(grace - time.Millisecond) },
	"grace ends":        func(f *fixture) { f.advance(grace) },
	"KILL fails": func(f *fixture) {
		f.advance(grace)
		f.advance(2 * time.Second)
	},
	"kill_after": func(f *fixture) { f.advance(killLimit + time.Minute) },
	"crash": func(f *fixture) {
		crash := f.client.NewCall(f.t, `{"type":"debug.crash","path":"process"}`)
		f.node.Crash(crash.Call)
		crash.Await(f.t)
	},
}

// paths has the events that lead to each state.
var paths = map[state][]string{
	running: {}, stopping: {"stop"}, sweeping: {"stop", "exit"}, exited: {"exit"}, closed: {"exit", "retire"},
}

// outcomes has what each event leads to: the state, the signals that were sent, and the answers that were given.
// An event that is not listed must change nothing. A closed actor is sent no requests, since its supervisor has
// forgotten it.
var outcomes = map[state]map[string]string{
	running: {
		"stop": "stopping TERM", "stop, INT": "stopping INT", "stop once": "running TERM ok", "halt": "stopping TERM",
		"shutdown, then halt": "stopping", "kill_after": "stopping TERM", "exit": "exited",
		"signal": "running ok", "write": "running invalid_params",
	},
	stopping: {
		"stop, INT": "stopping INT", "stop once": "stopping TERM ok", "exit": "sweeping",
		"grace ends": "stopping KILL", "KILL fails": "running KILL timeout", "kill_after": "stopping KILL",
		"signal": "stopping ok", "write": "stopping invalid_params",
	},
	sweeping: {
		"stop, INT": "sweeping INT", "stop once": "sweeping TERM ok", "tree dies": "exited ok",
		"grace ends": "sweeping KILL", "KILL fails": "exited KILL timeout", "kill_after": "sweeping KILL",
		"signal": "sweeping exited", "write": "sweeping exited", "wait": "sweeping ok",
	},
	exited: {
		"stop": "sweeping TERM", "stop, INT": "sweeping INT", "stop once": "exited TERM ok", "halt": "sweeping TERM",
		"shutdown, then halt": "sweeping", "kill_after": "sweeping TERM", "retire": "closed",
		"signal": "exited exited", "write": "exited exited", "wait": "exited ok",
	},
	closed: {},
}

// play applies events, and returns the state and what they caused.
func (f *fixture) play(names ...string) string {
	for _, name := range names {
		events[name](f)
		f.do(func() {})
	}
	var words []string
	f.do(func() { words, f.signals = append([]string{string(f.actor.life.state)}, f.signals...), nil })
	for i, call := range f.calls {
		if call != nil && call.Outcome() != "" {
			words, f.calls[i] = append(words, call.Outcome()), nil
		}
	}
	return strings.Join(words, " ")
}

func TestProcessDecidesEveryEventInEveryState(t *testing.T) {
	for from, path := range paths {
		for event := range events {
			t.Run(string(from)+"/"+event, func(t *testing.T) {
				f := newFixture(t)
				if reached := f.play(path...); !strings.HasPrefix(reached, string(from)) {
					t.Fatalf("%q led to %q", path, reached)
				}
				if got, want := f.play(event), cmp.Or(outcomes[from][event], string(from)); got != want {
					t.Errorf("got %q, want %q", got, want)
				}
			})
		}
	}
}

func TestStopRunsToItsEndWhateverComesBetween(t *testing.T) {
	for story, want := range map[string]string{
		"stop; tree dies; exit":                          "exited TERM ok",
		"stop; stop; exit; tree dies":                    "exited TERM ok ok",
		"stop; leave; exit; tree dies":                   "exited TERM ok",
		"stop; retire; exit; tree dies":                  "closed TERM ok",
		"stop; crash; grace ends; exit; tree dies":       "exited TERM KILL ok",
		"stop; grace nearly ends; stop; tree dies; exit": "exited TERM ok ok",
		"wait; kill_after; exit":                         "sweeping TERM",
		"wait; kill_after; exit; tree dies":              "exited TERM ok",
	} {
		if got := newFixture(t).play(strings.Split(story, "; ")...); got != want {
			t.Errorf("%s: got %q, want %q", story, got, want)
		}
	}
}
