// Package bench runs the same work through deskbrid and its peers, and compares them.
//
// Absolute times swing with the machine's load, so the sides of a row take
// turns, round after round, and what counts is the ratio of their medians.
package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/deskbrid/deskbrid/messages"
)

// Options says what to measure.
type Options struct {
	Binary  string   // deskbrid
	Rows    []string // all, if empty
	Rounds  int      // each row's own number, if 0
	Alone   bool     // leave out the peers
	Profile string   // where to save the worker's profile
}

// row is one line of a table.
type row struct {
	name, work string
	method     string // one sentence
	unit       unit
	sides      []side  // deskbrid's comes first
	target     float64 // the most that deskbrid may take: a ratio to the baseline side, or else in unit
	baseline   string
	fresh      bool // each sample starts its own server, so nothing is warmed up
	rounds     int  // if not the usual number

	scaling *scaling // in place of sides and a target, for a row of the scaling table
}

// side is one way to do a row's work. prepare sets it up, and returns the sampler that measures one round.
type side struct {
	name    string
	prepare func(*trial) sampler
}

type sampler func() float64

// The names of the sides that have a column.
const (
	ours    = "deskbrid"
	tmux    = "tmux"
	barePTY = "bare PTY"
)

var rows = []*row{
	cliRow, echoRow, echoBesideRow, trueRow, screenRow, openRow, logCPURow, seqCPURow, colourCPURow, logWallRow,
	runRow, listRow, memoryRow,
	restartRow, trueBareRow, promptRow, scrollbackRow, idleThreadsRow, idleCPURow, peakRow, confirmRow,
	workspacesRow, watchedRow,
	historyStartRow, historyListRow, historyGrepRow, historyMemoryRow,
	scaleTerminalsRow, scaleProcessesRow, scaleServicesRow, scaleServiceListRow, scalePortsRow,
	scaleWaitersRow, scaleConnectionsRow, scaleScrollbackRow,
}

func choose(names []string) (chosen []*row, err error) {
	var known []string
	for _, r := range rows {
		known = append(known, r.name)
	}
	for _, name := range names {
		i := slices.Index(known, strings.ToLower(strings.TrimSpace(name)))
		if i < 0 {
			return nil, fmt.Errorf("there is no row %q; the rows are %s", name, strings.Join(known, ", "))
		}
		chosen = append(chosen, rows[i])
	}
	if chosen == nil {
		return rows, nil
	}
	return chosen, nil
}

// Run prints the tables, each row as soon as it is measured. A row that fails does not stop the others.
func Run(ctx context.Context, out io.Writer, o Options) error {
	chosen, err := choose(o.Rows)
	switch {
	case err != nil:
		return err
	case o.Rounds < 0:
		return errors.New("--rounds must not be negative")
	case o.Profile != "" && (len(chosen) != 1 || !chosen[0].canProfile()):
		return errors.New("--profile needs one row in --rows, " +
			"and one of the first table that measures memory or keeps its worker from round to round")
	}
	// Children get Go's raised limit on descriptors only once it has been set by hand.
	var limit syscall.Rlimit
	err = cmp.Or(syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit), syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit))
	if err != nil {
		return err
	}
	var failures []error
	for i, r := range chosen {
		if i == 0 {
			fmt.Fprint(out, r.heading())
		} else if r.heading() != chosen[i-1].heading() {
			fmt.Fprint(out, "\n", r.heading())
		}
		var line string
		err := runTrial(ctx, o, func(t *trial) { line = r.run(t) })
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case err != nil:
			failures = append(failures, fmt.Errorf("%s: %w", r.name, err))
		default:
			fmt.Fprintln(out, line)
		}
	}
	return errors.Join(failures...)
}

func (r *row) canProfile() bool { return r.scaling == nil && (!r.fresh || r.unit == inBytes) }

// run measures a row, and returns its line.
func (r *row) run(t *trial) string {
	if r.scaling != nil {
		return r.scalingLine(r.scaling.measure(t))
	}
	return r.line(r.measure(t))
}

// samples holds each side's figures, one a round.
type samples map[string][]float64

func (r *row) measure(t *trial) samples {
	sides := r.sides
	if t.Alone {
		sides = sides[:1]
	}
	samplers := map[string]sampler{}
	for _, s := range sides {
		samplers[s.name] = s.prepare(t)
		if !r.fresh {
			samplers[s.name]()
		}
	}
	taken, order := samples{}, slices.Sorted(maps.Keys(samplers))
	for range cmp.Or(t.Rounds, r.rounds, 7) {
		for _, name := range order {
			t.resetWatchdog()
			taken[name] = append(taken[name], samplers[name]())
		}
		order = append(order[1:], order[0]) // no side always goes first
	}
	if t.Profile != "" && !r.fresh {
		profile(t, samplers[ours])
	}
	return taken
}

// profile repeats deskbrid's side under the profiler. It runs after the rounds, because profiling would slow them.
func profile(t *trial, sample sampler) {
	d, saved := t.profiled, make(chan error, 1)
	go func() { saved <- d.saveProfile(&messages.DebugProfile{Kind: "cpu"}) }()
	for len(saved) == 0 {
		sample()
	}
	t.check(<-saved)
}

// timed returns how long f took, in seconds.
func timed(f func()) float64 {
	began := time.Now()
	f()
	return time.Since(began).Seconds()
}

// repeat returns n samples.
func repeat(n int, sample sampler) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = sample()
	}
	return values
}

// medianTime returns a sampler of the median time of n calls.
func medianTime(n int, f func()) sampler {
	return func() float64 { return median(repeat(n, func() float64 { return timed(f) })) }
}

func median(values []float64) float64 { return quantile(values, 0.5) }

// quantile interpolates between the two nearest ranks.
func quantile(values []float64, q float64) float64 {
	sorted, rank := slices.Sorted(slices.Values(values)), q*float64(len(values)-1)
	below := int(rank)
	above := min(below+1, len(sorted)-1)
	return sorted[below] + (rank-float64(below))*(sorted[above]-sorted[below])
}
