package keeper

import (
	"testing"

	"github.com/deskbrid/deskbrid/actors/host"
)

func TestAKeyIsForgottenBeforeItIsHeldAgain(t *testing.T) {
	worker, keeper := linkPair(t)
	r := &Remote{link: worker, waiting: map[uint64]chan frame{}}
	go r.Listen(nil, func(Order) {})
	go func() {
		r.Release("run", "stdin")
		r.Forget("run")
		_, _, _ = r.Hold(host.Holding{Key: "run"}, nil) // It fails when the test closes the link.
	}()
	for _, want := range []op{opRelease, opForget, opHold} {
		f, err := keeper.receive()
		if f.Op == opServing {
			f, err = keeper.receive()
		}
		check(t, err)
		if f.Op != want {
			t.Fatalf("the keeper got %s before %s", f.Op, want)
		}
	}
}
