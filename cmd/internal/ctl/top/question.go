package top

import (
	"cmp"
	"fmt"
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/deskbrid/deskbrid/cmd/internal/view"
	"github.com/deskbrid/deskbrid/messages"
)

// maxQuestions is how many of the open questions get a line.
const maxQuestions = 3

// questionLines lists the questions that agents have asked, in at most height lines.
func questionLines(questions []messages.QuestionRow, width, height int) (lines []string) {
	if len(questions) == 0 || height < 2 {
		return nil
	}
	lines = append(lines, alert.bar(fmt.Sprintf(" QUESTIONS: %d  r answers or declines", len(questions)), width))
	for _, q := range questions[:min(len(questions), maxQuestions, height-1)] {
		where := cmp.Or(q.Name, q.ID)
		if q.Workspace != "" {
			where = messages.FullName(q.Workspace, where)
		}
		line := fmt.Sprintf("┃ %s: %s says “%s”", where, cmp.Or(q.Client, "an agent"), view.OneLine(q.Message))
		lines = append(lines, yellow.text(line, width))
	}
	return lines
}

// reply has the person answer the selected terminal's question, or else the oldest. That happens outside top's own
// window, where no key of a password can be taken for a command.
func (m *model) reply() tea.Cmd {
	if len(m.questions) == 0 {
		m.notice = "no question is open; a attaches to a terminal, to type into it"
		return nil
	}
	selected := m.list.selected().Base()
	i := slices.IndexFunc(m.questions, func(q messages.QuestionRow) bool { return q.ID == selected })
	return m.suspendFor("answer", m.questions[max(i, 0)].QuestionID)
}
