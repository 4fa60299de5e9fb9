// Package host is what the actors need from Linux: children, PTYs, pipes and
// the memory of their buffers.
//
// Whatever must outlive an actor sits in a Handle, and the keeper has a copy of
// each of a handle's descriptors. A restarted actor and a new worker therefore
// both start from the same thing.
//
// This package is part of the daemon. Its released names keep working, but programs should use messages and
// bridge/client.
package host

import (
	"errors"
	"fmt"
	"sync"
	"syscall"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sys/unix"

	"github.com/deskbrid/deskbrid/actors/host/cgroup"
	"github.com/deskbrid/deskbrid/actors/host/proc"
	"github.com/deskbrid/deskbrid/messages"
)

// Keeper is the parent process, as the worker sees it.
type Keeper interface {
	// Hold has the keeper copy h's files and, if there is a command, spawn it.
	// It returns the child's pid and pidfd.
	Hold(h Holding, cmd *Command) (pid, pidfd int, err error)
	// Release closes the keeper's copies of some of a holding's files.
	Release(key string, names ...string)
	// Forget drops a holding. It does not block, and takes effect before any later Hold.
	Forget(key string)
	// Probe asks which process is blocked on a terminal. Under Yama, only an ancestor such as the keeper may look.
	Probe(tty uint64, pgrp int) (proc.Foreground, error)
}

// Holding is a handle as the keeper has it.
type Holding struct {
	Key   string `json:"key"`
	Label []byte `json:"label,omitempty"` // the keeper never looks inside
	Files Files  `json:"-"`
	Pid   int    `json:"pid,omitempty"`
	Exit  *Exit  `json:"exit,omitempty"`
}

// Command is a child for the keeper to spawn.
type Command struct {
	Path  string   `json:"path"`
	Argv  []string `json:"argv"`
	Env   []string `json:"env"` // on top of the keeper's own
	Dir   string   `json:"dir,omitempty"`
	TTY   bool     `json:"tty,omitempty"` // the descriptor TTYAt becomes its controlling terminal
	Stdio [3]int   `json:"-"`             // -1 for the null device
	// Tag marks its tree. A keeper of the first release ignores it, and the marker in Env then has to do.
	Tag proc.Tag `json:"tag,omitempty"`
	// Cgroup is sent only to a keeper that has named Family.Cgroup.
	Cgroup *cgroup.Plan `json:"cgroup,omitempty"`
	// Only a keeper with the ability ExecOptions knows these three.
	TTYAt   int  `json:"tty_at,omitempty"`
	OnlyEnv bool `json:"only_env,omitempty"` // it gets none of the keeper's variables
	Umask   *int `json:"umask,omitempty"`
	// Needs lists the abilities without which the keeper would ignore part of this command. If the keeper lacks
	// one, the command is not started.
	Needs []Ability `json:"-"`
}

// Ability names something that not every keeper can do, since a keeper keeps running through upgrades.
type Ability string

// Exit is how and when a child ended.
type Exit struct {
	Status  syscall.WaitStatus `json:"status"`
	Unknown bool               `json:"-"` // a stranger, whose status the kernel did not tell
	At      time.Time          `json:"at"`
	Usage   *cgroup.Usage      `json:"usage,omitempty"` // nil from a keeper of the first release
}

// Host makes handles, and knows the ones that exist. It is safe for concurrent use.
type Host struct {
	Family proc.Family
	// Lister describes processes. All callers use this one, so that each sees recent CPU use.
	Lister proc.Lister
	// Lacks is found once, at the start.
	Lacks Lacks

	keeper  Keeper
	umask   int
	poller  *poller
	ports   watchList[*portWatch]
	limits  watchList[*Guard]
	opening chan struct{} // a semaphore
	log     zerolog.Logger

	mu      sync.Mutex
	handles map[string]*Handle
	leaders map[int]*Handle // the children that have not been reaped
}

// New returns a host for the family's worker.
func New(keeper Keeper, family proc.Family, log zerolog.Logger) (*Host, error) {
	lacks := Examine()
	if lacks.Pidfds != nil {
		return nil, fmt.Errorf("cannot stop processes safely without pidfds (%w); "+
			"use Linux 5.3 or a newer sandbox, or allow these calls in its seccomp profile", lacks.Pidfds)
	}
	p, err := newPoller()
	if err != nil {
		return nil, err
	}
	h := &Host{
		Family: family, Lacks: lacks, keeper: keeper, poller: p, log: log, opening: make(chan struct{}, maxOpening),
		handles: map[string]*Handle{}, leaders: map[int]*Handle{}, umask: ownUmask(),
	}
	h.Family.Leads = h.isLeader
	if family.Cgroup == "" {
		h.Lacks.Cgroups = errors.New("the daemon has no cgroup")
	}
	proc.NewMark() // opens its file while there are descriptors to spare
	return h, nil
}

// Close ends the host's goroutine. Its handles stay with the keeper.
func (h *Host) Close() { h.poller.close() }

func (h *Host) isLeader(pid int) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.leaders[pid] != nil
}

// Find returns the handle with a key, or nil if there is none or its process has yet to start.
func (h *Host) Find(key string) *Handle {
	h.mu.Lock()
	defer h.mu.Unlock()
	if handle := h.handles[key]; handle != nil && handle.Process != nil {
		return handle
	}
	return nil
}

// Everything is every process that the daemon started, and their descendants. A stop leaves the first signal for
// a child that has a StopStyle to that child's actor.
func (h *Host) Everything() proc.Scope {
	h.mu.Lock()
	defer h.mu.Unlock()
	var leaders []*proc.Process
	styled := map[int]bool{}
	for pid, handle := range h.leaders {
		leaders, styled[pid] = append(leaders, handle.Process), handle.StopStyle != messages.StopStyle{}
	}
	return h.Family.Everything(leaders...).AskedByOthers(styled)
}

// Reaped records the keeper's report that a child has exited.
func (h *Host) Reaped(key string, exit Exit) {
	h.mu.Lock()
	handle := h.handles[key]
	if handle != nil {
		handle.exit.Store(&exit)
		h.updateLeaders(handle)
	}
	h.mu.Unlock()
	if handle != nil {
		handle.Wake()
	}
}

// updateLeaders brings leaders up to date with a handle. The pid and the exit of a short-lived child arrive in
// either order, so it is called after each.
func (h *Host) updateLeaders(handle *Handle) {
	if handle.Process == nil || handle.Stranger {
		return
	}
	exit := handle.Exit()
	if exit == nil {
		h.leaders[handle.Pid] = handle
		return
	}
	handle.Process.SetEnded(exit.At)
	if h.leaders[handle.Pid] == handle {
		delete(h.leaders, handle.Pid)
	}
}

func (h *Host) add(handle *Handle) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.handles[handle.Key] = handle
}

// remove drops a handle here and in the keeper, unless a newer one has taken over its key.
func (h *Host) remove(handle *Handle) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.leaders[handle.Pid] == handle {
		delete(h.leaders, handle.Pid)
	}
	if current := h.handles[handle.Key]; current != nil && current != handle {
		return
	}
	delete(h.handles, handle.Key)
	if handle.held {
		h.keeper.Forget(handle.Key)
	}
}

// ownUmask returns the umask. The only call that reads it also sets it, so a file that is made meanwhile is private.
func ownUmask() int {
	mask := unix.Umask(0o077)
	unix.Umask(mask)
	return mask
}
