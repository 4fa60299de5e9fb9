package proc

import (
	"os"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

// lastSession remembers each terminal's session, for when the leader of its foreground group is gone, as
// in `seq 9 | less`. The kernel reuses terminal numbers, which bounds the size of the map.
var lastSession sync.Map

// sessionOn returns the leader of the session that tty controls, or 0.
func (r *procReader) sessionOn(tty uint64, pgrp int) int {
	leadsSession := func(pid int) bool {
		st, err := r.stat(pid)
		return err == nil && (st.tty == tty || sparseProc && r.hasTerminalInput(pid, tty)) && st.session == pid
	}
	if session, err := unix.Getsid(pgrp); err == nil {
		lastSession.Store(tty, session)
		return session
	}
	if session, ok := lastSession.Load(tty); ok && leadsSession(session.(int)) {
		return session.(int)
	}
	for _, child := range r.listedChildren(os.Getpid()) {
		if leadsSession(child) {
			lastSession.Store(tty, child)
			return child
		}
	}
	return 0
}

// groupCreator returns the shell that started a group's leader, and so is the parent of every member of
// the pipeline. It returns 0 if the leader is gone, is an orphan, or leads the session.
func (r *procReader) groupCreator(session, pgrp int) int {
	leader, err := r.stat(pgrp)
	if err != nil || pgrp == session || leader.ppid <= 1 || leader.ppid == os.Getpid() {
		return 0
	}
	return leader.ppid
}

// launching reports whether a shell is working, or a child that has yet to leave the shell's group is.
func (r *procReader) launching(shell int) bool {
	own, _ := r.stat(shell) // A shell that is gone is not working, and has no children.
	return own.working() || slices.ContainsFunc(r.listedChildren(shell), func(child int) bool {
		st, err := r.stat(child)
		return err == nil && st.working() && st.group == own.group
	})
}

// Survivor returns a living member of a group in a session, or 0. Unlike Probe, it works outside the keeper.
func Survivor(session, pgrp int) int {
	r := newReader()
	defer r.release()
	for _, pid := range r.groupMembers(session, 0, pgrp) {
		if Exists(pid) {
			return pid
		}
	}
	return 0
}

// NewestGroup guesses a terminal's foreground where the kernel will not name it: it is the job of the newest
// descendant of the session's leader that is not stopped.
func NewestGroup(session int) int {
	r := newReader()
	defer r.release()
	newest := procStat{group: session}
	for queue := r.listedChildren(session); len(queue) > 0; queue = queue[1:] {
		st, err := r.stat(queue[0])
		if err != nil || st.session != session {
			continue
		}
		queue = append(queue, r.listedChildren(st.pid)...)
		if st.group != session && !st.stopped() && !st.dead() && st.start >= newest.start {
			newest = st
		}
	}
	return newest.group
}

// groupMembers finds the processes of a group. The kernel has no such list, so it walks down from the
// nearest process that must be above them all: the group's creator or, if that is 0, the session's leader.
func (r *procReader) groupMembers(session, creator, pgrp int) []int {
	queue, searchAll := []int{session}, pgrp != session
	if creator != 0 {
		queue, searchAll = r.listedChildren(creator), false
	}
	var members []int
	for ; len(queue) > 0; queue = queue[1:] {
		group, err := unix.Getpgid(queue[0])
		member := err == nil && group == pgrp
		if member {
			members = append(members, queue[0])
		}
		if member || searchAll {
			queue = append(queue, r.listedChildren(queue[0])...)
		}
	}
	return members
}

// listedChildren reads the children of all threads once. Unlike scan.children, it never falls back on
// reading every process, because a probe must stay cheap. Without CONFIG_PROC_CHILDREN it finds none.
func (r *procReader) listedChildren(pid int) []int {
	pids, _ := r.readChildren(pid, true)
	return pids
}
