package top

import (
	"github.com/deskbrid/deskbrid/cmd/internal/ctl/outline"
	"github.com/deskbrid/deskbrid/messages"
)

// load is what an actor's child costs, with its descendants.
type load struct {
	cpu    float64 // percent of one core
	memory float64 // resident bytes
	output float64 // bytes a second
}

func (l load) plus(other load) load {
	return load{l.cpu + other.cpu, l.memory + other.memory, l.output + other.output}
}

// meter turns two samples into loads.
type meter struct {
	byPid    map[int]messages.ProcessRow
	children map[int][]int
	printed  map[string]int64 // by path, in the earlier sample
	seconds  float64
	worker   int
	loads    map[string]load
}

func measure(forest outline.Forest, before, now sample) *meter {
	m := &meter{
		byPid: map[int]messages.ProcessRow{}, children: map[int][]int{}, printed: map[string]int64{},
		seconds: now.at.Sub(before.at).Seconds(), loads: map[string]load{},
	}
	if now.daemon != nil {
		m.worker = now.daemon.WorkerPid
	}
	for _, p := range now.processes {
		m.byPid[p.Pid], m.children[p.PPid] = p, append(m.children[p.PPid], p.Pid)
	}
	for _, actor := range before.actors {
		m.printed[actor.Path] = actor.OutputBytes
	}
	for _, root := range forest {
		m.visit(root)
	}
	return m
}

func (m *meter) visit(node *outline.Node) (total load) {
	// A workspace has both a service and that service's process, which must count once.
	counted := map[int]bool{}
	for _, child := range node.Children {
		cost := m.visit(child)
		if child.Pid == 0 || !counted[child.Pid] {
			total, counted[child.Pid] = total.plus(cost), true
		}
	}
	switch {
	case node.Kind == "root":
		total = m.process(m.worker) // the worker's own load, which no other row shows
	case node.Kind == "connection", node.Ended():
		// A connection's pid is its peer's, and an ended child's pid may have been reused.
	case node.Pid != 0:
		total = m.tree(node.Pid, map[int]bool{})
	}
	if printed, ok := m.printed[node.Path]; ok && node.OutputBytes > printed {
		total.output = float64(node.OutputBytes-printed) / m.seconds
	}
	m.loads[node.Path] = total
	return total
}

func (m *meter) process(pid int) load {
	return load{cpu: m.byPid[pid].CPUPercent, memory: float64(m.byPid[pid].RSSBytes)}
}

func (m *meter) tree(pid int, counted map[int]bool) load {
	// The process list is not an atomic snapshot, so reused pids could form a loop.
	if counted[pid] {
		return load{}
	}
	counted[pid] = true
	total := m.process(pid)
	for _, child := range m.children[pid] {
		total = total.plus(m.tree(child, counted))
	}
	return total
}
