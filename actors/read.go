package actors

import (
	"slices"
	"unicode/utf8"

	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/actors/internal/text"
	"github.com/deskbrid/deskbrid/messages"
)

var formats = map[messages.Format]text.Format{messages.Raw: text.Raw, messages.Text: text.Text, messages.Base64: text.Base64}

// reader is one read of a stream, for as long as it waits.
type reader struct {
	call   *messages.Call
	stream *host.Stream
	query  text.Query
	shared bool // it reads at the cursor
	peek   bool // and leaves that alone
	fit    int  // the most that its data may take as JSON, or 0

	// It has looked at the stream from origin up to from, and found nothing to return.
	origin, from, dropped int64
}

func (l *leaf) stream(named messages.Streamed) *host.Stream {
	return l.handle.Streams[slices.Index(streamNames, named.Stream)]
}

// resolve turns an offset that a client gave into an absolute one.
func resolve(stream *host.Stream, offset int64) (int64, error) {
	end := stream.End()
	switch {
	case offset > end:
		return 0, messages.InvalidParams.Errorf("parameter \"offset\" is %d, past the end of the output at %d", offset, end)
	case offset < 0:
		return max(0, end+offset), nil
	}
	return offset, nil
}

// read answers any of the three reads. Once ended reports true, the stream grows no more.
func (l *leaf) read(call *messages.Call, request *messages.Read, stream *host.Stream, cols int, ended func() bool) {
	r := &reader{call: call, stream: stream, shared: request.Offset == nil, peek: request.Peek, fit: request.MaxJSONBytes, query: text.Query{
		Format: formats[request.Format], MaxBytes: request.MaxBytes, Grep: request.Grep.Regexp(), Context: request.Context, Cols: cols,
	}}
	if !r.shared {
		from, err := resolve(stream, *request.Offset)
		if err != nil {
			call.Fail(err)
			return
		}
		if *request.Offset < 0 && from >= stream.Start() {
			from = r.align(from)
		}
		r.origin, r.from = from, from
	}
	l.park(l.paced(&waiter{call: call, brief: request.Grep == "", try: func(expired bool) bool {
		return r.try(expired, ended())
	}}), &request.Timeout)
}

// paced holds a waiter back while its client is behind: many that are woken at once must not all
// send large replies to a client that takes none.
func (l *leaf) paced(w *waiter) *waiter {
	try, held := w.try, false
	resume := func() {
		l.node.Tell(resumed{func() {
			held = false
			l.retry(w)
		}})
	}
	w.try = func(expired bool) bool {
		if cancelIfLeft(w.call) {
			return true
		}
		held = held || w.call.Peer.Congested(resume)
		return !held && try(expired)
	}
	return w
}

// resumed says that a reader's client has caught up.
type resumed struct{ retry func() }

// align moves an offset that nobody chose out of the middle of a character.
func (r *reader) align(offset int64) int64 {
	if r.query.Format == text.Base64 {
		return offset
	}
	return text.CharStart(r.stream, offset, r.stream.End())
}

// take reads, and reads less until the data fits.
func (r *reader) take(end int64, final bool, query text.Query) (data string, next int64, err error) {
	if r.fit > 0 {
		query.MaxBytes = min(query.MaxBytes, r.fit)
	}
	for {
		data, next, err = text.Read(r.stream, r.from, end, final, query)
		if r.fit == 0 || err != nil || query.MaxBytes <= utf8.UTFMax {
			return data, next, err
		}
		size := len(messages.AppendLine(nil, data)) - len(`""`+"\n")
		if size <= r.fit {
			return data, next, nil
		}
		// In proportion, and by an eighth at least: escapes may be crowded at the start.
		taken := min(query.MaxBytes, int(next-r.from))
		query.MaxBytes = min(taken*r.fit/size, taken*7/8)
	}
}

func (r *reader) try(expired, final bool) bool {
	if cursor := r.stream.Cursor(); r.shared && cursor > r.origin {
		r.origin, r.from, r.dropped = cursor, cursor, 0
	}
	if start := r.stream.Start(); r.from < start {
		start = r.align(start)
		r.dropped, r.from = r.dropped+start-r.from, start
	}
	end, query := r.stream.End(), r.query
	if r.from == end && !expired && !final {
		return false
	}
	query.MaxBytes = max(utf8.UTFMax, query.MaxBytes-int(r.from-r.origin-r.dropped))
	full := end-r.from >= int64(query.MaxBytes)
	data, next, err := r.take(end, final, query)
	if err != nil {
		r.call.Fail(err)
		return true
	}
	if data == "" && !expired && !final && (!full || next == r.from) {
		r.from = text.LinesBefore(r.stream, r.from, next, query.Context) // the next line may match
		return false
	}
	output := &messages.Output{Data: data, EOF: final && next == end, NextOffset: next, Dropped: r.dropped}
	if r.fit > 0 {
		output.Bytes, output.Remaining, output.Closed = next-r.origin-r.dropped, end-next, final
	}
	answer := messages.Answer{Result: output}
	if r.shared && !r.peek && next > r.origin {
		if r.call.Peer.Gone() {
			r.call.Cancel()
			return true
		}
		answer.Commit = r.stream.Advance(next)
	}
	r.call.Settle(answer)
	return true
}
