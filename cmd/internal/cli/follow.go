package cli

import (
	"context"
	"encoding/base64"
	"errors"
	"reflect"
	"time"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/messages"
)

// readOf returns the part that the request of every read embeds.
func readOf(request messages.Request) *messages.Read {
	return reflect.ValueOf(request).Elem().FieldByName("Read").Addr().Interface().(*messages.Read)
}

// follow prints a stream until it ends. It reads by offset, so it takes
// nothing from other readers and can ask again when the worker restarts.
func (c *call) follow(ctx context.Context) error {
	if c.params[requireConfirmation.Name] != nil {
		return Usagef("--follow makes many requests, so it cannot go with --require-confirmation")
	}
	// With no format chosen, a person gets text and a pipe gets the exact bytes.
	exact := c.params["format"] == nil && c.params["grep"] == nil && !c.terminal && !c.asJSON
	if exact {
		c.setDefault("format", messages.Base64)
	} else if c.human {
		c.setDefault("format", messages.Text)
	}
	untilQuiet := c.params["timeout"] != nil
	c.setDefault("timeout", messages.MillisOf(time.Hour))
	c.setDefault("offset", 0)
	request, err := c.decode()
	if err != nil {
		return err
	}
	defer c.endLine()
	for read, begun := readOf(request), false; ; begun = true {
		out, err := client.Retry(ctx, c.client, request.(messages.RequestFor[messages.Output]))
		if begun && errors.Is(err, messages.NotFound) {
			c.note("the stream was removed, with whatever came after offset %d", *read.Offset)
			return nil
		} else if failure, replied := errors.AsType[*messages.Error](err); replied && c.asJSON {
			c.printf("%s", messages.AppendReply(nil, nil, nil, failure))
			return Exit(statusFailed)
		} else if err != nil {
			return err
		}
		if err := c.showPiece(read.Format, exact, out); err != nil {
			return err
		}
		if out.EOF || untilQuiet && out.NextOffset == *read.Offset {
			return nil
		}
		*read.Offset = out.NextOffset
	}
}

func (p *printer) showPiece(format messages.Format, decode bool, out *messages.Output) error {
	switch {
	case p.asJSON:
		p.printf("%s", messages.AppendReply(nil, nil, out, nil))
		return p.err
	case decode:
		data, err := base64.StdEncoding.DecodeString(out.Data)
		if err != nil {
			return err
		}
		out.Data = string(data)
	case format == messages.Base64 && out.Data != "":
		out.Data += "\n" // each piece has its own padding
	}
	p.showOutput(format, out)
	return p.err
}
