package shell

import (
	"bytes"
	"cmp"
	"time"

	"github.com/deskbrid/deskbrid/messages"
)

// Output takes the terminal's output, which begins at an offset.
func (m *Machine) Output(p []byte, offset int64) {
	soonAfterLast := time.Since(m.lastOutput) < quietPeriod
	m.lastOutput = time.Now()
	m.stir(m.lastOutput)
	if m.Phase == idle && m.Shell.PID == 0 {
		m.partial, m.Offset = nil, offset
		m.handleText(p)
		m.setAlarm()
		return
	}
	if lost := offset - m.Offset - int64(len(m.partial)); lost > 0 {
		if m.collecting() {
			m.Job.Out.Lost += offset - m.Offset
		}
		m.Offset, m.partial = offset, nil
	}
	if len(m.partial) > 0 {
		p = append(m.partial, p...)
	}
	m.retractPromptEnd(p)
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
	m.notePromptEnd(soonAfterLast)
	m.advance()
}

// handleText takes output that is not a mark.
func (m *Machine) handleText(p []byte) {
	if len(p) == 0 {
		return
	}
	m.Offset += int64(len(p))
	m.promptDrawn = m.Shell.Kind != bash || !bytes.HasSuffix(p, []byte(pasteOn))
	if m.echoLines >= 0 && (m.Phase == idle || m.collecting()) {
		m.echoLines -= bytes.Count(p, []byte("\n"))
	}
	switch {
	case m.collecting():
		m.Job.Out.resize(m.host.Screen().Size())
		m.Job.Out.add(p, m.Offset)
		m.Job.Asked = nil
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

// handleMark acts on a mark that is awaited. Any other is a replay, and is ignored.
func (m *Machine) handleMark(mark mark) {
	switch c, outer := m.pendingChallenge(), m.outerThatEnds(mark); {
	case outer >= 0:
		m.returnToOuter(outer, mark)
	case c != nil && c.nonce == mark.nonce:
		m.challengeAnswered(mark)
	case (m.Phase == settingUp || m.Phase == askingStatus) && mark.nonce == m.Nonce:
		m.handleHandshakeMark(mark)
	case m.Shell.printed(mark):
		m.handleMarkedMark(mark)
	case m.Job != nil && m.Job.Nonce != "" && mark.nonce == m.Job.Nonce && m.Job.End == nil:
		m.handleJobMark(mark)
	}
}

func (m *Machine) handleHandshakeMark(mark mark) {
	switch marked := m.Pending.marked(); {
	case mark.kind == markReady && marked:
		m.typeMarkedHelpers(mark)
	case mark.kind == markReady:
		m.typeHelpers()
	case mark.kind == markLoaded:
		m.restoreModes()
		m.host.Type([]byte("\n"))
	case mark.kind == markEnd && m.Phase == settingUp:
		if !marked || !m.Pending.is(m.Shell) || m.tries == 0 { // The Machine's own failed line must not change $?.
			m.Status = statusOf(mark)
		}
		m.finishHandshake()
		m.Gap = &gap{From: m.Offset, OnlyPrompt: true}
		m.setState(messages.StatePrompt)
		m.enter(idle)
		m.save()
	case mark.kind == markEnd:
		if marked && m.startedByJob(m.Pending) {
			mark.status = 0
		}
		m.finishHandshake()
		m.Job.End, m.prompt = cmp.Or(m.Job.End, m.jobEndFrom(mark)), nil
		m.enter(measuringPrompt)
	}
}

func (m *Machine) handleJobMark(mark mark) {
	switch state := m.Phase; {
	case state == opening && mark.kind == markReady:
		m.typePieces(nil)
	case state == loading && mark.kind == markReady:
		m.closeGap() // Without a line editor the command is typed ahead of the prompt.
	case state == loading && mark.kind == markLoaded:
		m.restoreModes()
		m.enter(starting)
		m.host.Type([]byte("\n"))
	case (state == opening || state == loading || state == starting) && mark.kind == markStart:
		m.commandStarted()
	case (state == running || state == stopping || state == askingStatus) && mark.kind == markEnd:
		m.endJob(mark)
	}
}
