package proc

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"strconv"
	"strings"

	"github.com/deskbrid/deskbrid/actors/host/cgroup"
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

// A Tag is a marker as a number, for a process whose environment is wiped or unreadable. The keeper makes it the
// child's soft RLIMIT_LOCKS, which Linux does not enforce, every descendant inherits and anybody may read. It is
// also in the name of the child's cgroup. Its upper half is a hash of the workspace, and its lower half of the marker.
type Tag uint64

const tagBit = 1 << 62 // No real limit is this high, other than "unlimited".

// Tag returns the tag for a marker.
func (f Family) Tag(marker string) Tag {
	_, workspace, _ := f.splitMarker(marker)
	hash := func(text string) Tag {
		sum := sha256.Sum256([]byte(text))
		return Tag(binary.BigEndian.Uint32(sum[:]))
	}
	return tagBit | hash(f.Instance+workspace)>>2<<32 | hash(marker)
}

// String is how /proc shows a tag. A scan uses it in place of the marker.
func (t Tag) String() string { return strconv.FormatUint(uint64(t), 10) }

func parseTag(text string) (Tag, bool) {
	n, err := strconv.ParseUint(text, 10, 63)
	return Tag(n), err == nil && n&tagBit != 0
}

func (t Tag) sameWorkspace(other Tag) bool { return t>>32 == other>>32 }

// tagOf returns a process's tag, or "". The cgroup comes first, since sudo and PAM may reset a limit.
func (s *scan) tagOf(pid int) string {
	if s.family.Cgroup != "" {
		groups, _ := s.read(procPath(pid, "cgroup"))
		_, below, _ := strings.Cut(string(groups), "/"+cgroup.TreePrefix)
		tag, _, _ := strings.Cut(below, "-")
		if _, ok := parseTag(tag); ok {
			return tag
		}
	}
	limits, err := s.read(procPath(pid, "limits"))
	s.check(err)
	_, row, _ := strings.Cut(string(limits), "Max file locks")
	tag, _, _ := strings.Cut(strings.TrimSpace(row), " ")
	if _, ok := parseTag(tag); ok {
		return tag
	}
	return ""
}

// markerOf returns a process's marker, or else its tag, or "". It is undecided if the process may have either, but
// shows none for now.
func (s *scan) markerOf(st procStat) (marker string, decided bool) {
	hidden := len(s.hidden)
	marker, decided = s.markerInEnviron(st)
	if _, _, ours := s.family.splitMarker(marker); ours || st.flags&flagKernel != 0 || st.exiting() {
		return marker, decided
	}
	if tag := s.tagOf(st.pid); tag != "" {
		s.hidden = s.hidden[:hidden]
		return tag, true
	}
	return marker, decided
}

// markerInEnviron is undecided if the process is in the middle of an exec or has begun to exit since st was read,
// because its environment then reads as empty.
func (s *scan) markerInEnviron(st procStat) (marker string, decided bool) {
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
