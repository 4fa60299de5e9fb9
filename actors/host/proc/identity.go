package proc

import (
	"fmt"
	"os"
	"strings"
	"sync"
)

var bootID = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // Without it, the time of the start has to do.
	return strings.TrimSpace(string(id))
})

// Identity names a process, and no other that has its pid later or after a reboot. It is "" if the process is dead.
func Identity(pid int) string {
	r := newReader()
	defer r.release()
	st, err := r.stat(pid)
	if err != nil || st.dead() {
		return ""
	}
	return fmt.Sprint(pid, st.start, " ", bootID())
}

// Lives reports whether the process with an identity is alive.
func Lives(identity string) bool {
	var pid int
	_, err := fmt.Sscan(identity, &pid)
	return err == nil && Identity(pid) == identity
}
