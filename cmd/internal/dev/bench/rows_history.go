package bench

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	_ "modernc.org/sqlite" // A million runs are copied in SQL, since running them would take half an hour.

	"github.com/deskbrid/deskbrid/messages"
)

const manyRuns = 1_000_000

var historyStartRow = &row{
	name: "history-start", work: "start a daemon that has a million runs stored",
	target: 1.1, baseline: "no runs", rounds: 21,
	method: "The time from starting `deskbrid daemon` to the reply to its first `history.list`, against the same " +
		"with only one run stored.",
	sides: []side{{ours, historyStart(manyRuns)}, {"no runs", historyStart(0)}},
}

func historyStart(runs int) func(*trial) sampler {
	return func(t *trial) sampler {
		config := storedRuns(t, runs)
		return t.scoped(func() float64 {
			return timed(func() { do(startDaemon(t, config), &messages.HistoryList{MaxRuns: 1}) })
		})
	}
}

var historyListRow = &row{
	name: "history-list", work: "a page of `history.list` among a million runs", target: 0.010,
	method: "The slowest of five kinds of page, each the median of 20: the newest 50 runs, 50 from the middle, and " +
		"50 that failed, are in one workspace or have a word in their command, as one run in a hundred does.",
	sides: []side{{ours, func(t *trial) sampler {
		d := startDaemon(t, storedRuns(t, manyRuns))
		oldest := do(d, &messages.HistoryList{MaxRuns: 2}).Runs[1].RunID[:len(messages.RunPrefix)+10]
		pages := []messages.HistoryList{
			{}, {Before: oldest + messages.RunID(fmt.Sprintf("%016d", manyRuns/2))},
			{Failed: true}, {Narrowed: messages.Narrowed{InWorkspace: new("project7")}}, {Command: "target42 "},
		}
		return func() (slowest float64) {
			for _, page := range pages {
				if runs := do(d, &page).Runs; len(runs) != 50 {
					t.failf("%+v gave %d runs", page, len(runs))
				}
				list := d.caller(&page, "")
				slowest = max(slowest, medianTime(20, func() { list() })())
			}
			return slowest
		}
	}}},
}

// storedRuns returns the config of a history that has one real run, and older copies of it with their output.
func storedRuns(t *trial, copies int) (config string) {
	dir, err := os.MkdirTemp(t.dir, "")
	t.check(err)
	config = fmt.Sprintf("history.path = %q", dir)
	t.scope(func() { do(startDaemon(t, config), &messages.ProcessRun{Launch: launch("echo", "all is up to date")}) })
	t.profiled = nil // That daemon has gone.
	db, err := sql.Open("sqlite", filepath.Join(dir, "history.db"))
	t.check(err)
	// The first ten characters of an id are its time.
	_, err = db.Exec(`PRAGMA synchronous = OFF;
		CREATE TEMP TABLE copies AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?1)
			SELECT i, printf('%.12s00%016d', (SELECT id FROM runs), i) AS copy FROM n WHERE i <= ?1;
		INSERT INTO runs SELECT copy, copy, kind, name, cwd, 'project' || (i % 100), client, daemon, i % 100 = 0,
			duration_ms, touched, stdout_from, stderr_from, stdout_to, stderr_to, stored,
			limit_hit, cpu_ms, peak_memory, 'make target' || (i % 100) || ' -j2'
			FROM copies, (SELECT * FROM runs LIMIT 1);
		INSERT INTO chunks SELECT NULL, copy, position, size, stderr_from, stderr_size, copy, run_stored, rows, cols,
			time, checksum, data FROM copies, (SELECT * FROM chunks LIMIT 1)`, copies)
	t.check(errors.Join(err, db.Close()))
	return config
}

var historyGrepRow = &row{
	name: "history-grep", work: "`history.read` with a literal `grep` through 200 MB", target: 1,
	method: "One run has printed 200 MB of the lines of cpu-log and then the one that matches.",
	sides: []side{{ours, func(t *trial) sampler {
		config, grep := storedOutput(t, 200e6)
		d := startDaemon(t, config)
		return func() float64 { return timed(func() { grep(d) }) }
	}}},
}

var historyMemoryRow = &row{
	name: "history-memory", work: "peak memory of that search", unit: inBytes, target: 1.1, baseline: "20 MB",
	fresh: true, rounds: 3,
	method: "The peak resident sizes of a new keeper and worker after that search, against the same through 20 MB.",
	sides:  []side{{ours, grepMemory(200e6)}, {"20 MB", grepMemory(20e6)}},
}

func grepMemory(size int) func(*trial) sampler {
	return func(t *trial) sampler {
		config, grep := storedOutput(t, size)
		return t.scoped(func() float64 {
			d := startDaemon(t, config)
			grep(d)
			return measureMemory(t, d, d.group().PeakMemory)
		})
	}
}

// storedOutput returns the config of a history with one long run, and a function that searches all of that.
func storedOutput(t *trial, size int) (config string, grep func(*daemon)) {
	const piece = 10e6
	dir, err := os.MkdirTemp(t.dir, "")
	t.check(err)
	config = fmt.Sprintf("history.path = %q\nhistory.max_run_size = '1GB'", dir)
	var text strings.Builder
	for i := 0; text.Len() < piece; i++ {
		text.WriteString(logLine(i))
	}
	// The pauses keep the flood from outrunning the disk.
	script := fmt.Sprintf("for i in $(seq %d); do cat %s; sleep 0.05; done; echo %s",
		size/piece, t.file(text.String()), lastLine)
	request := &messages.HistoryRead{Filter: messages.Filter{Grep: lastLine}}
	t.scope(func() {
		request.RunID = do(startDaemon(t, config), &messages.ProcessRun{Launch: launch("sh", "-c", script)}).RunID
	})
	t.profiled = nil // That daemon has gone.
	return config, func(d *daemon) {
		if found := do(d, request); found.Data != lastLine+"\n" || found.Dropped > 0 || found.NextOffset < int64(size) {
			t.failf("the search gave %+v", found)
		}
	}
}
