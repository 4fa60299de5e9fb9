package proc

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// Activity is what a terminal's foreground group is doing.
type Activity string

// The activities, from the least telling to the most. A group has that of its most telling task.
const (
	Absent    Activity = ""          // the group has no live member
	Elsewhere Activity = "elsewhere" // asleep on something that is not this terminal
	Hidden    Activity = "hidden"    // asleep, and the kernel will not say on what (sudo)
	Working   Activity = "working"   // on a processor, or waiting for one or for the disk
	Reading   Activity = "reading"   // blocked until this terminal has input
)

var activityRank = map[Activity]int{Elsewhere: 1, Hidden: 2, Working: 3, Reading: 4}

// Foreground is the kernel's account of a terminal's foreground process group.
type Foreground struct {
	Activity Activity `json:"activity"`
	// Program is the member that is reading, else the first that lives.
	Program Program `json:"program"`
	// Leader is the terminal's own process.
	Leader Program `json:"leader"`
	// Launching is true while the shell that made the group may still be adding to it.
	Launching bool `json:"launching,omitempty"`
	// ReadSize is how many bytes the reader asked for, or 0 if it waits in select, poll or epoll.
	ReadSize uint64 `json:"read_size,omitempty"`
	// Buffered is true if what it reads goes elsewhere than to its stack.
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
	session := sessionOn(tty, pgrp)
	if session == 0 {
		return fg
	}
	maker := 0 // the members of a pipeline are the children of the shell that made its leader
	if parent := int(statColumns(procDir(pgrp)).number(columnParent)); pgrp != session && parent > 1 && parent != os.Getpid() {
		maker, fg.Launching = parent, launching(parent)
	}
	subject := 0
	for _, pid := range groupMembers(session, maker, pgrp) {
		for _, task := range taskDirs(pid) {
			w := inspectTask(task, tty)
			if w.activity == Reading {
				fg.Activity, fg.ReadSize, fg.Buffered = Reading, w.readSize, w.buffered
				fg.Program, fg.Leader = describeProgram(pid), describeProgram(session)
				fg.Depth = fg.Program.Stack - w.stackPointer
				return fg
			}
			if subject == 0 && w.activity != Absent {
				subject = pid
			}
			if activityRank[w.activity] > activityRank[fg.Activity] {
				fg.Activity = w.activity
			}
		}
	}
	fg.Program, fg.Leader = describeProgram(subject), describeProgram(session)
	return fg
}

// lastSession remembers each terminal's session, for when the leader of its foreground group is gone, as
// in `seq 9 | less`. The kernel reuses terminal numbers, which bounds it.
var lastSession sync.Map

// sessionOn returns the leader of the session that tty controls, or 0.
func sessionOn(tty uint64, pgrp int) int {
	controls := func(pid int) bool {
		stat := statColumns(procDir(pid))
		return stat.number(columnTTY) == tty && stat.number(columnSession) == uint64(pid)
	}
	if session, err := unix.Getsid(pgrp); err == nil {
		lastSession.Store(tty, session)
		return session
	}
	if session, ok := lastSession.Load(tty); ok && controls(session.(int)) {
		return session.(int)
	}
	for _, child := range offspring(os.Getpid()) {
		if controls(child) {
			lastSession.Store(tty, child)
			return child
		}
	}
	return 0
}

// launching reports whether a shell is at work, or a child that has yet to leave its group is.
func launching(shell int) bool {
	working := func(stat columns) bool { return stat.text(columnState) == "R" || stat.text(columnState) == "D" }
	own := statColumns(procDir(shell))
	return working(own) || slices.ContainsFunc(offspring(shell), func(child int) bool {
		stat := statColumns(procDir(child))
		return working(stat) && stat.number(columnGroup) == own.number(columnGroup)
	})
}

// Survivor returns a living member of a group in a session, or 0. Unlike Probe, it works outside the keeper.
func Survivor(session, pgrp int) int {
	for _, pid := range groupMembers(session, 0, pgrp) {
		if Exists(pid) {
			return pid
		}
	}
	return 0
}

// groupMembers finds the processes of a group. The kernel has no such list, so it walks down from the
// nearest process that must be above them all.
func groupMembers(session, maker, pgrp int) []int {
	queue, anywhere := []int{session}, pgrp != session
	if maker != 0 {
		queue, anywhere = offspring(maker), false
	}
	var members []int
	for ; len(queue) > 0; queue = queue[1:] {
		group, err := unix.Getpgid(queue[0])
		member := err == nil && group == pgrp
		if member {
			members = append(members, queue[0])
		}
		if member || anywhere {
			queue = append(queue, offspring(queue[0])...)
		}
	}
	return members
}

func offspring(pid int) []int {
	var pids []int
	for _, task := range taskDirs(pid) {
		list, _ := os.ReadFile(task + "/children") // a task that has just ended has none
		for _, field := range strings.Fields(string(list)) {
			if child, err := strconv.Atoi(field); err == nil {
				pids = append(pids, child)
			}
		}
	}
	return pids
}

func procDir(pid int) string { return "/proc/" + strconv.Itoa(pid) }

func taskDirs(pid int) []string {
	dir := procDir(pid) + "/task/"
	entries, _ := os.ReadDir(dir) // a process that has just ended has none
	dirs := make([]string, len(entries))
	for i, entry := range entries {
		dirs[i] = dir + entry.Name()
	}
	return dirs
}

// Columns of /proc/PID/stat, numbered as in proc_pid_stat(5).
const (
	columnName    = 2
	columnState   = 3
	columnParent  = 4
	columnGroup   = 5
	columnSession = 6
	columnTTY     = 7
	columnFlags   = 9
	columnStarted = 22
	columnStack   = 28
)

// columns is a stat file from its second column on. It is empty if the task is gone.
type columns []string

func statColumns(dir string) columns {
	stat, _ := os.ReadFile(dir + "/stat")
	open, shut := bytes.IndexByte(stat, '('), bytes.LastIndexByte(stat, ')')
	if open < 0 || shut < open {
		return nil
	}
	return append(columns{string(stat[open+1 : shut])}, strings.Fields(string(stat[shut+1:]))...)
}

func (c columns) text(column int) string {
	if column-columnName >= len(c) {
		return ""
	}
	return c[column-columnName]
}

func (c columns) number(column int) uint64 {
	n, _ := strconv.ParseUint(c.text(column), 10, 64)
	return n
}

func describeProgram(pid int) Program {
	const forkedWithoutExec, maxArgBytes = 0x40, 1024 // PF_FORKNOEXEC
	dir := procDir(pid)
	stat := statColumns(dir)
	if stat == nil {
		return Program{}
	}
	exe, _ := os.Readlink(dir + "/exe")
	argv, _ := os.ReadFile(dir + "/cmdline")
	argv = bytes.TrimSuffix(argv[:min(len(argv), maxArgBytes)], []byte{0})
	return Program{
		PID:     pid,
		Started: stat.number(columnStarted),
		Stack:   stat.number(columnStack),
		Name:    stat.text(columnName),
		Exe:     strings.TrimSuffix(exe, " (deleted)"),
		Args:    strings.Split(string(argv), "\x00"),
		Forked:  stat.number(columnFlags)&forkedWithoutExec != 0,
	}
}

// taskWait is what one thread is doing.
type taskWait struct {
	activity     Activity
	readSize     uint64
	buffered     bool
	stackPointer uint64
}

func inspectTask(dir string, tty uint64) taskWait {
	switch statColumns(dir).text(columnState) {
	case "", "Z", "X":
		return taskWait{activity: Absent}
	case "R", "D":
		return taskWait{activity: Working}
	case "T", "t":
		// A stopped task still shows the call that it was in.
		return taskWait{activity: Elsewhere}
	}
	line, err := os.ReadFile(dir + "/syscall")
	if errors.Is(err, fs.ErrPermission) {
		return taskWait{activity: Hidden}
	}
	// The call's number, six arguments, the stack pointer and the program counter; or "running".
	var words [9]uint64
	fields := strings.Fields(string(line))
	if len(fields) != len(words) {
		return taskWait{activity: Working}
	}
	for i, field := range fields {
		words[i], _ = strconv.ParseUint(field, 0, 64)
	}
	call := blockedCall{dir: dir, tty: tty, number: words[0], args: [6]uint64(words[1:7])}
	if !call.awaitsTerminal() {
		return taskWait{activity: Elsewhere}
	}
	w := taskWait{activity: Reading, stackPointer: words[7]}
	if call.number == unix.SYS_READ {
		w.readSize, w.buffered = call.args[2], call.args[1] < w.stackPointer
	}
	return w
}
