// Package top is the live view of deskbrid-ctl.
package top

import (
	"context"
	"errors"
	"os/exec"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/messages"
)

// Keys explains the keys.
const Keys = `Keys:
  ↑ ↓ j k         select a row; also PgUp, PgDn, Home g, End G
  ← → h l         fold or unfold it
  Enter           give its preview the whole window, or take it back
  a               attach to the terminal, to type into it; Ctrl-] comes back
  r               answer or decline the terminal's question, or else the oldest
  x               stop the row's workspace, after asking
  t               switch between the workspaces and the actor tree
  i               preview the actor's own state in place of its child's output
  s               sort workspaces by need or memory, and actors by age, CPU, memory or output rate
  y n             approve or deny the confirmation that is open
  Tab             open the next confirmation
  q               quit`

// requestTimeout is how long a request may take before top says so and asks again.
const requestTimeout = 5 * time.Second

// Run shows the daemon until the person quits. It fails only if no daemon answers at first. It is narrowed to the
// client's workspace, if that has one, and tool returns the command that runs attach or answer on the same daemon.
func Run(ctx context.Context, daemon *client.Client, interval time.Duration, tool func(...string) *exec.Cmd) error {
	// Logging in to another machine may take longer than a request is given.
	conn, err := daemon.Connect(ctx)
	if err != nil {
		return err
	}
	conn.Close()
	m := newModel(source{ctx, daemon, daemon.Origin.Workspace}, interval)
	m.tool = tool
	if _, err := query(m.source, &messages.Ping{}); err != nil {
		return err
	}
	_, err = tea.NewProgram(m, tea.WithContext(ctx)).Run()
	if errors.Is(err, tea.ErrInterrupted) {
		return nil
	}
	return err
}

// source is where the model's commands get their answers.
type source struct {
	ctx       context.Context
	daemon    *client.Client
	workspace string // the only one to show, unless it is ""
}

// query makes a request that is safe to repeat, and retries it if the worker restarts.
func query[R any](s source, request messages.RequestFor[R]) (*R, error) {
	ctx, cancel := context.WithTimeout(s.ctx, requestTimeout)
	defer cancel()
	reply, err := client.Retry(ctx, s.daemon, request)
	if errors.Is(err, context.DeadlineExceeded) {
		err = messages.Timeout.Errorf("no reply to %s in %v", messages.ActionOf(request).Name, requestTimeout)
	}
	return reply, err
}

type model struct {
	source        source
	interval      time.Duration
	tool          func(args ...string) *exec.Cmd
	width, height int

	daemon    messages.Daemon
	sampling  bool      // a sample is under way
	restUntil time.Time // until when samples leave out the overview's lists
	sampleErr error     // why the last sample is incomplete

	overview     *overview
	actors       *actorView
	list, hidden *list // one for each of those two

	approvals approvalPane
	questions []messages.QuestionRow
	stop      *stopQuestion // nil unless it is open
	notice    string        // the outcome of a key, shown until the next

	preview            preview
	previewing         bool // a request is under way; one at a time, however fast the selection moves
	zoomed, inspecting bool
}

func newModel(s source, interval time.Duration) *model {
	m := &model{source: s, interval: interval, overview: &overview{stopping: map[string]bool{}}, actors: &actorView{}}
	m.list, m.hidden = newList(m.overview), newList(m.actors)
	return m
}

// redraw is the message that refreshes what depends on the time.
type redraw struct{}

func redrawAfter(d time.Duration) tea.Cmd {
	return tea.Tick(d, func(time.Time) tea.Msg { return redraw{} })
}

// sampleDue is the message that comes once an interval.
type sampleDue struct{}

func (m *model) Init() tea.Cmd { return func() tea.Msg { return sampleDue{} } }

// fetchSample asks for what the view on the screen needs, unless a sample is under way.
func (m *model) fetchSample(now time.Time) tea.Cmd {
	if m.sampling {
		return nil
	}
	m.sampling = true
	want := wanted{actors: m.list.content == m.actors}
	if !want.actors && !now.Before(m.restUntil) {
		want.overview = true
		for _, row := range m.list.visible(m.layout().list) {
			if row.Kind == "process" {
				want.details = append(want.details, row.Pid)
			}
		}
	}
	return func() tea.Msg { return m.source.sample(want) }
}

func (m *model) applySample(s sample, now time.Time) {
	m.sampling, m.sampleErr = false, s.err
	m.approvals.setPending(s.pending)
	m.questions = s.questions
	if s.daemon != nil {
		m.daemon = *s.daemon
	}
	if s.actors != nil {
		m.actors.applySample(s)
	}
	if s.lists != nil {
		m.overview.apply(s.lists)
		m.restUntil = now.Add(min(restFactor*s.lists.took, longestRest))
	}
	m.list.arrange()
}

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var cmd tea.Cmd
	now, due, refresh := time.Now(), m.approvals.due, false
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		m.width, m.height = msg.Width, msg.Height
		m.disarm(now)
	case tea.KeyPressMsg:
		cmd = m.press(msg.String(), now)
	case sampleDue:
		cmd = tea.Batch(m.fetchSample(now), tea.Tick(m.interval, func(time.Time) tea.Msg { return sampleDue{} }))
	case sample:
		m.applySample(msg, now)
		if msg.want.actors != (m.list.content == m.actors) { // The view changed meanwhile.
			cmd = m.fetchSample(now)
		}
		// A workspace's preview reads /proc too, so it rests when the lists do.
		refresh = msg.lists != nil || m.subject().kind != "workspace"
	case resumed:
		m.notice = string(msg)
		m.disarm(now)
	case stopResult:
		delete(m.overview.stopping, msg.workspace)
		m.notice, m.restUntil = msg.String(), now
	case preview:
		m.preview, m.previewing = msg, false
	case answerResult:
		m.approvals.finishAnswer(msg, now)
	}
	m.approvals.advance(now)
	if m.approvals.due != due {
		cmd = tea.Batch(cmd, redrawAfter(m.approvals.due.Sub(now)))
	}
	if m.stop != nil && m.stop.due.Equal(now.Add(armDelay)) { // This message has begun its wait.
		cmd = tea.Batch(cmd, redrawAfter(armDelay))
	}
	if refresh || m.preview.subject != m.subject() {
		cmd = tea.Batch(cmd, m.fetchPreview())
	}
	m.list.scroll(m.layout().list)
	return m, cmd
}

// disarm keeps a key from answering a question that may not have been on the screen.
func (m *model) disarm(now time.Time) {
	m.approvals.disarm(now)
	if m.stop != nil {
		m.stop.disarm(now)
	}
}

func (m *model) press(key string, now time.Time) tea.Cmd {
	m.notice = ""
	if m.stop != nil && key != "q" && key != "ctrl+c" {
		return m.answerStop(key, now)
	}
	page := max(m.layout().list-1, 1)
	switch key {
	case "q", "Q", "ctrl+c":
		return tea.Quit
	case "ctrl+z":
		return tea.Suspend
	case "up", "k":
		m.list.move(-1)
	case "down", "j":
		m.list.move(1)
	case "pgup":
		m.list.move(-page)
	case "pgdown":
		m.list.move(page)
	case "home", "g":
		m.list.move(-len(m.list.rows))
	case "end", "G":
		m.list.move(len(m.list.rows))
	case "left", "h":
		m.list.fold()
	case "right", "l":
		m.list.unfold()
	case "s":
		m.list.nextOrder()
	case "enter":
		m.zoomed = !m.zoomed
	case "esc":
		m.zoomed = false
	case "i":
		m.inspecting = !m.inspecting
	case "t":
		m.list, m.hidden = m.hidden, m.list
		m.list.arrange()
		return m.fetchSample(now)
	case "a":
		return m.attach()
	case "r":
		return m.reply()
	case "x":
		m.askToStop(now)
	case "tab":
		m.approvals.next(now)
	case "y", "Y", "n", "N":
		if m.tooSmall() {
			break
		}
		if id := m.approvals.beginAnswer(now); id != "" {
			return func() tea.Msg { return m.source.answer(id, key == "y" || key == "Y") }
		}
	}
	return nil
}

// resumed says that attach or answer has given the window back. It is what that wrote to standard error.
type resumed string

func (m *model) attach() tea.Cmd {
	node := m.list.selected()
	if node.Kind != "terminal" {
		m.notice = "select a terminal to attach to; Enter shows any other row's output"
		return nil
	}
	return m.suspendFor("attach", "--write", node.Base())
}

// suspendFor gives the window to one of deskbrid's other tools, until that ends.
func (m *model) suspendFor(args ...string) tea.Cmd {
	var stderr strings.Builder
	cmd := m.tool(args...)
	cmd.Stderr = &stderr
	return tea.ExecProcess(cmd, func(err error) tea.Msg {
		if err != nil && stderr.Len() == 0 {
			return resumed(args[0] + " ended: " + err.Error())
		}
		return resumed(strings.TrimSpace(stderr.String()))
	})
}

func (m *model) subject() subject {
	if m.stop != nil {
		return workspaceSubject(m.stop.workspace)
	}
	s := m.list.subject(m.list.selected())
	if m.inspecting {
		s.kind = ""
	}
	return s
}

func (m *model) fetchPreview() tea.Cmd {
	if m.previewing {
		return nil
	}
	subject := m.subject()
	if subject.path == "" {
		return nil
	}
	m.previewing = true
	return func() tea.Msg { return m.source.preview(subject) }
}
