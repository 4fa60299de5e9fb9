package mcp

import (
	"context"

	"github.com/deskbrid/deskbrid/messages"
)

func (u *use) stop(ctx context.Context) (a *answer, err error) {
	a = &answer{head: "reason=stopped", known: knowing(u.isAbout)}
	var unseen string
	switch {
	case u.All && u.Terminal+u.Service == "":
		var stopped *messages.WorkspaceStopped
		stopped, err = ask(ctx, u, &messages.WorkspaceStop{Name: new(u.daemon.workspace())})
		a.add("processes", orEmpty(stopped).Stopped)
		unseen = orEmpty(stopped).Unseen
	case u.All || (u.Terminal == "") == (u.Service == ""):
		err = messages.InvalidParams.Errorf(`give exactly one of "terminal", "service" and "all"`)
	case u.Terminal != "":
		var stopped *messages.Stopped
		stopped, err = ask(ctx, u, &messages.TerminalKill{Terminal: messages.Terminal{ID: u.own(u.Terminal)}})
		unseen = orEmpty(stopped).Unseen
	default:
		_, err = ask(ctx, u, &messages.ServiceStop{Service: messages.Service{Name: u.own(u.Service)}})
	}
	if unseen != "" {
		a.notef("%s", unseen)
	}
	return a, err
}
