package history

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/deskbrid/deskbrid/actors/internal/history/store"
	"github.com/deskbrid/deskbrid/actors/internal/text"
	"github.com/deskbrid/deskbrid/messages"
)

const (
	// At most this many searches run at once, and as many other requests. That bounds their CPU and memory.
	maxQueries = 2
	// A row of history.list has this many matches, within so many bytes.
	maxMatches, maxMatchBytes = 3, 1 << 10
	// searchPage is how many rows a list with grep takes from the store at a time.
	searchPage = 256
)

// queries answers requests from the store. Its methods block, and are safe in any goroutine.
type queries struct {
	store            *store.Store
	searches, others chan struct{} // semaphores
}

func newQueries(s *store.Store) *queries {
	return &queries{s, make(chan struct{}, maxQueries), make(chan struct{}, maxQueries)}
}

// answer answers a call. The unstored rows are newer than any that the store has of the same runs.
func (q *queries) answer(call *messages.Call, unstored map[messages.RunID]store.Run) {
	defer call.Fail(messages.Internal.Errorf("the history failed while it had this request")) // Only after a panic.
	ctx := call.Peer.Context()
	var reply any
	var err error
	switch r := call.Request.(type) {
	case *messages.HistoryList:
		defer q.awaitTurn(r.Grep)()
		reply, err = q.list(ctx, r)
	case *messages.HistoryRead:
		defer q.awaitTurn(r.Grep)()
		reply, err = q.read(ctx, r, unstored)
	case *messages.HistoryDelete:
		defer q.awaitTurn("")()
		reply, err = q.delete(r)
	}
	switch _, coded := errors.AsType[*messages.Error](err); {
	case ctx.Err() != nil && call.Action.Is(messages.Query):
		call.Cancel()
	case err != nil && !coded:
		q.store.Report(err)
		call.Fail(messages.Unsupported.Errorf("%v", err))
	default:
		call.Finish(reply, err)
	}
}

func (q *queries) awaitTurn(grep messages.Pattern) (done func()) {
	turns := q.others
	if grep != "" {
		turns = q.searches
	}
	turns <- struct{}{}
	return func() { <-turns }
}

func (q *queries) list(ctx context.Context, r *messages.HistoryList) (*messages.Runs, error) {
	filter := store.Filter{
		ID: r.RunID, Workspace: r.InWorkspace, Command: r.Command, Failed: r.Failed,
		NewerThan: r.NewerThan, Before: r.Before,
	}
	reply := &messages.Runs{Runs: []messages.RunRow{}}
	if r.Grep == "" {
		runs, err := q.store.Runs(filter, r.MaxRuns)
		for _, run := range runs {
			reply.Runs = append(reply.Runs, run.Row())
		}
		return reply, err
	}
	search := text.NewSearch(r.Grep.Regexp(), 0, maxMatchBytes)
	for ctx.Err() == nil {
		runs, err := q.store.Runs(filter, searchPage)
		if len(runs) == 0 || err != nil {
			return reply, err
		}
		for _, run := range runs {
			row := run.Row()
			if row.Matches, err = q.matches(ctx, &run, search); row.Matches != nil {
				reply.Runs = append(reply.Runs, row)
			}
			if len(reply.Runs) == r.MaxRuns || err != nil {
				return reply, err
			}
			filter.Before = run.ID
		}
	}
	return nil, ctx.Err()
}

// matches returns the first few lines of a run that match.
func (q *queries) matches(ctx context.Context, run *store.Run, search *text.Search) (lines []string, _ error) {
	r := reader{store: q.store, run: run, stream: store.Both, from: run.From.In(store.Both)}
	found, err := r.grep(ctx, search)
	if search.Cut() { // The notices of what is left out have lines of their own.
		found.Data = strings.ReplaceAll(strings.TrimSuffix(found.Data, "\n"), "\n", " ")
	}
	for line := range strings.Lines(found.Data) {
		lines = append(lines, strings.TrimSuffix(line, "\n"))
	}
	return lines[:min(len(lines), maxMatches)], err
}

func (q *queries) read(
	ctx context.Context, r *messages.HistoryRead, unstored map[messages.RunID]store.Run,
) (*messages.Output, error) {
	run, failing := unstored[r.RunID]
	if !failing {
		runs, err := q.store.Runs(store.Filter{ID: r.RunID}, 1)
		if err != nil {
			return nil, err
		}
		if len(runs) == 0 {
			return nil, messages.NotFound.Errorf("cannot read %.64q: the history has no such run", r.RunID)
		}
		run = runs[0]
	}
	stream := store.Stream(slices.Index([]string{"stdout", "stderr"}, r.Stream))
	return (&reader{store: q.store, run: &run, stream: stream, failing: failing}).answer(ctx, r)
}

func (q *queries) delete(r *messages.HistoryDelete) (*messages.Deleted, error) {
	filter := store.Filter{ID: r.RunID, Workspace: r.InWorkspace, OlderThan: r.OlderThan}
	if r.RunID != "" {
		runs, err := q.store.Runs(filter, 1)
		if err != nil {
			return nil, err
		}
		// What the commands of a terminal printed is part of its output.
		if len(runs) == 1 && runs[0].Kind == messages.TerminalKind && runs[0].State != messages.RunRunning {
			filter = store.Filter{Tape: r.RunID}
		}
	}
	counts, err := q.store.Delete(filter)
	return &counts, err
}
