package listing

import "fmt"

// HiddenPorts is a reply's unseen, for the members of a tree whose sockets the kernel hides.
func HiddenPorts(pids []int) string { return unseen("cannot see the ports of processes %v", pids) }

// HiddenOrphans is a reply's unseen, for the orphans that a stop could not place.
func HiddenOrphans(pids []int) string {
	return unseen("cannot see whether orphans %v came from this tree, so they still run", pids)
}

func unseen(format string, pids []int) string {
	if len(pids) == 0 {
		return ""
	}
	return fmt.Sprintf(format+": they belong to another user or hide themselves; see deskbrid doctor", pids)
}
