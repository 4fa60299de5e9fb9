package proc

import (
	"bytes"
	"hash/crc32"
	"os"
	"slices"
	"strings"
	"time"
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
	// Besides is what else the reader waits for. A keeper of the first release leaves it empty.
	Besides Besides `json:"besides,omitzero"`
	// Delegating is true if a member waits for a Unix socket. The program at its other end may be the one that
	// reads the terminal, as with gpg's pinentry and the tmux server.
	Delegating bool `json:"delegating,omitempty"`
	// Relay is true if the reader also waits for another terminal, as script does.
	Relay bool `json:"relay,omitempty"`
	// Solo is true if a Hidden group has one member, whose standard input is the terminal.
	Solo bool `json:"solo,omitempty"`
	// Timeout is how long the reader waits for input, or else the shortest sleep that a member is in. It may be 0.
	Timeout time.Duration `json:"timeout,omitempty"`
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
	r := newReader()
	defer r.release()
	return r.probe(tty, pgrp)
}

func (r *procReader) probe(tty uint64, pgrp int) (fg Foreground) {
	if pgrp <= 1 {
		return fg
	}
	session := r.sessionOn(tty, pgrp)
	if session == 0 {
		return fg
	}
	shell := r.groupCreator(session, pgrp)
	fg.Launching = shell != 0 && r.launching(shell)

	program, stackPointer := 0, uint64(0)
	members := r.groupMembers(session, shell, pgrp)
	for _, pid := range members {
		threads := r.inspectThreads(pid, tty)
		i := slices.IndexFunc(threads, func(t thread) bool { return t.activity == Reading })
		if i < 0 {
			r.addBystander(&fg, pid, threads)
			if program == 0 && len(threads) > 0 {
				program = pid
			}
			continue
		}
		// Of several readers the last one counts, which is the child if its parent still listens.
		program, stackPointer = pid, threads[i].call.stackPointer
		r.addReader(&fg, pid, threads, threads[i], tty)
		if fg.Besides == (Besides{}) {
			break
		}
	}
	fg.Program, fg.Leader = r.describeProgram(program), r.describeProgram(session)
	if fg.Activity == Reading {
		fg.Depth = fg.Program.Stack - stackPointer
	}
	fg.Solo = fg.Activity == Hidden && len(members) == 1 && r.hasTerminalInput(program, tty)
	return fg
}

func (r *procReader) addReader(fg *Foreground, pid int, threads []thread, reader thread, tty uint64) {
	fg.Activity, fg.ReadSize, fg.Buffered, fg.Besides = Reading, 0, false, Besides{}
	if call := reader.call; call.kind == callRead {
		fg.ReadSize, fg.Buffered = call.args[2], call.args[1] < call.stackPointer
	}
	fg.Relay, fg.Timeout = reader.input&fromMaster != 0, reader.call.timeout()
	if !fg.Relay || !r.relayedReader(pid, tty) {
		fg.Besides = r.besides(pid, threads, reader)
	}
}

// addBystander takes account of a member that does not read the terminal, as far as the kernel says.
func (r *procReader) addBystander(fg *Foreground, pid int, threads []thread) {
	for _, t := range threads {
		if activityRank[t.activity] > activityRank[fg.Activity] {
			fg.Activity = t.activity
		}
		fg.Delegating = fg.Delegating || t.input&fromUnixSocket != 0
		if fg.Activity != Reading && (t.call.kind == callNanosleep || t.call.kind == callClockNanosleep) {
			fg.Timeout = sooner(fg.Timeout, t.call.timeout())
		}
	}
	// sudo runs its command in a session of its own. The kernel shows anyone whether that is asleep.
	hidden := len(threads) > 0 && threads[0].activity == Hidden
	if hidden && fg.Activity == Hidden && slices.ContainsFunc(r.outsideGroup(pid), procStat.working) {
		fg.Activity = Working
	}
}

// describeProgram returns the zero Program for a process that is gone.
func (r *procReader) describeProgram(pid int) Program {
	const maxArgBytes = 1024
	st, err := r.stat(pid)
	if err != nil {
		return Program{}
	}
	if sparseProc {
		st.stackBase = r.imageID(pid)
		if st.stackBase == r.imageID(st.ppid) {
			st.flags |= flagForkedNoExec
		}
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

// imageID stands in for the base of a stack where stat does not show that. The auxiliary vector has addresses in the
// stack, so a fork keeps it and an exec changes it.
func (r *procReader) imageID(pid int) uint64 {
	auxv, _ := r.read(procPath(pid, "auxv"))
	return uint64(crc32.ChecksumIEEE(auxv))
}
