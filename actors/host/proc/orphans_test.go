package proc

import (
	"slices"
	"testing"
	"time"
)

func TestOrphanIsReadAgainOnceItsPidCouldHaveBeenReused(t *testing.T) {
	cache := orphanCache{byPid: map[int]*knownOrphan{}}
	now := time.Now()
	// The first was seen in the future, so that it is current however slowly the test runs.
	cache.remember(knownOrphan{stat: procStat{pid: 7}, seen: now.Add(time.Hour)})
	cache.remember(knownOrphan{stat: procStat{pid: 8}, seen: now.Add(-pidReuseDelay)})
	skipAll := func(*knownOrphan) bool { return true }
	for range 2 { // Being listed does not make a stale entry current.
		if rest := cache.filter([]int{7, 8, 9}, time.Now(), skipAll); !slices.Equal(rest, []int{8, 9}) {
			t.Errorf("%v are left to read", rest)
		}
	}
	if cache.filter(nil, time.Now(), skipAll); len(cache.byPid) != 1 {
		t.Errorf("%d entries are kept", len(cache.byPid))
	}
}
