package mcp

import (
	"cmp"
	"context"

	"github.com/deskbrid/deskbrid/messages"
)

func (u *coreCall) output(ctx context.Context) (*coreResult, error) {
	if (u.RunID == "") == (u.Service == "") {
		return nil, messages.InvalidParams.Errorf(`give either "run_id" or "service"; status lists both`)
	}
	run := u.RunID
	if u.Service != "" {
		row, err := u.findService(ctx, u.Service)
		if err != nil {
			return nil, err
		}
		run = row.RunID
	}
	// Text can be longer than the bytes that it comes from, and a page that was cut would leave a gap.
	for size := maxText; ; size /= 2 {
		from := u.firstByte(size)
		page, err := u.readPage(ctx, run, from, size)
		if err != nil {
			return nil, err
		}
		if len(page.Data) <= maxText || size < maxText/64 {
			return u.describePage(ctx, run, page, size), nil
		}
	}
}

// firstByte is the offset to read from: by default the start for a search, and else the last page.
func (u *coreCall) firstByte(size int) int64 {
	if u.Offset == nil && u.Grep == "" {
		return -int64(size)
	}
	return *cmp.Or(u.Offset, new(int64))
}

// readPage reads a service's buffer if the history does not have its run.
func (u *coreCall) readPage(ctx context.Context, run messages.RunID, from int64, size int) (*messages.Output, error) {
	filter := messages.Filter{Grep: u.Grep, Context: u.Context}
	if run != "" {
		return ask(ctx, u, &messages.HistoryRead{RunID: run, Offset: from, MaxBytes: size, Filter: filter})
	}
	if u.Grep != "" && size == maxText { // Here max_bytes bounds what is searched.
		size = messages.MaxBufferSize
	}
	return u.readBuffer(ctx, messages.Read{Offset: &from, MaxBytes: size, Format: messages.Text, Filter: filter})
}

func (u *coreCall) readBuffer(ctx context.Context, read messages.Read) (*messages.Output, error) {
	return ask(ctx, u, &messages.ServiceRead{
		Service: messages.Service{Name: u.own(u.Service)}, Streamed: messages.Streamed{Stream: "both"}, Read: read,
	})
}

func (u *coreCall) describePage(ctx context.Context, run messages.RunID, page *messages.Output, size int) *coreResult {
	r, total := &coreResult{}, page.NextOffset
	if run == "" { // Only a read of its last byte tells how much a service's buffer has had.
		if last, err := u.readBuffer(ctx, messages.Read{Offset: new(int64(-1)), Format: messages.Base64}); err == nil {
			total = last.NextOffset
		}
	} else if list, err := ask(ctx, u, &messages.HistoryList{RunID: run}); err == nil && len(list.Runs) > 0 {
		row := list.Runs[0]
		total = row.OutputBytes
		if row.ExitCode != nil {
			r.add("exit_code", *row.ExitCode)
			r.reported = reported{runs: []messages.RunID{run}, topics: []topic{aboutService(u.Service)}}
		}
	}
	r.add("next_offset", page.NextOffset)
	r.add("size", total)
	switch {
	case page.NextOffset < total && !page.EOF:
		r.notef("For more, make this call with offset %d.", page.NextOffset)
	case u.firstByte(size) < 0 && u.Grep == "" && page.NextOffset > int64(size):
		r.notef("This is the end. For what came before, give grep, or offset %d.",
			max(0, page.NextOffset-2*int64(size)))
	case page.Data == "" && u.Grep != "":
		r.notef("No line matches.")
	}
	if page.Dropped > 0 {
		r.notef("%d bytes here were not kept.", page.Dropped)
	}
	r.section("output", page.Data)
	return r
}
