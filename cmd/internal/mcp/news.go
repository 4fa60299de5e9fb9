package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/cmd/internal/remote"
	"github.com/deskbrid/deskbrid/messages"
)

const (
	// lookupWait is the most that a look at the lists may add to a call. News that it misses is for the next.
	lookupWait = 5 * time.Second
	maxNews    = 5
)

// news tells the model once of each thing in its workspace that has failed, ended or begun to ask. It compares lists
// and follows no events, so a restart of the worker between two calls hides nothing.
type news struct {
	client *client.Client

	mu   sync.Mutex
	told map[string]fact // by key; nil until the first call
	// shown has the runs whose end a result has shown, until a list has shown it too.
	shown map[messages.RunID]bool
	// awaited has what each call in flight is about. Other results leave that to it.
	awaited map[any]topic
	// since is set if no daemon ran at the first call. The runs before it are an earlier daemon's.
	since time.Time
}

// A fact is one thing that is true of a service, a terminal or a run. Its text, if it has one, is reported when its key
// is first seen.
type fact struct {
	key, text string
	gone      string // the news when it no longer holds
	run       messages.RunID
	terminal  [2]string // its id and its name
	service   string
	// These say that it is a program's prompt, the end of a service, or a process outside any terminal.
	asks, ended, process bool
}

// A topic selects facts.
type topic func(fact) bool

func anything(fact) bool { return true }

func aboutService(name string) topic {
	return func(f fact) bool { return name != "" && f.service == name }
}

// aboutTerminal takes an id, a name or a full name.
func aboutTerminal(name string) topic {
	if _, short, full := messages.SplitName(name); full {
		name = short
	}
	return func(f fact) bool { return name != "" && slices.Contains(f.terminal[:], name) }
}

// aboutTerminalNow leaves out the ends of runs, since the result of one run says nothing of the one before it.
func aboutTerminalNow(name string) topic {
	return func(f fact) bool { return f.run == "" && aboutTerminal(name)(f) }
}

// reported is what a result tells the model by itself.
type reported struct {
	runs   []messages.RunID // have ended
	topics []topic
	// running is a run that it says goes on. If that has just ended, the next result says so.
	running messages.RunID
}

func reporting(topics ...topic) reported { return reported{topics: topics} }

func (f fact) isIn(topics []topic) bool {
	return slices.ContainsFunc(topics, func(selects topic) bool { return selects(f) })
}

func newNews(c *client.Client) *news {
	return &news{client: c, shown: map[messages.RunID]bool{}, awaited: map[any]topic{}}
}

// begin notes what was so before the first call, which is no news. A nil news has none. It fails only if the host
// cannot be reached, so that one call makes only one attempt to log in.
func (n *news) begin(ctx context.Context) error {
	if n == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, lookupWait)
	defer cancel()
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.told != nil {
		return nil
	}
	switch facts, err := n.gather(ctx); {
	case err == nil:
		n.compare(facts, nil)
	case errors.Is(err, client.ErrNoDaemon):
		n.told, n.since = map[string]fact{}, time.Now().Truncate(time.Millisecond)
	case errors.Is(err, remote.ErrUnreachable):
		return err
	}
	return nil
}

// reserve keeps a topic out of other results until this caller takes its news.
func (n *news) reserve(caller any, about topic) {
	if n == nil {
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.awaited[caller] = about
}

// take returns a sentence for each new fact. The failure, which may be nil, is the call's own.
func (n *news) take(ctx context.Context, caller any, result reported, failure error) []string {
	if n == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, lookupWait)
	defer cancel()
	n.mu.Lock()
	defer n.mu.Unlock()
	n.awaited[caller] = func(f fact) bool { return result.running != "" && f.run == result.running }
	defer delete(n.awaited, caller)
	// The result of a cancelled call reaches nobody.
	if errors.Is(ctx.Err(), context.Canceled) || errors.Is(failure, remote.ErrUnreachable) {
		return nil
	}
	for _, run := range result.runs {
		if run != "" {
			n.shown[run] = true
		}
	}
	facts, err := n.gather(ctx)
	if err != nil {
		return nil
	}
	sentences := n.compare(facts, result.topics)
	maps.DeleteFunc(n.shown, func(run messages.RunID, _ bool) bool {
		return n.hasTold(string(run)) || len(n.shown) > maxCalls
	})
	if more := len(sentences) - maxNews; more > 1 {
		sentences = append(sentences[:maxNews], fmt.Sprintf("%d more commands or services have ended or ask.", more))
	}
	return sentences
}

func (n *news) hasTold(key string) bool {
	_, told := n.told[key]
	return told
}

// compare returns what has changed since the last facts, and remembers these in their place.
func (n *news) compare(facts []fact, covered []topic) (sentences []string) {
	now, reserved := map[string]fact{}, slices.Collect(maps.Values(n.awaited))
	for _, f := range facts {
		_, repeated := now[f.key]
		switch {
		case repeated:
			continue
		case f.text == "", n.told == nil, n.hasTold(f.key), n.shown[f.run], f.isIn(covered):
		case f.isIn(reserved):
			continue
		default:
			sentences = append(sentences, f.text)
		}
		now[f.key] = f
	}
	for _, key := range slices.Sorted(maps.Keys(n.told)) {
		_, holds := now[key]
		switch f := n.told[key]; {
		case holds, f.isIn(covered):
		case f.isIn(reserved):
			now[key] = f
		case f.gone != "":
			sentences = append(sentences, f.gone)
		}
	}
	n.told = now
	return sentences
}

// gather returns the facts, the most pressing first.
func (n *news) gather(ctx context.Context) (facts []fact, _ error) {
	own := messages.Narrowed{InWorkspace: &n.client.Origin.Workspace}
	services, err := client.Retry(ctx, n.client, &messages.ServiceList{Narrowed: own})
	if err != nil {
		return nil, err
	}
	terminals, err := client.Retry(ctx, n.client, &messages.TerminalList{Narrowed: own, All: true})
	if err != nil {
		return nil, err
	}
	runs, err := n.runs(ctx, own)
	for _, row := range services.Services {
		facts = append(facts, serviceFacts(row)...)
	}
	for _, row := range terminals.Sessions {
		facts = append(facts, terminalFacts(row)...)
	}
	for _, row := range runs {
		facts = append(facts, n.runFacts(row)...)
	}
	return facts, err
}

// runs returns the newest runs, and the older ones that were still running at the last call.
func (n *news) runs(ctx context.Context, own messages.Narrowed) ([]messages.RunRow, error) {
	newest, err := client.Retry(ctx, n.client, &messages.HistoryList{Narrowed: own})
	if errors.Is(err, messages.Unsupported) { // Without the history there is no news of processes.
		return nil, nil
	}
	runs := orEmpty(newest).Runs
	for _, f := range n.told {
		listed := slices.ContainsFunc(runs, func(row messages.RunRow) bool { return row.RunID == f.run })
		if err == nil && !listed && f.key == runningKey(f.run) {
			var older *messages.Runs
			older, err = client.Retry(ctx, n.client, &messages.HistoryList{RunID: f.run})
			runs = append(runs, orEmpty(older).Runs...)
		}
	}
	return runs, err
}

func runningKey(run messages.RunID) string { return keyOf("running", run) }

func keyOf(parts ...any) string { return fmt.Sprintf("%#v", parts) }

func serviceFacts(row messages.ServiceRow) []fact {
	// A service that somebody stops has no reason for its end, and one whose daemon was stopped has no row.
	alive := fact{service: row.Name, key: "alive " + row.Name, gone: "The service " + row.Name + " has been stopped."}
	f := fact{service: row.Name, ended: row.State.Ended()}
	switch {
	case f.ended && row.EndReason == "":
		return nil
	case f.ended:
		f.key = keyOf("service", row.Name, row.RunID, row.Restarts)
		f.text = fmt.Sprintf("The service %s has %s: %s.", row.Name, row.State, clipShort(row.EndReason))
		alive.gone = ""
	case row.ExitCode == nil:
		return []fact{alive}
	default:
		restarts := row.Restarts
		if row.State == messages.ServiceBackoff { // It is the same news once it is running again.
			restarts++
		}
		f.key = keyOf("restart", row.Name, restarts)
		f.text = fmt.Sprintf("The service %s exited with %d, and is started again.", row.Name, *row.ExitCode)
	}
	return []fact{f, alive}
}

func terminalFacts(row messages.TerminalRow) (facts []fact) {
	add := func(key string, run messages.RunID, format string, args ...any) {
		text := "In the terminal " + cmp.Or(row.Name, row.ID) + ", " + fmt.Sprintf(format, args...)
		facts = append(facts, fact{key: key, text: text, run: run, terminal: [2]string{row.ID, row.Name}})
	}
	last := orEmpty(row.LastRun)
	if last.ExitCode != nil {
		add(cmp.Or(string(last.RunID), keyOf(row.ID, last.Command, *last.ExitCode)), last.RunID,
			"%q has ended with %d.", clipShort(last.Command), *last.ExitCode)
	}
	switch {
	case row.Exited && row.ExitCode != nil && last.ExitCode == nil:
		add(row.ID, "", "%q has ended with %d.", clipShort(row.Command), *row.ExitCode)
	case row.State == messages.StateInput && row.Prompt != nil:
		add(keyOf(row.ID, last.RunID, *row.Prompt), "", "a program waits for input at %q.", clipShort(*row.Prompt))
		facts[len(facts)-1].asks = true
	}
	return facts
}

// runFacts covers processes, and a command whose terminal has gone on to the next. One that began and succeeded
// between two calls is somebody else's, and no news.
func (n *news) runFacts(row messages.RunRow) []fact {
	f := fact{key: string(row.RunID), run: row.RunID, terminal: [2]string{"", row.Name}}
	f.process = row.Kind == messages.ProcessKind
	running := runningKey(row.RunID)
	switch {
	case !f.process && row.Kind != messages.CommandKind, row.StartedAt.Before(n.since):
		return nil
	case row.State == messages.RunRunning:
		f.key = running
	case row.ExitCode != nil && (*row.ExitCode != 0 || n.hasTold(running)):
		f.text = fmt.Sprintf("%q has ended with %d; its run_id is %s.",
			clipShort(row.Command), *row.ExitCode, row.RunID)
	}
	return []fact{f}
}

// clipShort keeps a command or a prompt from taking over a result.
func clipShort(text string) string { return messages.Clip(text, 120) }
