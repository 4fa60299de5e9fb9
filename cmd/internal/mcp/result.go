package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/cmd/internal/remote"
	"github.com/deskbrid/deskbrid/messages"
)

func (c *call) success(reply object) *sdk.CallToolResult {
	c.truncate(reply)
	c.advise(reply)
	summary, body := render(c.action.Fields, reply)
	return c.result(reply, summary, body)
}

// result puts the notes in both the text and the structured content, since a client may show a model only one. They
// come before the body, so that a program's output cannot pass for a note.
func (c *call) result(structured object, summary, body string) *sdk.CallToolResult {
	for _, sentence := range c.news {
		c.notef("Meanwhile: %s", sentence)
	}
	for _, note := range c.notes {
		summary += "\nnote: " + note
	}
	if c.notes != nil {
		structured["notes"] = encode(c.notes)
	}
	return &sdk.CallToolResult{
		Content:           []sdk.Content{&sdk.TextContent{Text: summary + body}},
		StructuredContent: structured,
	}
}

// advise says what to do next when a run has not come to its end, or output is missing.
func (c *call) advise(reply object) {
	switch outcome := c.action.Name + " " + decode[string](reply["reason"]); {
	case decode[bool](reply["secret"]) && outcome == "terminal.run input":
		c.notef("It waits for a secret. Do not ask for that in the chat: tell the user to answer in %s, "+
			"and call terminal_run with ask_user.", c.daemon.whereToAnswer())
	case reply["question_id"] != nil:
		c.notef("The user has yet to answer in %s: call terminal_run with only id to keep waiting.",
			c.daemon.whereToAnswer())
	case outcome == "terminal.run input":
		c.notef(`It waits for input: call terminal_run with data (end a line with \n) or keys.`)
	case outcome == "terminal.run timeout", outcome == "terminal.run pattern":
		c.notef(`It is still running: call terminal_run with only id to keep waiting, ` +
			`or with keys ["C-c"] to interrupt it.`)
	case outcome == "process.run timeout":
		c.notef("It is still running: use process_wait, process_read or process_stop with its pid.")
	}
	usage := messages.Usage{
		Limit: decode[messages.Limit](reply["limit"]), PeakMemoryBytes: decode[int64](reply["peak_memory_bytes"]),
	}
	if usage.Limit != "" {
		c.notef("It %s. Have it use less, or start it with higher limits.", usage.Explain())
	}
	omitted, dropped, run := decode[int64](reply["omitted_bytes"]), decode[int64](reply["dropped"]), reply["run_id"]
	switch {
	case omitted > 0 && run != nil && reply["unrecorded"] == nil:
		c.notef("The middle of the output was left out: history_read with run_id %s and grep or offset finds it.", run)
	case omitted > 0:
		c.notef("The middle of the output was left out: %s_read with offset and grep searches what is still kept.",
			c.action.Group())
	case dropped > 0 && run != nil && c.action.Group() == "service":
		c.notef("%d earlier bytes were overwritten before this read: history_read with run_id %s has its last run, "+
			"and history_list shows those before it.", dropped, run)
	case dropped > 0 && run != nil:
		c.notef("%d earlier bytes were overwritten before this read: history_read with run_id %s finds them.",
			dropped, run)
	case dropped > 0 && c.action.Handler == messages.ByHistory:
		c.notef("%d bytes here were not kept.", dropped)
	case dropped > 0:
		c.notef("%d earlier bytes were overwritten before this read, and are gone.", dropped)
	}
}

// remedies add to the daemon's messages, which name the cause.
var remedies = map[messages.Code]string{
	messages.InvalidParams: "Correct the arguments and call again.",
	messages.NotFound:      "%s_list shows what there is.",
	messages.Forbidden:     "Calling again will not help; ask the user.",
	messages.LimitReached:  "%s_list shows what is running; end what you no longer need.",
	messages.SpawnFailed: `Check command and cwd. command is one program, and its arguments go in args; ` +
		`for a shell line, set shell.`,
	messages.Exited:   "%s_read with an offset shows what it printed last.",
	messages.Busy:     "%s_list shows what is running: wait for it, end it, or use another.",
	messages.TooLarge: "Send it in smaller pieces, or put it in a file.",
	messages.Timeout:  "%s_list shows what state it is in; do not send again what was written.",
	messages.Denied:   "The user did not allow this. Do not try it another way; ask them.",
	messages.Internal: "It may have taken effect: check with %s_list before you call again.",
}

// explain gives an error its code, and its remedy if it has one.
func explain(err error, byCode map[messages.Code]string) (failed *messages.Error, remedy string) {
	failed = messages.AsError(err)
	remedy = byCode[failed.Code]
	switch {
	case errors.Is(err, client.ErrNoDaemon), errors.Is(err, client.ErrUntrusted):
		failed.Code = messages.Unavailable
		remedy = "Nothing was sent. " +
			"Ask the user to check the socket and run 'deskbrid daemon --detach' where the daemon belongs."
	case errors.Is(err, remote.ErrUnreachable):
		failed.Code = messages.Unavailable
		remedy = "Nothing was sent. The next call tries to connect again; if that fails too, ask the user."
	case errors.Is(err, errStopped):
		failed.Code = messages.Unavailable
		remedy = "A daemon that stops ends all that it started. Ask the user before you begin again."
	case errors.Is(err, context.DeadlineExceeded):
		failed = messages.Unavailable.Errorf("the daemon did not answer within %v of the timeout", replyGrace)
		remedy = "Ask the user whether it is stuck, or the request awaits their confirmation."
	case client.Interrupted(err):
		failed.Code = messages.Unavailable
		remedy = "A restart of the daemon or a dropped connection leaves everything running, " +
			"and this call may have taken effect: check with %s_list before you call again."
	}
	return failed, remedy
}

func (c *call) failure(err error) *sdk.CallToolResult {
	failed, remedy := explain(err, remedies)
	if client.Interrupted(err) && c.action.Name == "terminal.run" {
		remedy += " If it did, terminal_run with only id gives its result."
	}
	if remedy != "" {
		c.notes = append(c.notes, strings.ReplaceAll(remedy, "%s", c.action.Group()))
	}
	failed.Message = decode[string](clip(encode(failed.Message), maxString))
	summary := fmt.Sprintf("%s: %s", failed.Code, failed.Message)
	structured := decode[object](encode(failed.Partial))
	if len(structured) > 0 {
		summary += " " + string(encode(structured))
	}
	structured["error"] = encode(failed)
	result := c.result(structured, summary, "")
	result.IsError = true
	return result
}

// render gives a reply as one line of name=value, and a section for each output and list.
// What is null, false or empty is left out.
func render(fields []messages.Param, reply object) (summary, body string) {
	var pairs []string
	for _, field := range fields {
		raw := reply[field.Name]
		section := func(text string) { body += "\n--- " + field.Name + "\n" + strings.TrimSuffix(text, "\n") }
		switch {
		case string(raw) == "[]" && len(fields) == 1:
			pairs = append(pairs, "no "+field.Name)
		case blank(raw), string(raw) == "0" && (field.Name == "omitted_bytes" || field.Name == "dropped"):
		case slices.Contains(outputFields, field.Name):
			section(decode[string](raw))
		case field.Kind == messages.KindStrings:
			section(strings.TrimRight(strings.Join(decode[[]string](raw), "\n"), "\n"))
		case field.Kind == messages.KindArray && field.Fields != nil:
			section(table(field.Fields, decode[[]object](raw)))
		default:
			pairs = append(pairs, field.Name+"="+word(raw))
		}
	}
	if pairs == nil {
		return "ok", body
	}
	return strings.Join(pairs, " "), body
}

// table has a row for each object, and a column for each field that some object fills.
func table(fields []messages.Param, rows []object) string {
	lines := make([][]string, 1+len(rows))
	for _, field := range fields {
		if !slices.ContainsFunc(rows, func(row object) bool { return !blank(row[field.Name]) }) {
			continue
		}
		lines[0] = append(lines[0], field.Name)
		for i, row := range rows {
			lines[1+i] = append(lines[1+i], word(row[field.Name]))
		}
	}
	var text strings.Builder
	for _, cells := range lines {
		text.WriteString(strings.Join(cells, " ") + "\n")
	}
	return text.String()
}

func blank(raw json.RawMessage) bool {
	return slices.Contains([]string{"", "null", "false", `""`, "[]"}, string(raw))
}

// word is a value as JSON, without the quotes of a string that needs none.
func word(raw json.RawMessage) string {
	if blank(raw) {
		return "-"
	}
	if text := strings.Trim(string(raw), `"`); raw[0] == '"' && !strings.ContainsAny(text, ` \`) {
		return text
	}
	return string(raw)
}
