package mcp

import (
	"context"

	"github.com/deskbrid/deskbrid/messages"
)

func (u *coreCall) stop(ctx context.Context) (r *coreResult, err error) {
	r = &coreResult{head: "reason=stopped", reported: reporting(u.isAbout)}
	var unseen string
	switch {
	case u.All && u.Terminal+u.Service == "":
		var stopped *messages.WorkspaceStopped
		stopped, err = ask(ctx, u, &messages.WorkspaceStop{Name: new(u.daemon.workspace())})
		r.add("processes", orEmpty(stopped).Stopped)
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
		r.notef("%s", unseen)
	}
	return r, err
}
