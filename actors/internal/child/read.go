package child

import (
	"io"
	"slices"
	"unicode/utf8"

	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/actors/internal/node"
	"github.com/deskbrid/deskbrid/actors/internal/text"
	"github.com/deskbrid/deskbrid/messages"
)

var formats = map[messages.Format]text.Format{
	messages.Raw: text.Raw, messages.Text: text.Text, messages.Base64: text.Base64,
}

// Readable is a host.Stream or a host.Interleaving.
type Readable interface {
	io.ReaderAt
	Start() int64
	End() int64
	Cursor() int64
	Advance(offset int64) (commit func())
}

// Source is a stream to read.
type Source struct {
	Stream Readable
	Sizes  []text.Size    // those that its terminal has had, if it has one
	RunID  messages.RunID // whose history has what the ring has dropped
	// Ended reports whether the stream will grow no more.
	Ended func() bool
	// Settled, if set, returns the offset up to which text may be read. What follows is about to be erased.
	Settled func() int64
}

// reader is one read of a stream, for as long as it waits.
type reader struct {
	call    *messages.Call
	waiters *Waiters
	waiter  *Waiter
	stream  Readable
	runID   messages.RunID
	ended   func() bool
	settled func() int64
	query   text.Query
	shared  bool // it reads at the shared cursor
	peek    bool // it leaves the shared cursor where it is
	maxJSON int  // the most that its data may take as JSON, or 0

	// It has looked at the stream from origin up to from, and found nothing to return.
	origin, from, dropped int64

	grepSize int
	grepped  *chunk // the result of a grep that ran in another goroutine
}

// chunk is what one look at the stream gave.
type chunk struct {
	from, end int64
	final     bool // the stream had ended at end
	data      string
	next      int64
	err       error
}

// Stream returns the stream that a request names. A PTY has one, which goes by every name.
func Stream(h *host.Handle, named messages.Streamed) Readable {
	switch i := slices.Index(StreamNames, named.Stream); {
	case h.Both == nil:
		return h.Streams[0]
	case i < 0:
		return h.Both
	default:
		return h.Streams[i]
	}
}

// Resolve turns an offset that a client gave into an absolute one.
func Resolve(stream Readable, offset int64) (int64, error) {
	end := stream.End()
	switch {
	case offset > end:
		return 0, messages.InvalidParams.Errorf(
			`parameter "offset" is %d, past the end of the output at %d`, offset, end)
	case offset < 0:
		return max(0, end+offset), nil
	}
	return offset, nil
}

// Read answers process.read, terminal.read or service.read.
func (ws *Waiters) Read(call *messages.Call, request *messages.Read, source Source) {
	r := &reader{
		call: call, waiters: ws, stream: source.Stream, ended: source.Ended, grepSize: request.Grep.Size(),
		shared: request.Offset == nil, peek: request.Peek, maxJSON: request.MaxJSONBytes, runID: source.RunID,
		query: text.Query{
			Format: formats[request.Format], MaxBytes: request.MaxBytes,
			Grep: request.Grep.Regexp(), Context: request.Context, Sizes: source.Sizes,
		},
	}
	if request.Format == messages.Text || request.Grep != "" {
		r.settled = source.Settled
	}
	if !r.shared {
		from, err := Resolve(r.stream, *request.Offset)
		if err != nil {
			call.Fail(err)
			return
		}
		if *request.Offset < 0 && from >= r.stream.Start() {
			from = r.align(from)
		}
		r.origin, r.from = from, from
	}
	r.waiter = &Waiter{Call: call, Try: r.try, Quick: request.Grep == "", Paced: true}
	r.waiter.movesCursor = r.shared && !r.peek
	ws.Add(r.waiter, &request.Timeout)
}

// QuickRead reports whether a read may run inline.
func QuickRead(r *messages.Read, stream *host.Stream) bool {
	from := stream.Cursor()
	if r.Offset != nil {
		from, _ = Resolve(stream, *r.Offset) // A bad offset is refused quickly, so either answer will do.
	}
	return r.Grep == "" && stream.End()-from <= InlineBytes
}

// align moves an offset that the client did not give exactly to the start of a character.
func (r *reader) align(offset int64) int64 {
	if r.query.Format == text.Base64 {
		return offset
	}
	return text.CharStart(r.stream, offset, r.stream.End())
}

// take reads, and reads less until the data fits.
func (r *reader) take(end int64, final bool, query text.Query) (data string, next int64, err error) {
	if r.maxJSON > 0 {
		query.MaxBytes = min(query.MaxBytes, r.maxJSON)
	}
	for {
		data, next, err = text.Read(r.stream, r.from, end, final, query)
		if r.maxJSON == 0 || err != nil || query.MaxBytes <= utf8.UTFMax {
			return data, next, err
		}
		size := len(messages.AppendLine(nil, data)) - len(`""`+"\n")
		if size <= r.maxJSON {
			return data, next, nil
		}
		// Shrink in proportion, and by an eighth at least, because the escapes may all be at the start.
		taken := min(query.MaxBytes, int(next-r.from))
		query.MaxBytes = min(taken*r.maxJSON/size, taken*7/8)
	}
}

// seek moves past what other reads have consumed, and what has left the ring.
func (r *reader) seek() {
	if r.overtaken() {
		cursor := r.stream.Cursor()
		r.origin, r.from, r.dropped = cursor, cursor, 0
	}
	if start := r.stream.Start(); r.from < start {
		start = r.align(start)
		r.dropped, r.from = r.dropped+start-r.from, start
	}
}

// end is how far the read may go now.
func (r *reader) end() int64 {
	if r.settled == nil || r.ended() {
		return r.stream.End()
	}
	return max(r.from, min(r.settled(), r.stream.End()))
}

func (r *reader) overtaken() bool { return r.shared && r.stream.Cursor() > r.origin }

// remainingQuery is the query, less the bytes that the read has looked at already.
func (r *reader) remainingQuery() text.Query {
	query := r.query
	query.Start = r.stream.Start()
	query.MaxBytes = max(utf8.UTFMax, query.MaxBytes-int(r.from-r.origin-r.dropped))
	return query
}

func (r *reader) try(expired bool) bool {
	if r.waiter.Searching() {
		return false // A read's timeout bounds the wait for data, and not the search of data that is there.
	}
	if c := r.grepped; c != nil {
		r.grepped = nil
		if !r.overtaken() {
			if r.finish(*c, expired) {
				return true
			}
			if c.end == r.end() && !r.ended() {
				return false
			}
		}
	}
	r.seek()
	c := chunk{from: r.from, end: r.end(), final: r.ended()}
	switch {
	case c.from == c.end && !expired && !c.final:
		return false
	case r.grepSize > 0 && c.end-c.from > int64(text.PieceSize(r.grepSize)):
		r.waiters.Offload(r.waiter, r.prepareGrep)
		return false
	case r.shared && r.waiters.cursorWillMoveBefore(r.waiter):
		r.waiters.Offload(r.waiter, func() Work { return func(func() bool) {} }) // It only waits for its turn.
		return false
	}
	defer node.ReserveReply(r.call, min(c.end-c.from, int64(r.query.MaxBytes)))()
	c.data, c.next, c.err = r.take(c.end, c.final, r.remainingQuery())
	return r.finish(c, expired)
}

func (r *reader) prepareGrep() Work {
	r.seek()
	c := &chunk{from: r.from, end: r.end(), final: r.ended()}
	r.grepped = c
	grep, err := text.LoadGrep(r.stream, c.from, c.end, c.final, r.remainingQuery())
	return func(cancelled func() bool) {
		c.err = err
		if err == nil {
			c.data, c.next = grep.Run(cancelled)
		}
	}
}

// finish answers the call with a chunk, unless that is empty and the read can wait for more.
func (r *reader) finish(c chunk, expired bool) bool {
	if c.err != nil {
		r.call.Fail(c.err)
		return true
	}
	full := c.end-c.from >= int64(r.remainingQuery().MaxBytes)
	if c.data == "" && !expired && !c.final && (!full || c.next == c.from) {
		// The next line may match, and need these as its context.
		r.from = text.LinesBefore(r.stream, min(max(c.from, r.stream.Start()), c.next), c.next, r.query.Context)
		return false
	}
	output := &messages.Output{Data: c.data, EOF: c.final && c.next == c.end, NextOffset: c.next, Dropped: r.dropped}
	if r.dropped > 0 && !r.waiters.tape.Unrecorded(r.runID) {
		output.RunID = r.runID
	}
	if r.maxJSON > 0 {
		output.Bytes, output.Remaining, output.Closed = c.next-r.origin-r.dropped, c.end-c.next, c.final
	}
	answer := messages.Answer{Result: output}
	if r.shared && !r.peek && c.next > r.origin {
		if r.call.Peer.Gone() {
			r.call.Cancel()
			return true
		}
		answer.Commit = r.stream.Advance(c.next)
	}
	r.call.Settle(answer)
	return true
}
