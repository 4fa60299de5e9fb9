package history

import (
	"bytes"
	"context"

	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/actors/internal/history/store"
	"github.com/deskbrid/deskbrid/actors/internal/text"
	"github.com/deskbrid/deskbrid/messages"
)

const (
	// maxRead is the most that one read returns, whatever max_bytes says.
	maxRead = messages.MaxBufferSize
	// margin is how much is loaded around a read, for text to see what is redrawn and where a sequence ends.
	margin = 64 << 10
	// searchBlock is how much of many small pieces is searched at a time.
	searchBlock = 256 << 10
)

var formats = map[messages.Format]text.Format{messages.Text: text.Text, messages.Base64: text.Base64}

// reader is one read of a run. Its offsets are those of the tape.
type reader struct {
	store  *store.Store
	run    *store.Run
	stream store.Stream
	from   int64
	// failing says that the store could not take the run. What it cannot give of it then counts as dropped.
	failing bool
}

func (r *reader) start() int64 { return r.run.From.In(r.stream) }
func (r *reader) end() int64   { return r.run.To.In(r.stream) }
func (r *reader) over() bool   { return r.run.State != messages.RunRunning }

func (r *reader) answer(ctx context.Context, request *messages.HistoryRead) (*messages.Output, error) {
	size := r.end() - r.start()
	switch offset := request.Offset; {
	case offset < 0:
		r.from = r.start() + max(0, size+offset)
	// A command that ends without a mark gives back the prompt that it seemed to have printed.
	case offset <= size || r.run.Kind == messages.CommandKind && r.over():
		r.from = r.start() + min(offset, size)
	default:
		return nil, messages.InvalidParams.Errorf(
			`parameter "offset" is %d, past the end of the output at %d`, offset, size)
	}
	var output messages.Output
	var err error
	if limit := min(request.MaxBytes, maxRead); request.Grep != "" {
		output, err = r.grep(ctx, text.NewSearch(request.Grep.Regexp(), request.Context, limit))
	} else {
		output, err = r.read(request.Format, limit, request.Offset < 0)
	}
	output.EOF = r.over() && output.NextOffset == r.end()
	output.NextOffset -= r.start()
	return &output, err
}

// stretch is output with no gap in it.
type stretch struct {
	from   int64
	data   []byte
	pieces []store.Piece // without their data
}

func (s *stretch) end() int64 { return s.from + int64(len(s.data)) }

func (s *stretch) ReadAt(p []byte, offset int64) (int, error) {
	return bytes.NewReader(s.data).ReadAt(p, offset-s.from)
}

func (s *stretch) add(p store.Piece) {
	s.data, p.Data = append(s.data, p.Data...), nil
	s.pieces = append(s.pieces, p)
}

// load returns the first stretch that reaches beyond the read's start, and whether it can grow no more.
func (r *reader) load(limit int) (s stretch, final bool, err error) {
	for p := range r.store.Output(r.run, r.stream, max(r.start(), r.from-margin), &err) {
		switch {
		case s.data != nil && p.Offset == s.end():
		case s.end() > r.from:
			return s, true, nil
		default:
			s = stretch{from: p.Offset}
		}
		if s.add(p); s.end() >= max(s.from, r.from)+int64(limit)+margin {
			return s, r.over() && s.end() == r.end(), nil
		}
	}
	if s.end() <= r.from {
		s = stretch{from: r.end()}
	}
	return s, r.over() || s.end() < r.end(), r.unlessFailing(err)
}

// read returns output up to the next gap. If it starts in a gap, that counts as dropped.
func (r *reader) read(format messages.Format, limit int, inexact bool) (output messages.Output, err error) {
	s, final, err := r.load(limit)
	if err != nil {
		return output, err
	}
	from, inGap := max(r.from, s.from), r.from < s.from
	if format != messages.Base64 && (inexact || inGap) {
		from = text.CharStart(&s, from, s.end())
	}
	if inGap {
		output.Dropped = from - r.from
	}
	if format == messages.Asciicast {
		output.Data, output.NextOffset, err = r.asciicast(&s, from, final, limit)
		return output, err
	}
	query := text.Query{Format: formats[format], MaxBytes: limit, Start: s.from}
	for i, p := range s.pieces {
		if p.Size.Rows > 0 && (i == 0 || p.Size != s.pieces[i-1].Size) {
			query.Sizes = append(query.Sizes, text.Size{From: p.Offset, Rows: p.Size.Rows, Cols: p.Size.Cols})
		}
	}
	output.Data, output.NextOffset, err = text.Read(&s, from, s.end(), final, query)
	return output, err
}

// grep searches all the rest of the run, across its gaps, until the search is full.
func (r *reader) grep(ctx context.Context, search *text.Search) (output messages.Output, err error) {
	search.Start(r.from)
	var block []byte
	var size host.Size
	at := r.from
	flush := func() (more bool) {
		more = search.Write(block, func() bool { return ctx.Err() != nil })
		block = block[:0]
		return more
	}
	skipTo := func(offset int64) (more bool) {
		if more = flush() && search.Skip(offset); more {
			output.Dropped += offset - at
		}
		return more
	}
	more := true
	for p := range r.store.Output(r.run, r.stream, r.from, &err) {
		switch {
		case p.Offset != at:
			more = skipTo(p.Offset)
		case p.Size != size || len(block)+len(p.Data) > searchBlock:
			more = flush()
		}
		if !more {
			break
		}
		search.SetSize(p.Size.Rows, p.Size.Cols)
		block, at, size = append(block, p.Data...), p.Offset+int64(len(p.Data)), p.Size
	}
	if more && flush() && at < r.end() {
		skipTo(r.end())
	}
	output.Data, output.NextOffset = search.End(r.over())
	return output, r.unlessFailing(err)
}

func (r *reader) unlessFailing(err error) error {
	if r.failing {
		return nil
	}
	return err
}
