package proc

import (
	"bytes"
	"os"
)

// Memory returns how many bytes of memory some processes use. A page that several processes share is divided among
// them, or forked workers would seem to use their parent's memory many times over.
func Memory(pids []int) (total int64) {
	r := newReader()
	defer r.release()
	for _, pid := range pids {
		rollup, _ := r.read(procPath(pid, "smaps_rollup"))
		if _, kB, ok := bytes.Cut(rollup, []byte("\nPss:")); ok {
			total += decimal(bytes.TrimLeft(kB, " ")) << 10
		} else if st, err := r.stat(pid); err == nil { // The kernel shows this much of any process.
			total += st.rss * int64(os.Getpagesize())
		}
	}
	return total
}
