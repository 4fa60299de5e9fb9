package store

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/deskbrid/deskbrid/actors/host"
	"github.com/deskbrid/deskbrid/messages"
)

func TestAMigrationAppliesWholeOrNotAtAll(t *testing.T) {
	config, released := messages.DefaultConfig().History, migrations
	config.Path = t.TempDir()
	t.Cleanup(func() { migrations = released })
	openWith := func(later ...string) (runs []Run, err error) {
		migrations = slices.Concat(released, later)
		s := New(config, "daemon")
		defer s.disconnect()
		return s.Runs(Filter{}, 2)
	}
	s := New(config, "daemon")
	b := s.NewBatch()
	b.Put(Run{ID: host.NewRunID(), Command: "make", State: messages.RunEnded, Touched: time.Now()})
	if err := s.Write(b); err != nil {
		t.Fatal(err)
	}
	s.disconnect()

	const louder = "UPDATE runs SET command = command || '!'"
	if _, err := openWith(louder, "DROP TABLE missing"); err == nil || !strings.Contains(err.Error(), "missing") {
		t.Fatalf("a migration that cannot work gave %v", err)
	}
	for range 2 {
		if runs, err := openWith(louder); err != nil || len(runs) != 1 || runs[0].Command != "make!" {
			t.Fatalf("got %+v and %v", runs, err)
		}
	}
}
