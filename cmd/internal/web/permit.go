package web

import "github.com/deskbrid/deskbrid/messages"

// kind is what a request of the page's does.
type kind int

const (
	looking  kind = iota + 1
	deciding      // It changes something, on a connection of its own.
	typing        // It changes something, and must come from the connection that has the keyboard.
)

// kinds has every action that the page uses.
var kinds = map[string]kind{
	"workspace.list": looking, "terminal.list": looking, "service.list": looking, "process.list": looking,
	"question.list": looking, "confirmation.list": looking, "history.list": looking, "history.read": looking,
	"terminal.screen": looking, "service.read": looking, "debug.tree": looking, "debug.inspect": looking,

	"confirmation.confirm": deciding, "confirmation.deny": deciding, "question.decline": deciding,
	"workspace.stop": deciding, "terminal.kill": deciding, "process.stop": deciding,
	"service.stop": deciding, "service.restart": deciding,

	"terminal.take": typing, "terminal.release": typing, "terminal.write": typing, "question.answer": typing,
}

// permit returns a request's kind, or why the page may not make it.
func (s *server) permit(request messages.Request) (kind, error) {
	name := messages.ActionOf(request).Name
	if read, ok := request.(*messages.ServiceRead); ok && read.Offset == nil {
		return 0, messages.Forbidden.Errorf("a read without an offset would take output away from an agent")
	}
	switch k := kinds[name]; {
	case k == 0:
		return 0, messages.Forbidden.Errorf("the page has no use for %s", name)
	case k != looking && s.ReadOnly:
		return 0, messages.Forbidden.Errorf("this page is read-only, so %s was refused", name)
	default:
		return k, nil
	}
}
