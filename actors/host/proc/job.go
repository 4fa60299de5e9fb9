package proc

// A jobRule picks one command's processes out of a terminal's tree.
type jobRule struct {
	shell int
	since Mark
	until *Mark
}

// classify decides for each new member of tree whether it is spared. The decision stands if the process is
// orphaned later.
func (j *jobRule) classify(tree map[int]*member) {
	// An orphan has no parent that shows which job it is from, but may still be in an older job's group or
	// session.
	older := map[int]bool{}
	for _, m := range tree {
		if !j.since.precedes(m.procStat) {
			older[m.group], older[m.session] = true, true
		}
	}
	if shell := tree[j.shell]; shell != nil {
		delete(older, shell.group)
		delete(older, shell.session)
	}

	var spared func(m *member) bool
	spared = func(m *member) bool {
		if m.classified {
			return m.spared
		}
		m.classified = true
		switch parent := tree[m.ppid]; {
		case m.pid == j.shell || !j.since.precedes(m.procStat):
			m.spared = true
		case parent == nil:
			m.spared = older[m.group] || older[m.session]
		case parent.pid == j.shell:
			m.spared = j.until != nil && j.until.precedes(m.procStat)
		default:
			m.spared = spared(parent)
		}
		return m.spared
	}
	for _, m := range tree {
		spared(m)
	}
}
