package store

import (
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

const (
	pageSize = 4096
	// lockTimeout is how long another program may keep the file locked.
	lockTimeout = 5 * time.Second
)

// conn is a connection to the file. After a failure its methods do nothing, so that the error is checked once.
type conn struct {
	db         *sql.DB
	file       fs.FileInfo
	statements map[string]*sql.Stmt
	err        error

	transactionSize int
	freed           int // by the present transaction
}

func (c *conn) isAt(path string) bool {
	file, err := os.Stat(path)
	return err == nil && os.SameFile(file, c.file)
}

// connect opens the file, and creates it if it is missing. The first statement finds out what is in it.
func connect(path string, transactionSize int) (*conn, error) {
	// SQLite would let other users read a new file. It gives the journal the mode of the file.
	file, err := os.OpenFile(path, os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	c := &conn{statements: map[string]*sql.Stmt{}, transactionSize: transactionSize}
	if c.file, err = file.Stat(); err != nil {
		return nil, err
	}
	settings := url.Values{"_pragma": {
		fmt.Sprintf("busy_timeout(%d)", lockTimeout.Milliseconds()),
		fmt.Sprintf("wal_autocheckpoint(%d)", transactionSize/pageSize),
		fmt.Sprintf("journal_size_limit(%d)", 2*transactionSize),
		"synchronous(FULL)", // A commit outlives a loss of power.
		"secure_delete(ON)", // What is deleted is overwritten.
		"temp_store(MEMORY)",
	}}
	c.db, err = sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: settings.Encode()}).String())
	if err != nil {
		return nil, err
	}
	c.db.SetMaxOpenConns(1)
	return c, nil
}

// version returns the version of the file, and fails if that is too new.
func (c *conn) version() (version int) {
	if c.get("PRAGMA user_version", nil, &version); version > len(migrations) {
		c.err = fmt.Errorf("it has format %d, and this deskbrid knows only %d; upgrade, or set history.path",
			version, len(migrations))
	}
	return version
}

// migrate brings the file to this program's version.
func (c *conn) migrate() error {
	if c.version() == 0 {
		c.exec("PRAGMA auto_vacuum = FULL") // The file shrinks when rows are deleted.
		c.exec("PRAGMA journal_mode = WAL")
	}
	c.transact(func() {
		for v := c.version(); v < len(migrations); v++ {
			c.exec(fmt.Sprintf("%s; PRAGMA user_version = %d", migrations[v], v+1))
		}
	})
	return c.err
}

var errBadChunk = errors.New("a chunk of output fails its checksum")

func isDamage(err error) bool {
	code := codeOf(err)
	return code == sqlite3.SQLITE_CORRUPT || code == sqlite3.SQLITE_NOTADB || errors.Is(err, errBadChunk)
}

// codeOf returns SQLite's primary code for an error, or 0.
func codeOf(err error) int {
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		return failure.Code() & 0xff
	}
	return 0
}

// args is the values of a statement's parameters.
type args = []any

// each runs a statement, and calls found, if that is set, after it has scanned each row into the fields.
func (c *conn) each(query string, values args, found func() (more bool), fields ...any) {
	if c.statements[query] == nil && c.err == nil {
		c.statements[query], c.err = c.db.Prepare(query)
	}
	if c.err != nil {
		return
	}
	rows, err := c.statements[query].Query(values...)
	if err != nil {
		c.err = err
		return
	}
	for more := true; more && err == nil && rows.Next(); {
		if len(fields) > 0 {
			err = rows.Scan(fields...)
		}
		more = err == nil && found()
	}
	c.err = errors.Join(c.err, err, rows.Err(), rows.Close())
}

// get runs a statement that gives at most one row, and reports whether it gave one.
func (c *conn) get(query string, values args, fields ...any) (found bool) {
	c.each(query, values, func() bool { found = true; return true }, fields...)
	return found && c.err == nil
}

func (c *conn) exec(query string, values ...any) { c.get(query, values) }

// transact runs f in a transaction that writes.
func (c *conn) transact(f func()) {
	c.freed = 0
	c.exec("BEGIN IMMEDIATE")
	defer c.db.Exec("ROLLBACK") //nolint:errcheck // It fails if the transaction has ended, as it should have.
	f()
	c.exec("COMMIT")
}

// noteFreed counts what has just been deleted, and goes on in a new transaction before the journal grows too long.
func (c *conn) noteFreed(bytes int) {
	if c.freed += bytes + rowSize; c.freed >= c.transactionSize {
		c.freed = 0
		c.exec("COMMIT")
		c.exec("BEGIN IMMEDIATE")
	}
}
