// Package actors is what package supervisor builds actors with, and the messages that pass between them.
// Each actor is a package of its own under actors/internal.
//
// This package is part of the daemon. Its released names keep working, but programs should use messages
// and bridge/client.
package actors

import (
	"github.com/rs/zerolog"

	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/actors/internal/audit"
	"github.com/deskbrid/deskbrid/actors/internal/child"
	"github.com/deskbrid/deskbrid/actors/internal/listing"
	"github.com/deskbrid/deskbrid/actors/internal/node"
	"github.com/deskbrid/deskbrid/actors/internal/process"
	"github.com/deskbrid/deskbrid/actors/internal/service"
)

// The runtime, from package node.
type (
	System   = node.System
	Node     = node.Node
	Behavior = node.Behavior
	Role     = node.Role
	Options  = node.Options
	Task     = node.Task
	Clock    = node.Clock
)

// The roles.
const (
	Router      = node.Router
	Resumable   = node.Resumable
	Restartable = node.Restartable
)

// What describes a child, from package child.
type (
	Child  = child.Child
	Spec   = child.Spec
	Policy = child.Policy
)

// The kinds of children.
const (
	KindProcess  = child.KindProcess
	KindTerminal = child.KindTerminal
	KindService  = child.KindService
)

// The messages between a supervisor and other actors.
type (
	Changed  = child.Changed
	Ended    = child.Ended
	Unpin    = child.Unpin
	Forget   = child.Forget
	Retire   = child.Retire
	Dismiss  = child.Dismiss
	Refresh  = child.Refresh
	Shutdown = child.Shutdown

	Launch     = child.Launch
	Halt       = child.Halt
	RunStarted = child.RunStarted
	RunEnded   = child.RunEnded

	ListRequest = listing.Request
)

// Stop drives a host.Ending with an actor's timers, and reports its Progress.
type (
	Stop     = child.Stop
	Progress = child.Progress
)

// HiddenOrphans is a reply's unseen, for the orphans that a stop could not place.
func HiddenOrphans(pids []int) string { return listing.HiddenOrphans(pids) }

// Recorder is the audit log and the verbose log.
type Recorder = audit.Recorder

// NewSystem returns a system with no actors, on the real clock.
func NewSystem(log zerolog.Logger) *System { return NewSystemOn(node.SystemClock{}, log) }

// NewSystemOn is NewSystem on another clock.
func NewSystemOn(clock Clock, log zerolog.Logger) *System { return node.NewSystem(log, clock) }

// NewID returns a prefix followed by a lower-case ULID.
func NewID(prefix string) string { return host.NewID(prefix) }

// Refusal gives an error from package proc, which may be nil, its code.
func Refusal(verb string, pid int, err error) error { return process.Refusal(verb, pid, err) }

// ServiceKey returns the key of the service that a run with this key belongs to.
func ServiceKey(runKey string) string { return service.KeyOf(runKey) }
