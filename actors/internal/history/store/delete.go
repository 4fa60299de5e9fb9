package store

import (
	"errors"
	"math"
	"time"

	"github.com/deskbrid/deskbrid/messages"
)

// page is how many runs are deleted for each query.
const page = 64

// dropMiddle keeps a run within history.max_run_size, half of which goes to its head and half to its tail.
func (s *Store) dropMiddle(c *conn, id messages.RunID, stored int64) {
	if half := s.config.MaxRunSize / 2; stored > s.config.MaxRunSize {
		c.exec(`DELETE FROM chunks WHERE run = ?1 AND run_stored BETWEEN ?2 - ?3 AND ?4 - 1 AND run_stored + size > ?2`,
			id, half, maxChunk, stored-half)
	}
}

// prune deletes the oldest of everything, until the rest is within history.max_age_days and leaves room for so many
// bytes within history.max_size. Output goes a chunk at a time, so a run that never ends is bounded too, and a run's
// row goes once all that is left is newer.
func (s *Store) prune(c *conn, incoming int64) {
	room := s.config.MaxSize - incoming - 4*int64(s.TransactionSize()) // The rest is for the journal.
	expired := time.Now().AddDate(0, 0, -s.config.MaxAgeDays).UnixMicro()
	for c.err == nil {
		var pages, free, chunk int64
		c.get("PRAGMA page_count", nil, &pages)
		c.get("PRAGMA freelist_count", nil, &free)
		horizon := expired
		if (pages-free)*pageSize > room {
			horizon = math.MaxInt64
		}
		chunkTime := int64(math.MaxInt64)
		c.get("SELECT id, time FROM chunks ORDER BY id LIMIT 1", nil, &chunk, &chunkTime)
		runs := c.finishedBefore(min(horizon, chunkTime))
		switch {
		case len(runs) > 0:
			for _, id := range runs {
				c.deleteRun(id)
			}
		case chunkTime < horizon:
			c.deleteChunk("id = ?", chunk)
		default:
			return
		}
	}
}

// finishedBefore returns the oldest few runs that are over, and have not printed since a time.
func (c *conn) finishedBefore(micros int64) (ids []messages.RunID) {
	var id messages.RunID
	var daemon *string
	alive := daemons{}
	c.each("SELECT id, daemon FROM runs WHERE id < ? AND touched < ? ORDER BY id",
		args{firstID(time.UnixMicro(micros)), micros}, func() bool {
			if alive.state(daemon) != messages.RunRunning {
				ids = append(ids, id)
			}
			return len(ids) < page
		}, &id, &daemon)
	return ids
}

// deleteChunk deletes one chunk that meets a condition, and reports whether there was one.
func (c *conn) deleteChunk(condition string, value any) (found bool) {
	var size int
	found = c.get(`DELETE FROM chunks WHERE id = (SELECT id FROM chunks WHERE `+condition+` LIMIT 1)
		RETURNING length(data)`, args{value}, &size)
	c.noteFreed(size)
	return found
}

func (c *conn) deleteRun(id messages.RunID) {
	for c.deleteChunk("run = ?", id) {
	}
	var size int
	c.get("DELETE FROM runs WHERE id = ? RETURNING octet_length(command)", args{id}, &size)
	c.noteFreed(size)
}

// Delete deletes the runs that pass a filter and are over. When it returns, no file of the history has their bytes.
func (s *Store) Delete(filter Filter) (counts messages.Deleted, err error) {
	for more := true; more && err == nil; {
		err = s.use(func(c *conn) {
			c.transact(func() {
				runs := c.runs(filter, page)
				more = len(runs) == page
				for _, run := range runs {
					if filter.Before = run.ID; run.State == messages.RunRunning {
						counts.Skipped++
						continue
					}
					c.deleteRun(run.ID)
					counts.Deleted++
				}
			})
		})
	}
	if err != nil {
		return counts, err
	}
	return counts, s.EmptyJournal()
}

// EmptyJournal moves everything into the main file. The journal has old copies of pages until then.
func (s *Store) EmptyJournal() error {
	return s.use(func(c *conn) {
		var busy bool
		if c.get("PRAGMA wal_checkpoint(TRUNCATE)", nil, &busy, new(int), new(int)); busy {
			c.err = errors.New("another program has it open, so its journal may still hold what was deleted")
		}
	})
}
