package terminal

import (
	"testing"

	"github.com/deskbrid/deskbrid/actors/actortest"
	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/actors/internal/child"
)

func TestUnsentTypingIsNotRepeatedIfTheWorkerDiesRightAfterWritingIt(t *testing.T) {
	handle, err := actortest.NewHost(t).Open(host.Plan{
		Key: "key", Kind: child.KindTerminal, Buffer: 1024,
		Program: &host.Program{Command: "cat"}, PTY: &host.Size{Rows: 24, Cols: 80},
	})
	actortest.Expect(t, err, nil)
	nextWorker := func() *keyboard { return newKeyboard(&child.Self{Handle: handle}, nil, nil) }
	k := nextWorker()
	k.typeForShell([]byte("once\n"))
	k.saveUnsent()

	k = nextWorker()
	actortest.Expect(t, string(k.input.Injected), "once\n")
	k.input.Flush()
	actortest.Expect(t, string(k.input.Injected), "")
	actortest.Expect(t, string(nextWorker().input.Injected), "")
}
