package process

import (
	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/actors/internal/child"
	"github.com/deskbrid/deskbrid/actors/internal/node"
	"github.com/deskbrid/deskbrid/actors/internal/text"
	"github.com/deskbrid/deskbrid/messages"
)

// run answers the process.run that started the process.
func (a *actor) run(call *messages.Call, r *messages.ProcessRun) {
	reply := &messages.Ran{Started: messages.Started{Pid: a.self.Handle.Pid, RunID: a.self.Spec.RunID}}
	reply.Unrecorded = a.self.Tape.Unrecorded(reply.RunID)
	call.TookEffect(reply)
	w := &child.Waiter{Call: call, Quick: r.Grep == "", Paced: true}
	var streams []*runOutput
	for _, stream := range a.self.Handle.Streams {
		output := a.collect(stream, r.Budget)
		w.CloseWhenDone(output.cursor)
		streams = append(streams, output)
	}
	w.Try = func(expired bool) (over bool) {
		reply.Waited, over = a.life.outcome(w, expired)
		if !over {
			return false
		}
		var size int64
		for _, stream := range a.self.Handle.Streams {
			size += min(stream.End(), int64(r.MaxBytes))
		}
		defer node.ReserveReply(call, size)()
		for i, into := range []*string{&reply.Stdout, &reply.Stderr}[:len(streams)] {
			output, omitted := streams[i].take(a.life.Exited())
			*into, reply.OmittedBytes = output, reply.OmittedBytes+omitted
		}
		call.Reply(reply)
		return true
	}
	a.waiters.Add(w, r.Timeout)
}

// runOutput gathers one stream for the reply to a run.
type runOutput struct {
	cursor    *child.Cursor
	collector *text.Collector // nil until there is output
}

func (a *actor) collect(stream *host.Stream, budget messages.Budget) *runOutput {
	// Output can have left the ring already only after a restart of this actor.
	o, lost, grepSize := &runOutput{}, stream.Start(), budget.Grep.Size()
	o.cursor = a.output.Follow(child.Consumer{
		Stream: stream, From: lost, PatternSize: func() int { return grepSize }, Slack: stream.Capacity(),
		// Output that fits in the ring stays there until the reply, so a client that is not reading costs no more.
		Lazy: grepSize == 0,
		Feed: func(p []byte, _ int64) {
			if o.collector == nil {
				o.collector = text.NewCollector(budget.MaxBytes, budget.Grep.Regexp(), budget.Context)
				o.collector.Skip(lost)
			}
			_, _ = o.collector.Write(p) // It never fails.
		},
	})
	return o
}

// take returns the text. What a slow grep has not searched by the timeout counts as omitted.
func (o *runOutput) take(final bool) (output string, omitted int64) {
	o.cursor.CatchUp()
	if o.collector != nil {
		output, omitted = o.collector.Take(final)
	}
	return output, omitted + o.cursor.Lag()
}
