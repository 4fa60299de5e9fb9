package proc

import (
	"errors"
	"io/fs"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// threadActivity is what one thread is doing. The other fields are set only if it is Reading.
type threadActivity struct {
	activity     Activity
	readSize     uint64
	buffered     bool
	stackPointer uint64
}

// inspectThread finds out whether a thread is blocked on the terminal with the device number tty.
func (r *procReader) inspectThread(pid, tid int, tty uint64) threadActivity {
	dir := threadPath(pid, tid, "")
	switch st, err := r.statAt(dir + "stat"); {
	case err != nil || st.threadEnded():
		return threadActivity{activity: Absent}
	case st.working():
		return threadActivity{activity: Working}
	case st.stopped():
		// A stopped thread still shows the call that it was in, but input would not wake it.
		return threadActivity{activity: Elsewhere}
	}
	line, err := r.read(dir + "syscall")
	if errors.Is(err, fs.ErrPermission) {
		return threadActivity{activity: Hidden}
	}
	// The line has the call's number, six arguments, the stack pointer and the program counter, or else "running".
	var words [9]uint64
	fields := strings.Fields(string(line))
	if len(fields) != len(words) {
		return threadActivity{activity: Working}
	}
	for i, field := range fields {
		words[i], _ = strconv.ParseUint(field, 0, 64)
	}
	call := blockedCall{reader: r, dir: dir, tty: tty, number: words[0], args: [6]uint64(words[1:7])}
	if !call.awaitsTerminal() {
		return threadActivity{activity: Elsewhere}
	}
	thread := threadActivity{activity: Reading, stackPointer: words[7]}
	if call.number == unix.SYS_READ {
		thread.readSize, thread.buffered = call.args[2], call.args[1] < thread.stackPointer
	}
	return thread
}
