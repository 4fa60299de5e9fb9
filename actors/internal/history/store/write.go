package store

import (
	"hash/crc32"
	"math"

	"github.com/deskbrid/deskbrid/messages"
)

// Write stores all of a batch or none of it, after it has deleted what is too old or has to make room.
func (s *Store) Write(b *Batch) error {
	defer s.release(b)
	incoming, added := b.compress(), map[messages.RunID]int64{}
	for _, chunk := range b.chunks {
		added[chunk.Run] += int64(chunk.Len())
	}
	return s.use(func(c *conn) {
		c.transact(func() {
			s.prune(c, int64(incoming))
			stored := map[messages.RunID]int64{}
			for id, run := range b.Runs {
				if before, found := s.putRun(c, &run, added[id]); found {
					stored[id] = before
				}
			}
			// They go in the order of arrival, since the lowest id is the first to be pruned.
			for _, chunk := range b.chunks {
				if before, found := stored[chunk.Run]; found {
					c.putChunk(chunk, before)
					stored[chunk.Run] += int64(chunk.Len())
				}
			}
			for id, size := range stored {
				s.dropMiddle(c, id, size)
			}
		})
	})
}

// putRun writes a run's row, and returns how much the run had stored before what is added now.
func (s *Store) putRun(c *conn, r *Run, added int64) (stored int64, found bool) {
	if r.Settled && !c.get("SELECT 1 FROM runs WHERE id = ?", args{r.ID}) {
		return 0, false
	}
	var daemon *string
	if r.State == messages.RunRunning {
		daemon = &s.daemon
	}
	found = c.get(`INSERT INTO runs (id, tape, kind, name, command, cwd, workspace, client, daemon, exit_code,
			duration_ms, touched, stdout_from, stderr_from, stdout_to, stderr_to, stored,
			limit_hit, cpu_ms, peak_memory)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17, ?18, ?19, ?20)
		ON CONFLICT DO UPDATE SET daemon = ?9, exit_code = ?10, duration_ms = ?11, touched = max(touched, ?12),
			stdout_from = ?13, stderr_from = ?14, stdout_to = ?15, stderr_to = ?16, stored = stored + ?17,
			limit_hit = ?18, cpu_ms = ?19, peak_memory = ?20
		RETURNING stored`,
		args{
			r.ID, r.Tape, r.Kind, r.Name, r.Command, r.Cwd, r.Workspace, r.Client, daemon, r.ExitCode,
			r.Duration, r.Touched.UnixMicro(), r.From[0], r.From[1], r.To[0], r.To[1], added,
			r.Limit, r.CPUMs, r.PeakMemoryBytes,
		}, &stored)
	return stored - added, found
}

func (c *conn) putChunk(k *Chunk, runStored int64) {
	c.exec(`INSERT INTO chunks
		(tape, position, size, stderr_from, stderr_size, run, run_stored, rows, cols, time, checksum, data)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		k.Tape, k.From.In(Both), k.Len(), k.From[1], k.To[1]-k.From[1], k.Run, runStored, k.Size.Rows, k.Size.Cols,
		k.began.UnixMicro(), crc32.ChecksumIEEE(k.data), k.data)
}

// Ends returns where the output of some tapes ends in the file. A worker that was killed may have stored more than it
// had time to note.
func (s *Store) Ends(tapes []messages.RunID) (ends map[messages.RunID]Offsets, err error) {
	ends = map[messages.RunID]Offsets{}
	err = s.use(func(c *conn) {
		for _, tape := range tapes {
			_, ends[tape] = c.chunkAt(tape, math.MaxInt64)
		}
	})
	return ends, err
}
