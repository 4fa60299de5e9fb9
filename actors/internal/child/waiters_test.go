package child

import (
	"testing"

	"github.com/deskbrid/deskbrid/actors/actortest"
	"github.com/deskbrid/deskbrid/actors/internal/node"
)

func TestNoParkedReadIsWorkedOnForAClientThatLeft(t *testing.T) {
	client := actortest.NewClient(actortest.NewClock())
	call := client.NewCall(t, `{"type":"process.read","pid":1}`)
	client.Leave()
	served := false
	NewWaiters(&Self{Node: new(node.Node)}).try(&Waiter{Call: call.Call, Paced: true, Try: func(bool) bool {
		served = true
		return true
	}})
	if !call.Answered() || served {
		t.Errorf("answered is %v, and served %v", call.Answered(), served)
	}
}
