package proc

import (
	"net/netip"
	"slices"
)

// A Survey answers questions about many trees of one family at about one moment. It reads what they all need, the
// keeper's orphans and the machine's listening sockets, only once. It may miss a process that forks meanwhile, so it
// is for lists and polls, and never for a stop. The zero value is ready. It is not safe for concurrent use.
type Survey struct {
	byInode      map[int64]tcpListener
	inodesByPort map[int][]int64

	lastPid *int64

	used             bool
	orphansByMarker  map[string][]procStat
	orphansBySession map[int][]procStat
}

// newestPid changes whenever a process or a thread starts anywhere. It is 0 where the kernel does not show it.
func (v *Survey) newestPid() int64 {
	if v.lastPid == nil {
		v.lastPid = new(lastPid())
	}
	return *v.lastPid
}

// Listeners returns the inodes of the sockets that listen on a port, sorted.
func (v *Survey) Listeners(port int) []int64 {
	v.loadListeners()
	slices.Sort(v.inodesByPort[port])
	return v.inodesByPort[port]
}

// Members is Scope.Members, for the tree of one child.
func (v *Survey) Members(scope Scope) []int { return scope.members(v) }

// Orphans returns, by workspace, the orphans of each tree that pick accepts, and their descendants.
func (v *Survey) Orphans(f Family, pick func(key, workspace string) bool) map[string][]int {
	s := &scan{tracker: newTracker(Scope{family: f}), procReader: newReader()}
	v.loadOrphans(s)
	s.release()
	orphans := map[string][]int{}
	for marker := range v.orphansByMarker {
		if key, workspace, ours := f.splitMarker(marker); ours && pick(key, workspace) {
			tree := Scope{family: f, reach: reachTree, marker: marker, tag: f.Tag(marker).String()}
			if pids := v.Members(tree); len(pids) > 0 {
				orphans[workspace] = append(orphans[workspace], pids...)
			}
		}
	}
	return orphans
}

// Ports is PortsOf a scope's processes.
func (v *Survey) Ports(scope Scope) (ports, hidden []int) { return v.PortsOf(scope.members(v)) }

// PortsOf returns the TCP ports on which processes listen, sorted, and the pids whose sockets the kernel hides.
func (v *Survey) PortsOf(pids []int) (ports, hidden []int) {
	listeners, hidden := v.listenersOf(pids)
	ports = []int{}
	for _, l := range listeners {
		ports = append(ports, l.port)
	}
	slices.Sort(ports)
	return slices.Compact(ports), hidden
}

// AddressOf returns an address at which one of the processes listens on a port.
func (v *Survey) AddressOf(pids []int, port int) (address netip.Addr, listens bool) {
	listeners, _ := v.listenersOf(pids)
	for _, l := range listeners {
		if l.port == port {
			return l.address, true
		}
	}
	return address, false
}

func (v *Survey) listenersOf(pids []int) (listeners []tcpListener, hidden []int) {
	r := newReader()
	defer r.release()
	inodes := map[int64]bool{}
	for _, pid := range pids {
		if err := asOwner(pid, func() error { return r.addSockets(inodes, pid) }); r.hides(pid, err) {
			hidden = append(hidden, pid)
		}
	}
	for inode := range inodes {
		v.loadListeners()
		if l, listening := v.byInode[inode]; listening {
			listeners = append(listeners, l)
		}
	}
	return listeners, hidden
}

func (v *Survey) loadListeners() {
	if v.byInode != nil {
		return
	}
	r := newReader()
	defer r.release()
	v.byInode, v.inodesByPort = map[int64]tcpListener{}, map[int][]int64{}
	for _, l := range r.readListeners() {
		v.byInode[l.inode] = l
		v.inodesByPort[l.port] = append(v.inodesByPort[l.port], l.inode)
	}
}

func (v *Survey) loadOrphans(s *scan) {
	if v.orphansByMarker != nil {
		return
	}
	byMarker, bySession := map[string][]procStat{}, map[int][]procStat{}
	for _, pid := range s.children(s.family.Keeper, false) {
		if pid == s.family.Worker || s.family.leads(pid) {
			continue
		}
		if st, ok := s.tryStat(pid); ok {
			marker, _ := s.markerOf(st)
			byMarker[marker] = append(byMarker[marker], st)
			bySession[st.session] = append(bySession[st.session], st)
		}
	}
	v.orphansByMarker, v.orphansBySession = byMarker, bySession
}

// addSurveyedOrphans is addOrphans at a cost that does not grow with the orphans of other trees.
func (s *scan) addSurveyedOrphans() {
	v := s.survey
	if !v.used { // For a single tree, an index would cost more than it saves.
		v.used = true
		s.addOrphans()
		return
	}
	v.loadOrphans(s)
	if s.marker != "" {
		for _, st := range slices.Concat(v.orphansByMarker[s.marker], v.orphansByMarker[s.tag]) {
			s.add(st)
		}
	}
	for before := -1; before != len(s.members); {
		before = len(s.members)
		for session := range s.sessions {
			s.addBySession(v.orphansBySession[session])
		}
	}
}
