package shell

import (
	"bytes"
	"cmp"
	"time"
)

// Output takes the terminal's output, which begins at an offset.
func (m *Machine) Output(p []byte, offset int64) {
	if m.Phase == idle && m.Shell.PID == 0 {
		m.Offset, m.partial = offset+int64(len(p)), nil
		return
	}
	if lost := offset - m.Offset - int64(len(m.partial)); lost > 0 {
		if m.collecting() {
			m.Job.Out.Lost += offset - m.Offset
		}
		m.Offset, m.partial = offset, nil
	}
	m.lastOutput = time.Now()
	if len(m.partial) > 0 {
		p = append(m.partial, p...)
	}
	for {
		before, mark, size := cutMark(p)
		p = p[len(before)+size:]
		m.handleText(before)
		if size == 0 {
			break
		}
		m.Offset += int64(size)
		m.handleMark(mark)
	}
	m.partial = append([]byte(nil), p...)
	m.notePromptEnd()
	m.advance()
}

// handleText takes output that is not a mark.
func (m *Machine) handleText(p []byte) {
	if len(p) == 0 {
		return
	}
	m.Offset += int64(len(p))
	m.promptDrawn = m.Shell.Kind != bash || !bytes.HasSuffix(p, []byte(pasteOn))
	switch {
	case m.collecting():
		m.Job.Out.resize(m.host.Screen().Size())
		m.Job.Out.add(p, m.Offset)
		m.Job.Asked = nil
		if m.echoLines >= 0 {
			m.echoLines -= bytes.Count(p, []byte("\n"))
		}
		m.match(p)
		m.probeBy(m.lastOutput.Add(quietPeriod))
	case m.Phase == opening || m.Phase == loading || m.Phase == starting:
		m.Job.Out.precede(p)
	case m.Phase == measuringPrompt && len(m.prompt) < maxPrompt:
		m.prompt = append(m.prompt, p...)
	}
}

func (m *Machine) collecting() bool {
	return (m.Phase == running || m.Phase == stopping) && m.Job.End == nil && !m.Job.OutputEnded
}

// handleMark acts on the mark that is awaited. Any other is a replay, or comes from an outer shell, and is
// ignored.
func (m *Machine) handleMark(mark mark) {
	ours := m.Job != nil && m.Job.Nonce != "" && mark.nonce == m.Job.Nonce && m.Job.End == nil
	answer := (m.Phase == settingUp || m.Phase == askingStatus) && mark.nonce == m.Nonce

	switch state := m.Phase; {
	case answer && mark.kind == markReady:
		m.typeHelpers()
	case answer && mark.kind == markLoaded:
		m.restoreModes()
		m.host.Type([]byte("\n"))
	case answer && mark.kind == markEnd && state == settingUp:
		m.finishHandshake()
		m.Status, m.Gap = mark.status, &gap{From: m.Offset, OnlyPrompt: true}
		m.enter(idle)
		m.save()
	case state == opening && ours && mark.kind == markReady:
		m.typePieces(nil)
	case state == loading && ours && mark.kind == markReady:
		m.closeGap() // Without a line editor the command is typed ahead of the prompt.
	case state == loading && ours && mark.kind == markLoaded:
		m.restoreModes()
		m.enter(starting)
		m.host.Type([]byte("\n"))
	case (state == opening || state == loading || state == starting) && ours && mark.kind == markStart:
		m.commandStarted()
	case (state == running || state == stopping || state == askingStatus) && ours && mark.kind == markEnd:
		m.Job.End, m.promptDrawn, m.Gap = m.jobEndFrom(mark), false, &gap{From: m.Offset}
		if state == running {
			m.finish()
		}
	case answer && mark.kind == markEnd:
		m.finishHandshake()
		m.Job.End, m.prompt = cmp.Or(m.Job.End, m.jobEndFrom(mark)), nil
		m.enter(measuringPrompt)
	}
}
