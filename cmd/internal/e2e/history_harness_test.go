package e2e

import (
	"database/sql"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	_ "modernc.org/sqlite"

	"github.com/deskbrid/deskbrid/messages"
)

const (
	historyDir  = ".local/state/deskbrid"
	historyFile = historyDir + "/history.db"
)

type (
	runID       = messages.RunID
	historyList = messages.HistoryList
	historyRead = messages.HistoryRead
)

// withoutHistory is for a test of what other parts take in memory. What the history holds depends on the disk's speed,
// and TestNoChildWaitsForTheHistory checks its bound.
func withoutHistory() option { return withConfig("history.enabled = false") }

func within(workspace string) messages.Narrowed { return messages.Narrowed{InWorkspace: &workspace} }

func grepping(pattern messages.Pattern) messages.Filter { return messages.Filter{Grep: pattern} }

// record runs a script to its end.
func (d *daemon) record(script string) runID {
	d.t.Helper()
	ran := must(d, &messages.ProcessRun{Launch: shScript(script), Timeout: new(longWait)})
	if !ran.Exited {
		d.t.Fatalf("%s did not end", script)
	}
	return ran.RunID
}

func (d *daemon) runs() []messages.RunRow {
	d.t.Helper()
	return must(d, &historyList{MaxRuns: 10000}).Runs
}

func (d *daemon) runRow(id runID) messages.RunRow {
	d.t.Helper()
	for _, row := range d.runs() {
		if row.RunID == id {
			return row
		}
	}
	d.t.Fatalf("the history lacks %q", id)
	return messages.RunRow{}
}

// outcomeOf sums up a row, as in "command ended 3".
func outcomeOf(row messages.RunRow) string {
	if row.ExitCode == nil {
		return fmt.Sprint(row.Kind, " ", row.State)
	}
	return fmt.Sprint(row.Kind, " ", row.State, " ", *row.ExitCode)
}

func idsOf(rows []messages.RunRow) (ids []runID) {
	for _, row := range rows {
		ids = append(ids, row.RunID)
	}
	return ids
}

// recorded returns all the text of a run, with "<gap>" wherever some was dropped.
func (d *daemon) recorded(id runID) (text string) {
	d.t.Helper()
	for request := (historyRead{RunID: id}); ; {
		out := must(d, &request)
		if out.Dropped > 0 {
			text += "<gap>"
		}
		if text += out.Data; out.EOF || out.NextOffset == request.Offset {
			return text
		}
		request.Offset = out.NextOffset
	}
}

// expectRecorded checks that each byte of a stream is either what was printed there, or counted as dropped.
func (d *daemon) expectRecorded(id runID, stream, printed string) (dropped int64) {
	d.t.Helper()
	for request := (historyRead{RunID: id, Stream: stream, Format: messages.Base64}); ; {
		out := must(d, &request)
		data, err := base64.StdEncoding.DecodeString(out.Data)
		check(d.t, err)
		from := request.Offset + out.Dropped
		if out.NextOffset > int64(len(printed)) || string(data) != printed[from:out.NextOffset] {
			d.t.Fatalf("after %d came %d dropped and %.60q up to %d", request.Offset, out.Dropped, data, out.NextOffset)
		}
		if dropped += out.Dropped; out.EOF || out.NextOffset == request.Offset {
			expectSame(d.t, out.NextOffset, int64(len(printed)))
			return dropped
		}
		request.Offset = out.NextOffset
	}
}

// historyBytes returns the contents of all the history's files. Short or random output is in them as it was printed,
// since it does not compress.
func (d *daemon) historyBytes() (all string) {
	d.t.Helper()
	names, err := filepath.Glob(d.path(historyDir + "/*"))
	check(d.t, err)
	for _, name := range names {
		all += d.readFile(name)
	}
	return all
}

func (d *daemon) expectInNoFile(secrets ...string) {
	d.t.Helper()
	all := d.historyBytes()
	for _, secret := range secrets {
		if strings.Contains(all, secret) {
			d.t.Errorf("%q is in the history's files", secret)
		}
	}
}

// historySize may be called while files come and go.
func (d *daemon) historySize() (size int64) {
	entries, _ := os.ReadDir(d.path(historyDir))
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			size += info.Size()
		}
	}
	return size
}

// openHistory opens the file as another program would.
func (d *daemon) openHistory() *sql.DB {
	d.t.Helper()
	db, err := sql.Open("sqlite", "file:"+d.path(historyFile)+"?_pragma=busy_timeout(30000)")
	check(d.t, err)
	db.SetMaxOpenConns(1)
	d.t.Cleanup(func() { db.Close() })
	return db
}

func execSQL(t testing.TB, db *sql.DB, statement string, values ...any) {
	t.Helper()
	_, err := db.Exec(statement, values...)
	check(t, err)
}

func (d *daemon) awaitHistoryError(part string) (problem string) {
	d.t.Helper()
	await(d.t, "a history_error with "+part, func() bool {
		problem = d.daemonInfo().HistoryError
		return strings.Contains(problem, part)
	})
	return problem
}

// expectNoHistoryError allows for a slow write, which a busy machine can cause at any time.
func (d *daemon) expectNoHistoryError() {
	d.t.Helper()
	if problem := d.daemonInfo().HistoryError; !matchesWhole(`(\S+ the disk is slow[^;]*)?`, problem) {
		d.t.Errorf("history_error is %q", problem)
	}
	if log := d.log(); strings.Contains(log, "cannot write the history") {
		d.t.Error("a write has failed")
	}
}
