// Package top is the live view of deskbrid-ctl.
package top

import (
	"context"
	"errors"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/messages"
)

// Keys explains the keys.
const Keys = `Keys:
  ↑ ↓ j k         select an actor; also PgUp, PgDn, Home g, End G
  ← → h l         fold or unfold it
  Enter           give its preview the whole window, or take it back
  i               preview the actor's own state in place of its child's output
  s               sort by age, CPU, memory or output rate
  y n             approve or deny the confirmation that is open
  Tab             open the next confirmation
  q               quit`

// requestTimeout is how long a request may take before top says so and asks again.
const requestTimeout = 5 * time.Second

// Run shows the daemon until the person quits. It fails only if no daemon answers at first.
func Run(ctx context.Context, daemon *client.Client, interval time.Duration) error {
	// Logging in to another machine may take longer than a request is given.
	conn, err := daemon.Connect(ctx)
	if err != nil {
		return err
	}
	conn.Close()
	m := newModel(source{ctx, daemon}, interval)
	first := m.source.sample()
	if first.actors == nil {
		return first.err
	}
	m.applySample(first)
	_, err = tea.NewProgram(m, tea.WithContext(ctx)).Run()
	if errors.Is(err, tea.ErrInterrupted) {
		return nil
	}
	return err
}

// source is where the model's commands get their answers.
type source struct {
	ctx    context.Context
	daemon *client.Client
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
	width, height int

	daemon    messages.Daemon
	sampleErr error // why the last sample is incomplete
	list      list
	approvals approvalPane

	preview            preview
	previewing         bool // a request is under way; one at a time, however fast the selection moves
	zoomed, inspecting bool
}

func newModel(s source, interval time.Duration) *model {
	return &model{source: s, interval: interval, list: list{folded: map[string]bool{}}}
}

// redraw is the message that refreshes what depends on the time.
type redraw struct{}

func redrawAfter(d time.Duration) tea.Cmd {
	return tea.Tick(d, func(time.Time) tea.Msg { return redraw{} })
}

func (m *model) Init() tea.Cmd { return tea.Batch(m.nextSample(), m.fetchPreview()) }

func (m *model) nextSample() tea.Cmd {
	return tea.Tick(m.interval, func(time.Time) tea.Msg { return m.source.sample() })
}

func (m *model) applySample(s sample) {
	m.sampleErr = s.err
	m.approvals.setPending(s.pending)
	if s.daemon != nil {
		m.daemon = *s.daemon
	}
	if s.actors != nil {
		m.list.applySample(s)
	}
}

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var cmd tea.Cmd
	now, due, refresh := time.Now(), m.approvals.due, false
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		m.width, m.height = msg.Width, msg.Height
		m.approvals.disarm(now)
	case tea.KeyPressMsg:
		cmd = m.press(msg.String(), now)
	case sample:
		m.applySample(msg)
		cmd, refresh = m.nextSample(), true
	case preview:
		m.preview, m.previewing = msg, false
	case answerResult:
		m.approvals.finishAnswer(msg, now)
	}
	m.approvals.advance(now)
	if m.approvals.due != due {
		cmd = tea.Batch(cmd, redrawAfter(m.approvals.due.Sub(now)))
	}
	if refresh || m.preview.subject != m.subject() {
		cmd = tea.Batch(cmd, m.fetchPreview())
	}
	m.list.scroll(m.layout().list)
	return m, cmd
}

func (m *model) press(key string, now time.Time) tea.Cmd {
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

func (m *model) subject() subject {
	row := m.list.selected()
	s := subject{path: row.Path, kind: row.Kind, base: row.Base()}
	if m.inspecting {
		s.kind = ""
	}
	return s
}

func (m *model) fetchPreview() tea.Cmd {
	if m.previewing {
		return nil
	}
	m.previewing = true
	subject := m.subject()
	return func() tea.Msg { return m.source.preview(subject) }
}
