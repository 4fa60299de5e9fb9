package proc

import (
	"bytes"
	"strings"
)

// MarkerVar is the environment variable by which a descendant is recognised once it has left its
// parent and its session. Its value is called the marker.
const MarkerVar = "DESKBRID_TREE"

// Marker returns the marker of a child's tree. It names the workspace too, because an orphan can outlive every
// record of the child.
func (f Family) Marker(key, workspace string) string {
	return strings.TrimSuffix(f.Instance+"."+key+"/"+workspace, "/")
}

// splitMarker undoes Marker. A marker that is not ours came from another daemon.
func (f Family) splitMarker(marker string) (key, workspace string, ours bool) {
	instance, rest, _ := strings.Cut(marker, ".")
	key, workspace, _ = strings.Cut(rest, "/")
	return key, workspace, key != "" && instance == f.Instance
}

// markerOf returns a process's marker, or "". It is undecided if the process is in the middle of an
// exec or has begun to exit since st was read, because its environment then reads as empty.
func (s *scan) markerOf(st procStat) (marker string, decided bool) {
	if st.flags&flagKernel != 0 || st.exiting() && st.threads <= 1 {
		return "", true
	}
	environ, err := s.environ(st)
	if s.check(err) && len(environ) > 0 {
		for entry := range bytes.SplitSeq(environ, []byte{0}) {
			if value, ok := bytes.CutPrefix(entry, []byte(MarkerVar+"=")); ok {
				return string(value), true
			}
		}
		return "", true
	}
	if st.exiting() {
		return "", true
	}
	if s.hides(st.pid, err) {
		s.hidden = append(s.hidden, st)
		return "", true
	}
	now, ok := s.tryStat(st.pid)
	return "", ok && !now.exiting() && now.emptyEnv
}

func (r *procReader) environ(st procStat) (environ []byte, err error) {
	read := func() error {
		environ, err = r.read(r.livePath(st, "environ"))
		return err
	}
	// gVisor shows nothing if an exec frees the old memory during the read, and its stat has no sign of that.
	for try := 1; asOwner(st.pid, read) == nil && len(environ) == 0 && sparseProc && try < maxRounds; try++ {
	}
	return environ, err
}
