package soak

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/deskbrid/deskbrid/cmd/internal/dev/testdaemon"
)

// episode is a scene that has a daemon to itself.
type episode struct {
	scene
	daemon testdaemon.Options // Config adds to the soak's own
	alone  bool               // it has no bystander
}

// runEpisodes returns every failure, since no episode depends on another. To save time they run in lanes, side by side.
// The mishaps mostly wait, so each has a lane to itself.
func (s *soak) runEpisodes(ctx context.Context) error {
	var costly []episode
	for _, scene := range costlyScenes {
		costly = append(costly, episode{scene: scene})
	}
	lanes := append(slices.Collect(slices.Chunk(mishaps, 1)), shortages, costly)
	failures := make([]error, len(lanes))
	var all sync.WaitGroup
	for i, lane := range lanes {
		all.Go(func() {
			for _, e := range lane {
				own := &soak{Options: s.Options, out: s.out, counters: s.counters, limit: 1000}
				failures[i] = errors.Join(failures[i], e.run(ctx, own))
			}
		})
	}
	all.Wait()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return errors.Join(failures...)
}

func (e episode) run(ctx context.Context, s *soak) error {
	e.daemon.Binary = s.Binary
	if e.daemon.Wrapper != nil {
		err := testdaemon.Probe(ctx, e.daemon)
		if err != nil {
			fmt.Fprintf(s.out, "%s: skipped, as this machine cannot arrange it: %v\n", e.name, err)
			return nil
		}
	}
	err := s.withDaemon(ctx, e.daemon, func(s *soak) {
		u := s.newUser("client", 0)
		u.scene = e.name
		if e.alone {
			e.play(u)
			return
		}
		slowest := s.withBystander(func() { e.play(u) })
		s.check(context.Cause(s.ctx))
		s.notePing(slowest)
		fmt.Fprintf(s.out, "%s: the slowest ping took %v\n", e.name, slowest)
	})
	if err != nil {
		return fmt.Errorf("%s: %w", e.name, err)
	}
	return nil
}
