package outline

import (
	"fmt"
	"time"

	"github.com/deskbrid/deskbrid/cmd/internal/view"
	"github.com/deskbrid/deskbrid/messages"
)

// Detail describes an actor in printable lines.
func Detail(a *messages.ActorDetail) (lines []string) {
	section := func(title string, items ...string) {
		if len(items) == 0 {
			items = []string{"none"}
		}
		for _, item := range items {
			lines, title = append(lines, fmt.Sprintf("%-9s %s", title, messages.Printable(item))), ""
		}
	}
	section("actor", fmt.Sprintf("%s, %s; mailbox %d, handled %d, restarts %d",
		a.Kind, a.State, a.Mailbox, a.Processed, a.Restarts))
	if a.Name != "" {
		section("name", a.Name)
	}
	if a.Pid != 0 {
		section("pid", fmt.Sprint(a.Pid))
	}
	if a.Command != "" {
		section("command", a.Command)
		section("printed", view.Bytes(a.OutputBytes))
	}
	section("buffers", each(a.Buffers, func(b messages.Buffer) string {
		if b.Name == "requests" { // a count; the others are bytes
			return fmt.Sprintf("requests: %d of %d", b.Used, b.Capacity)
		}
		return fmt.Sprintf("%s: %s of %s", b.Name, view.Bytes(b.Used), view.Bytes(b.Capacity))
	})...)
	section("waiters", each(a.Waiters, func(w messages.Waiter) string {
		return fmt.Sprintf("%s from pid %d, for %s", w.Action, w.PeerPid, view.Duration(w.WaitedMs.Duration()))
	})...)
	section("timers", each(a.Timers, func(t messages.Timer) string {
		return fmt.Sprintf("%s in %s", t.Name, view.Duration(t.DueMs.Duration()))
	})...)
	if f := a.LastFailure; f != nil {
		section("failure", fmt.Sprintf("%s, handling %s", f.Time.Local().Format(time.DateTime), f.Message), f.Reason)
	} else {
		section("failure")
	}
	return lines
}

func each[T any](items []T, describe func(T) string) (lines []string) {
	for _, item := range items {
		lines = append(lines, describe(item))
	}
	return lines
}
