package store

// migrations[n] takes a file from version n to n+1. The version is SQLite's user_version, which is 0 in a new file.
// A migration that has been released never changes. Times are in Unix microseconds.
var migrations = []string{`
CREATE TABLE runs (
	id          TEXT PRIMARY KEY, -- it sorts by the time of the start, and holds that time
	tape        TEXT NOT NULL,    -- the output of its child, which the child's first run gives its id to
	kind        TEXT NOT NULL,
	name        TEXT NOT NULL,
	cwd         TEXT NOT NULL,
	workspace   TEXT NOT NULL,
	client      TEXT NOT NULL,
	daemon      TEXT,             -- the keeper that runs it; NULL once it has ended
	exit_code   INTEGER,
	duration_ms INTEGER NOT NULL,
	touched     INTEGER NOT NULL, -- when it last printed or changed
	stdout_from INTEGER NOT NULL, -- its output is this part of the tape
	stderr_from INTEGER NOT NULL,
	stdout_to   INTEGER NOT NULL,
	stderr_to   INTEGER NOT NULL,
	stored      INTEGER NOT NULL, -- the size of all the chunks that it has ever had
	limit_hit   TEXT NOT NULL,
	cpu_ms      INTEGER,
	peak_memory INTEGER NOT NULL, -- in bytes; 0 if it is not known
	command     TEXT NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX runs_by_workspace ON runs (workspace, id);
CREATE INDEX runs_failed ON runs (id) WHERE exit_code != 0;

CREATE TABLE chunks (
	id          INTEGER PRIMARY KEY, -- the lowest is the oldest
	tape        TEXT NOT NULL,
	position    INTEGER NOT NULL,    -- on the tape, over both streams
	size        INTEGER NOT NULL,
	stderr_from INTEGER NOT NULL,    -- how much of position is stderr
	stderr_size INTEGER NOT NULL,
	run         TEXT NOT NULL,       -- the one run that it counts against, and is deleted with
	run_stored  INTEGER NOT NULL,    -- that run's stored before it
	rows        INTEGER NOT NULL,    -- of the terminal; 0 for pipes
	cols        INTEGER NOT NULL,
	time        INTEGER NOT NULL,    -- of its first byte
	checksum    INTEGER NOT NULL,    -- CRC-32 of data
	data        BLOB NOT NULL        -- its bytes and then their timing, as one Snappy block
) STRICT;
CREATE UNIQUE INDEX chunks_by_tape ON chunks (tape, position);
CREATE INDEX chunks_by_run ON chunks (run, run_stored);
`}
