package terminal

import "time"

// maxUpdateTime is how long a synchronized update may keep the screen as it was.
const maxUpdateTime = time.Second

// timeUpdate starts the clock of a synchronized update that has just begun, and stops that of one which has ended.
func (a *actor) timeUpdate() {
	d := a.display
	updating := d.screen.Withheld() > 0
	if d.updateTimeout != nil && (!updating || d.updateAt != d.visible()) {
		d.updateTimeout.Cancel()
		d.updateTimeout = nil
	}
	if updating && d.updateTimeout == nil {
		d.updateAt = d.visible()
		d.updateTimeout = a.self.Node.After(maxUpdateTime, "update", a.endUpdate)
	}
}

func (a *actor) endUpdate() {
	d := a.display
	if len(a.resizes) > 0 { // The screen is about to be replaced by a copy, in which the update would go on.
		d.updateTimeout = a.self.Node.After(maxUpdateTime/10, "update", a.endUpdate)
		return
	}
	d.updateTimeout = nil
	d.screen.EndUpdate()
	a.saveSnapshot() // The output alone would bring the update back after a crash.
	a.waiters.TryAll()
}

// showLastOutput ends an update that its program can no longer end.
func (a *actor) showLastOutput() {
	if a.ended {
		a.display.screen.EndUpdate()
	}
}
