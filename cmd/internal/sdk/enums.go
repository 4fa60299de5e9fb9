package sdk

import (
	"reflect"
	"slices"
	"strings"

	"github.com/deskbrid/deskbrid/messages"
)

// enums returns the values of the string types in replies. Reflection cannot list constants, so
// TestEnumsHaveEveryConstant compares these with the source. A parameter has its values in its enum tag.
func enums() map[reflect.Type][]string {
	all := map[reflect.Type][]string{}
	for _, constant := range []any{
		messages.InvalidJSON, messages.UnknownAction, messages.InvalidParams, messages.NotFound, messages.Forbidden,
		messages.LimitReached, messages.SpawnFailed, messages.Exited, messages.Busy, messages.TooLarge,
		messages.Timeout, messages.Denied, messages.Unavailable, messages.Internal, messages.Unsupported,

		messages.ReasonExit, messages.ReasonKilled, messages.ReasonPattern, messages.ReasonPort, messages.ReasonTimeout,
		messages.ReasonScreen, messages.ReasonIdle, messages.ReasonDone, messages.ReasonInput,

		messages.StatePrompt, messages.StateRunning, messages.StateInput, messages.StateExited,

		messages.ServiceStarting, messages.ServiceReady, messages.ServiceBackoff, messages.ServiceFailed,
		messages.ServiceStopped,

		messages.ProcessKind, messages.ServiceKind, messages.TerminalKind, messages.CommandKind,
		messages.RunRunning, messages.RunEnded, messages.RunLost,
		messages.LimitMemory, messages.LimitProcesses,
	} {
		value := reflect.ValueOf(constant)
		all[value.Type()] = append(all[value.Type()], value.String())
	}
	return all
}

func eventNames() []string {
	return append(messages.MatchEvents("*"), messages.EventDropped, messages.DebugMessage)
}

func eventFilters() []string {
	filters := []string{"*", messages.EventDropped}
	for _, name := range messages.MatchEvents("*") {
		group, _, _ := strings.Cut(name, ".")
		filters = append(filters, name, group+".*")
	}
	slices.Sort(filters)
	return slices.Compact(filters)
}
