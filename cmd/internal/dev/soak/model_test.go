package soak

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/deskbrid/deskbrid/cmd/internal/dev/testdaemon"
	"github.com/deskbrid/deskbrid/messages"
)

// A soak that passes proves something only if its model objects to a daemon that lies.
func TestModelObjects(t *testing.T) {
	ping := func(u *user) { _, _ = ask(u, &messages.Ping{}) }
	read := func(u *user) { (&stream{child: &child{u: u, pid: 7, buffer: 9}, text: "\n", total: 18}).readAtCursor() }
	const ok = `{"ok":true,"request_id":1`
	for name, c := range map[string]struct {
		scene     func(*user)
		reply     string
		objection string
	}{
		"one reply":      {ping, ok + "}\n", ""},
		"two replies":    {ping, ok + "}\n" + ok + "}\n", "not owed"},
		"no reply":       {ping, "", "no outage"},
		"an error":       {ping, `{"ok":false,"request_id":1,"error":{"code":"internal"}}` + "\n", "internal"},
		"a counted gap":  {read, ok + `,"next_offset":9,"dropped":9}` + "\n", ""},
		"a silent gap":   {read, ok + `,"next_offset":9}` + "\n", "began at 9"},
		"a needless gap": {read, ok + `,"next_offset":10,"dropped":10}` + "\n", "dropped those before 10"},
		"an early end":   {read, ok + `,"eof":true}` + "\n", "with eof true"},
		"wrong bytes":    {read, ok + `,"next_offset":4,"data":"1001"}` + "\n", "wrong bytes"},
	} {
		t.Run(name, func(t *testing.T) {
			got := fmt.Sprint(against(t, c.reply, c.scene))
			if (c.objection == "") != (got == "<nil>") || !strings.Contains(got, c.objection) {
				t.Errorf("got %s, want %q", got, c.objection)
			}
		})
	}
}

// against plays a scene against a server that sends one fixed reply, and returns the model's objection.
func against(t *testing.T, reply string, scene func(*user)) error {
	dir, err := os.MkdirTemp("", "soak") // a socket's path must be short
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(dir)
	s := &soak{
		daemon:   &testdaemon.Daemon{Socket: filepath.Join(dir, "socket")},
		counters: &counters{counts: map[string]int64{}},
	}
	listener, err := net.Listen("unix", s.daemon.Socket)
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	s.ctx, s.abort = context.WithCancelCause(t.Context())
	var both sync.WaitGroup
	both.Go(func() {
		if conn, err := listener.Accept(); err == nil && bufio.NewScanner(conn).Scan() {
			fmt.Fprint(conn, reply)
			conn.Close()
		}
	})
	both.Go(func() {
		u := s.newUser("user", 0)
		scene(u)
		u.disconnect()
	})
	both.Wait()
	return context.Cause(s.ctx)
}

func TestExcerpts(t *testing.T) {
	const gap = "10000000\n[some bytes are missing]\n10000003\n"
	if !isExcerpt(gap, 18, 4) ||
		isExcerpt(gap, 9, 4) || isExcerpt(gap, 27, 4) || isExcerpt(gap, 18, 5) || isExcerpt(gap, 0, 4) {
		t.Error("only two lines of four are missing")
	}
}
