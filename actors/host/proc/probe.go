package proc

import (
	"bytes"
	"os"
	"strings"
)

// Activity is what a terminal's foreground group is doing.
type Activity string

// The activities, in rising order of precedence. A group has the highest one of any of its threads.
const (
	Absent    Activity = ""          // the group has no live member
	Elsewhere Activity = "elsewhere" // asleep on something that is not this terminal
	Hidden    Activity = "hidden"    // asleep, and the kernel will not say on what (sudo)
	Working   Activity = "working"   // on a processor, or waiting for one or for the disk
	Reading   Activity = "reading"   // blocked until this terminal has input
)

var activityRank = map[Activity]int{Elsewhere: 1, Hidden: 2, Working: 3, Reading: 4}

// Foreground is what the kernel says of a terminal's foreground process group.
type Foreground struct {
	Activity Activity `json:"activity"`
	// Program is the member that is reading, or else the first that is alive.
	Program Program `json:"program"`
	// Leader is the terminal's own process.
	Leader Program `json:"leader"`
	// Launching is true while the shell that made the group may still be adding to it.
	Launching bool `json:"launching,omitempty"`
	// ReadSize is how many bytes the reader asked for, or 0 if it waits in select, poll or epoll.
	ReadSize uint64 `json:"read_size,omitempty"`
	// Buffered is true if the reader reads into memory other than its stack.
	Buffered bool `json:"buffered,omitempty"`
	// Depth is how much stack the reader is using. A program has the same depth whenever it waits at
	// the same place, which tells a shell's own prompt from its builtins' use of the line editor.
	Depth uint64 `json:"depth,omitempty"`
}

// Program describes a process well enough to recognise an interactive shell, and to know it again.
type Program struct {
	PID     int      `json:"pid"`
	Started uint64   `json:"started"`          // in clock ticks since boot
	Stack   uint64   `json:"stack,omitempty"`  // the stack's base, which exec moves
	Name    string   `json:"name"`             // the kernel's name for it
	Exe     string   `json:"exe,omitempty"`    // empty where the kernel will not say
	Args    []string `json:"args,omitempty"`   // the start of its argv
	Forked  bool     `json:"forked,omitempty"` // a copy of its parent, such as a subshell
}

// Probe says whether the process group pgrp is blocked on the terminal whose slave has the device number
// tty. Under Yama the kernel tells only an ancestor, so the keeper calls it. Its cost grows with the
// terminal's own processes, not with the machine's.
func Probe(tty uint64, pgrp int) Foreground {
	var fg Foreground
	if pgrp <= 1 {
		return fg
	}
	r := newReader()
	defer r.release()
	session := r.sessionOn(tty, pgrp)
	if session == 0 {
		return fg
	}
	shell := r.groupCreator(session, pgrp)
	fg.Launching = shell != 0 && r.launching(shell)

	firstAlive := 0
	for _, pid := range r.groupMembers(session, shell, pgrp) {
		tids, _ := r.threads(pid) // A process that has just ended has none.
		for _, tid := range tids {
			thread := r.inspectThread(pid, tid, tty)
			if thread.activity == Reading {
				fg.Activity, fg.ReadSize, fg.Buffered = Reading, thread.readSize, thread.buffered
				fg.Program, fg.Leader = r.describeProgram(pid), r.describeProgram(session)
				fg.Depth = fg.Program.Stack - thread.stackPointer
				return fg
			}
			if firstAlive == 0 && thread.activity != Absent {
				firstAlive = pid
			}
			if activityRank[thread.activity] > activityRank[fg.Activity] {
				fg.Activity = thread.activity
			}
		}
	}
	fg.Program, fg.Leader = r.describeProgram(firstAlive), r.describeProgram(session)
	return fg
}

// describeProgram returns the zero Program for a process that is gone.
func (r *procReader) describeProgram(pid int) Program {
	const maxArgBytes = 1024
	st, err := r.stat(pid)
	if err != nil {
		return Program{}
	}
	exe, _ := os.Readlink(procPath(pid, "exe"))
	argv, _ := r.read(procPath(pid, "cmdline"))
	argv = bytes.TrimSuffix(argv[:min(len(argv), maxArgBytes)], []byte{0})
	return Program{
		PID:     pid,
		Started: uint64(st.start),
		Stack:   st.stackBase,
		Name:    st.name,
		Exe:     strings.TrimSuffix(exe, " (deleted)"),
		Args:    strings.Split(string(argv), "\x00"),
		Forked:  st.flags&flagForkedNoExec != 0,
	}
}
