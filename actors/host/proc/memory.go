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
		all, _ := r.memory(pid)
		total += all
	}
	return total
}

// memory returns a process's share of the pages in memory, and of those that the kernel cannot just drop: the ones
// that no file holds, whether in memory or in swap.
func (r *procReader) memory(pid int) (all, kept int64) {
	rollup, _ := r.read(procPath(pid, "smaps_rollup"))
	field := func(name string) int64 {
		_, kB, _ := bytes.Cut(rollup, []byte("\n"+name+":"))
		return decimal(bytes.TrimLeft(kB, " ")) << 10
	}
	if all = field("Pss"); all > 0 {
		return all, all - field("Pss_File") + field("SwapPss")
	}
	st, _ := r.stat(pid) // The kernel shows this much of any process that is not gone.
	return st.resident(), st.resident()
}

func (st procStat) resident() int64 { return st.rss * int64(os.Getpagesize()) }
