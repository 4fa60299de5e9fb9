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
	"github.com/deskbrid/deskbrid/messages"
)

const (
	// newsWait is the most that looking for news may add to a call. What it misses is news for the next.
	newsWait = time.Second
	maxNews  = 5
)

// news tells the model once of each thing in its workspace that has failed, ended or begun to ask. It compares lists
// and follows no events, so a restart of the worker between two calls hides nothing.
type news struct {
	client *client.Client

	mu   sync.Mutex
	told map[string]bool // nil until the first call
	// shown has the runs whose end a result has shown, until a list has shown it too.
	shown map[messages.RunID]bool
}

// fact is a state of affairs. Its key changes when the same thing happens again. Without a text it is no news.
type fact struct {
	key, text string
	run       messages.RunID
	terminal  [2]string // its id and its name
	service   string
}

// known is what a result tells the model by itself.
type known struct {
	run               messages.RunID // has ended
	terminal, service string         // all about them
	everything        bool
}

func (k known) covers(f fact) bool {
	_, terminal, full := messages.SplitName(k.terminal)
	if !full {
		terminal = k.terminal
	}
	return k.everything || k.service != "" && k.service == f.service ||
		terminal != "" && slices.Contains(f.terminal[:], terminal)
}

func newNews(c *client.Client) *news { return &news{client: c, shown: map[messages.RunID]bool{}} }

// begin notes what was so before the first call, which is no news. A nil news has none.
func (n *news) begin(ctx context.Context) {
	if n == nil {
		return
	}
	n.mu.Lock()
	first := n.told == nil
	n.mu.Unlock()
	if first {
		n.take(ctx, known{everything: true})
	}
}

// take returns a sentence for each new fact.
func (n *news) take(ctx context.Context, k known) (sentences []string) {
	if n == nil || ctx.Err() != nil { // The result of a cancelled call reaches nobody.
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, newsWait)
	defer cancel()
	n.mu.Lock()
	defer n.mu.Unlock()
	n.shown[k.run] = true
	facts, err := n.gather(ctx)
	if err != nil && !errors.Is(err, client.ErrNoDaemon) {
		return nil
	}
	now := map[string]bool{}
	for _, f := range facts {
		if f.text != "" && n.told != nil && !n.told[f.key] && !now[f.key] && !k.covers(f) && (f.run == "" || !n.shown[f.run]) {
			sentences = append(sentences, f.text)
		}
		now[f.key] = true
	}
	n.told = now
	maps.DeleteFunc(n.shown, func(run messages.RunID, _ bool) bool { return now[string(run)] || len(n.shown) > maxCalls })
	if more := len(sentences) - maxNews; more > 1 {
		sentences = append(sentences[:maxNews], fmt.Sprintf("%d more commands or services have ended or ask.", more))
	}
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
	// Without the history there is no news of processes.
	history, _ := client.Retry(ctx, n.client, &messages.HistoryList{Narrowed: own})
	for _, row := range services.Services {
		facts = append(facts, serviceFacts(row)...)
	}
	for _, row := range terminals.Sessions {
		facts = append(facts, terminalFacts(row)...)
	}
	for _, row := range orEmpty(history).Runs {
		facts = append(facts, n.runFacts(row)...)
	}
	return facts, ctx.Err()
}

func serviceFacts(row messages.ServiceRow) []fact {
	f := fact{service: row.Name, key: fmt.Sprint("service ", row.Name, row.RunID, row.Restarts, row.State.Ended())}
	switch {
	case row.State.Ended() && row.EndReason != "":
		f.text = fmt.Sprintf("The service %s has %s: %s.", row.Name, row.State, brief(row.EndReason))
	case row.ExitCode == nil || row.State.Ended():
		return nil
	default:
		restarts := row.Restarts
		if row.State == messages.ServiceBackoff { // It is the same news once it is running again.
			restarts++
		}
		f.key = fmt.Sprint("restart ", row.Name, restarts)
		f.text = fmt.Sprintf("The service %s exited with %d, and is started again.", row.Name, *row.ExitCode)
	}
	return []fact{f}
}

func terminalFacts(row messages.TerminalRow) (facts []fact) {
	add := func(key string, run messages.RunID, format string, args ...any) {
		text := "In the terminal " + cmp.Or(row.Name, row.ID) + ", " + fmt.Sprintf(format, args...)
		facts = append(facts, fact{key: key, text: text, run: run, terminal: [2]string{row.ID, row.Name}})
	}
	last := orEmpty(row.LastRun)
	if last.ExitCode != nil {
		add(cmp.Or(string(last.RunID), fmt.Sprint(row.ID, last.Command, *last.ExitCode)), last.RunID,
			"%q has ended with %d.", brief(last.Command), *last.ExitCode)
	}
	switch {
	case row.Exited && row.ExitCode != nil && last.ExitCode == nil:
		add(row.ID, "", "%q has ended with %d.", brief(row.Command), *row.ExitCode)
	case row.State == messages.StateInput && row.Prompt != nil:
		add(fmt.Sprint(row.ID, last.RunID, *row.Prompt), "", "a program waits for input at %q.", brief(*row.Prompt))
	}
	return facts
}

// runFacts covers processes, and a command whose terminal has gone on to the next. One that began and succeeded
// between two calls is somebody else's, and no news.
func (n *news) runFacts(row messages.RunRow) []fact {
	f := fact{key: string(row.RunID), run: row.RunID, terminal: [2]string{"", row.Name}}
	running := "running " + f.key
	switch {
	case row.Kind != messages.ProcessKind && row.Kind != messages.CommandKind:
		return nil
	case row.State == messages.RunRunning:
		f.key = running
	case row.ExitCode != nil && (*row.ExitCode != 0 || n.told[running]):
		f.text = fmt.Sprintf("%q has ended with %d; its run_id is %s.", brief(row.Command), *row.ExitCode, row.RunID)
	}
	return []fact{f}
}

// brief keeps a command or a prompt from taking over a result.
func brief(text string) string { return messages.Clip(text, 120) }
