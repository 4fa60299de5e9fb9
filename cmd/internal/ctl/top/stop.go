package top

import (
	"cmp"
	"fmt"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/messages"
)

// stopQuestion asks whether to stop a workspace. It keeps the name, so rows that move cannot change what y stops.
type stopQuestion struct {
	workspace string
	due       time.Time // when y begins to work
	tooSoon   bool      // a y came before that
}

func (q *stopQuestion) disarm(now time.Time) { q.due = now.Add(armDelay) }

func describeWorkspace(name string) string {
	if name == "" {
		return "the unnamed workspace"
	}
	return `workspace "` + name + `"`
}

func (m *model) askToStop(now time.Time) {
	node := m.list.selected()
	switch name := m.list.subject(node).workspace; {
	case m.list.content != m.overview || node.Path == "":
		m.notice = "select a workspace to stop, in the view of workspaces"
	case m.overview.stopping[name]:
		m.notice = describeWorkspace(name) + " is already being stopped"
	default:
		m.stop = &stopQuestion{workspace: name, due: now.Add(armDelay)}
	}
}

// answerStop takes a key while the question is open.
func (m *model) answerStop(key string, now time.Time) tea.Cmd {
	// The question hides the confirmations, so its key must not go on to answer one.
	m.approvals.disarm(now)
	name := m.stop.workspace
	switch yes := key == "y" || key == "Y"; {
	case key == "n" || key == "N" || key == "esc":
		m.stop = nil
	case yes && !m.tooSmall() && !now.Before(m.stop.due):
		m.stop, m.overview.stopping[name] = nil, true
		return func() tea.Msg {
			// There is no timeout, since a stop may be held. After a worker kill, asking again waits for its end.
			reply, err := client.Retry(m.source.ctx, m.source.daemon, &messages.WorkspaceStop{Name: &name})
			return stopResult{name, reply, err}
		}
	case yes:
		m.stop.tooSoon = true
		m.stop.disarm(now)
	}
	return nil
}

// stopResult is the daemon's response to a stop.
type stopResult struct {
	workspace string
	reply     *messages.WorkspaceStopped
	err       error
}

func (r stopResult) String() string {
	if r.err != nil {
		return fmt.Sprintf("cannot stop %s: %v", describeWorkspace(r.workspace), r.err)
	}
	text := fmt.Sprintf("stopped %s; processes ended: %d", describeWorkspace(r.workspace), r.reply.Stopped)
	if r.reply.Unseen != "" {
		text += "; " + r.reply.Unseen
	}
	return text
}

// ends lists what a stop would end: a workspace's children, and then its other processes.
func (o *overview) ends(workspace string, members []messages.ProcessRow) (lines []string) {
	listed := map[int]bool{}
	for _, e := range o.children[workspace] {
		listed[e.Pid] = true
		if !messages.ServiceState(e.State).Ended() {
			lines = append(lines, fmt.Sprintf("%s %s: %s", e.kind, cmp.Or(e.Name, e.base), e.doing))
		}
	}
	for _, p := range members {
		if !listed[p.Pid] {
			lines = append(lines, fmt.Sprintf("pid %d: %s", p.Pid, p.Command))
		}
	}
	return lines
}

// lines draws the question in at most height lines, which is 8 or more.
func (q *stopQuestion) lines(ends []string, width, height int) (lines []string) {
	title := "STOP " + describeWorkspace(q.workspace) + " and all that runs in it?"
	for _, line := range head(wrap(title, width-1), height-3) {
		lines = append(lines, alert.bar(" "+line, width))
	}
	var foot []string
	if q.tooSoon {
		foot = append(foot, "┣ too soon: read this, then press y")
	}
	keys := "┗ n cancel"
	if !time.Now().Before(q.due) {
		keys += "  y stop"
	}
	foot = append(foot, keys)
	for _, line := range head(ends, height-len(lines)-len(foot)) {
		lines = append(lines, yellow.text("┃ ", 2)+plain.text(line, width-2))
	}
	return append(lines, yellow.all(foot, width)...)
}
