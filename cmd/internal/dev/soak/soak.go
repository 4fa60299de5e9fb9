// Package soak abuses a private daemon, and checks all that it says against a model.
//
// The run is five laps. In each, clients play random scenes while actors are
// crashed, and in two of them the worker is killed as well. The others keep
// their worker, since a leak would die with it. After each lap the daemon is
// brought to the same state of rest, where it must hold no more than before.
// Episodes follow, each on a daemon of its own.
package soak

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/deskbrid/deskbrid/cmd/internal/dev/testdaemon"
)

// Options says how to soak.
type Options struct {
	Binary   string // deskbrid
	Duration time.Duration
	Seed     uint64 // fixes each client's choices, though not how they interleave
	Clients  int
}

// soak is the run against one daemon. The first failed check cancels ctx, with the failure as its cause.
type soak struct {
	Options
	ctx    context.Context
	abort  context.CancelCauseFunc
	out    io.Writer
	daemon *testdaemon.Daemon
	limit  int // of processes, and of terminals

	outages              outages
	injecting            sync.Mutex // held by whoever crashes an actor or replaces the worker during a lap
	crashed              sync.Map   // the paths of children's actors
	processes, terminals pidList
	*counters
}

// Run reports its progress to out, and returns the first promise that the daemon broke.
func Run(ctx context.Context, out io.Writer, o Options) error {
	if o.Duration <= 0 || o.Clients < 1 || o.Clients > 1000 {
		return errors.New("--duration must be above 0, and --clients from 1 to 1000")
	}
	fmt.Fprintf(out, "%d clients for %v, with seed %d\n", o.Clients, o.Duration, o.Seed)
	counts := &counters{counts: map[string]int64{}}
	// The limit is below the number of clients, so that they race for the last slot.
	s := &soak{Options: o, out: out, counters: counts, limit: max(4, o.Clients/3)}
	err := s.withDaemon(ctx, testdaemon.Options{Binary: o.Binary}, (*soak).runLaps)
	if ctx.Err() == nil {
		err = errors.Join(err, s.runEpisodes(ctx))
	}
	counts.print(out)
	if err != nil {
		return fmt.Errorf("with seed %d: %w", o.Seed, err)
	}
	fmt.Fprintln(out, "every check held")
	return nil
}

// The log must show no problem other than the panics that the soak injected, and no answer to a question.
var (
	injectedPanic = regexp.MustCompile(`(?m)^.*"reason":"debug\.crash.*\n`)
	logProblem    = regexp.MustCompile(`(?m)^(panic: |fatal error: |WARNING: DATA RACE|` +
		`.*(actor panicked|system call failed|exited with status|` + hiddenAnswer + `))`)
)

// config has a pattern that no request matches, and that has no literal prefix to speed up its search.
const config = `process.max_tracked = %d
terminal.max_sessions = %[1]d
process.stop_timeout_ms = 100
history.max_run_size = %d
confirm.patterns = ['(?i)\bnever\s+sent\b']
`

// withDaemon starts a daemon for body, and checks how it stops and what it logged.
func (s *soak) withDaemon(ctx context.Context, o testdaemon.Options, body func(*soak)) (err error) {
	o.Config, o.Flags = fmt.Sprintf(config, s.limit, maxRunSize)+o.Config, []string{"--allow-faults"}
	s.daemon, err = testdaemon.Start(ctx, o)
	if err != nil {
		return err
	}
	s.ctx, s.abort = context.WithCancelCause(ctx)
	defer s.abort(nil)
	var main sync.WaitGroup
	main.Go(func() { body(s) })
	main.Wait()

	err = errors.Join(context.Cause(s.ctx), s.daemon.Stop())
	if strays, _ := s.daemon.Strays(); strays != nil { // awaitStableUsage would have met the same error
		err = errors.Join(err, fmt.Errorf("the daemon left processes behind:\n%s", strings.Join(strays, "\n")))
	}
	log := injectedPanic.ReplaceAllString(s.daemon.Log(), "")
	if at := logProblem.FindStringIndex(log); at != nil {
		err = errors.Join(err, fmt.Errorf("the daemon logged:\n%.8000s", log[at[0]:]))
	} else if err != nil && ctx.Err() == nil {
		err = fmt.Errorf("%w\nthe daemon's log ends:\n%s", err, log[max(0, len(log)-2000):])
	}
	_ = s.daemon.Close() // Stop has said how it ended
	return err
}

func (s *soak) runLaps() {
	killing := []bool{false, true, true, false, false}
	users := make([]*user, s.Clients)
	for i := range users {
		users[i] = s.newUser(fmt.Sprint("c", i), uint64(i))
	}
	inspector := s.newUser("janitor", 1<<32)
	first, afterFirstLap := inspector.measureAtRest(nil), usage{}
	fmt.Fprintf(s.out, "at the start: %v\n", first)
	for lap, kills := range killing {
		slowest := s.withBystander(func() { s.runLap(users, kills, inspector.rng) })
		s.notePing(slowest)
		now := inspector.measureAtRest(&first)
		fmt.Fprintf(s.out, "after lap %d: %v; the slowest ping took %v\n", lap+1, now, slowest)
		if lap == 0 {
			afterFirstLap = now
		}
		s.check(now.checkMemoryGrowth(afterFirstLap))
	}
}

// runLap runs the clients and the fault injector for one lap. Scenes that have begun are played to their end.
func (s *soak) runLap(users []*user, kills bool, rng *rand.Rand) {
	lap, cancel := context.WithTimeout(s.ctx, s.Duration/5)
	defer cancel()
	var all sync.WaitGroup
	for _, u := range users {
		all.Go(func() { u.play(lap) })
	}
	all.Go(func() { s.newUser("vandal", rng.Uint64()).injectFaults(lap, kills) })
	all.Go(func() { s.newUser("warden", 0).watchLimits(lap) })
	all.Wait()
	s.check(context.Cause(s.ctx))
}

// check ends the soak and the calling goroutine if err is not nil, as a test's Fatal does.
func (s *soak) check(err error) {
	if err != nil {
		s.abort(err)
		runtime.Goexit()
	}
}

// counters counts what happened, so that a run shows how much it proved.
type counters struct {
	mu          sync.Mutex
	counts      map[string]int64
	slowestPing time.Duration
}

func (t *counters) count(what string, n int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.counts[what] += n
}

func (t *counters) notePing(took time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.slowestPing = max(t.slowestPing, took)
}

func (t *counters) print(out io.Writer) {
	for _, what := range slices.Sorted(maps.Keys(t.counts)) {
		fmt.Fprintf(out, "%12d  %s\n", t.counts[what], what)
	}
	fmt.Fprintf(out, "the slowest ping of all took %v; the aim is under 250ms\n", t.slowestPing)
}
