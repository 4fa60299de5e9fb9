package client_test

import (
	"context"
	"fmt"
	"log"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/messages"
)

// Run a program on the daemon at the default socket.
func Example() {
	ctx := context.Background()
	c, err := client.Dial(ctx, "")
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()

	run := &messages.ProcessRun{}
	run.Command, run.Args = "echo", []string{"hello"}
	ran, err := client.Do(ctx, c, run)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(ran.Reason, " ", ran.Stdout)
}
