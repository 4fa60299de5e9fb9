package e2e

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/cmd/internal/dev/testdaemon"
	"github.com/deskbrid/deskbrid/messages"
)

func TestHistoryLosesAndRepeatsNothingWhenWorkersAreKilled(t *testing.T) {
	t.Parallel()
	const burst = 3000 // lines
	kills := roundsOf(20, 100)
	d := startDaemon(t, withConfig("process.buffer_size = 1024"))
	// Each line of input releases a burst, which keeps the flood beside the kills however slow the machine is.
	flood := func(tap, print string) (string, int) {
		check(t, syscall.Mkfifo(d.path(tap), 0o600))
		fd, err := syscall.Open(d.path(tap), syscall.O_RDWR|syscall.O_CLOEXEC, 0)
		check(t, err)
		t.Cleanup(func() { syscall.Close(fd) })
		return fmt.Sprintf(`n=0; while [ $n != %d ] && read _; do %s; n=$((n+%d)); done <%s`,
			kills*burst, print, burst, d.path(tap)), fd
	}
	seq := fmt.Sprintf("seq $((n+1)) $((n+%d))", burst)
	script, pipeTap := flood("pipe", seq+"; "+seq+" >&2")
	piped := must(d, &messages.ProcessStart{Launch: shScript(script)})
	script, ptyTap := flood("pty", seq)
	flooded, busy := d.liveShell(t, "bash").open(""), d.liveShell(t, "bash").open("")
	command := flooded.expect(run{Command: script, Timeout: millis(0)}, "timeout", "").RunID

	want := map[runID]string{}
	for i := range kills {
		for _, tap := range []int{pipeTap, ptyTap} {
			_, err := syscall.Write(tap, []byte("\n"))
			check(t, err)
		}
		// These have ended, and are most likely not stored yet.
		word := fmt.Sprint("word", i)
		want[busy.prints("echo "+word, word+"\n").RunID], want[d.record("echo "+word)] = word+"\n", word+"\n"
		if i%2 == 0 {
			d.raw().send(`{"type":"history.list"}`) // This begins a write, for the kill to cut short.
		}
		d.killWorker()
	}
	must(d, &messages.ProcessWait{Process: process(piped.Pid)})
	flooded.expect(run{}, "done 0", anything)

	printed := seqOutput(kills * burst)
	expectSame(t, d.expectRecorded(piped.RunID, "stdout", printed)+d.expectRecorded(piped.RunID, "stderr", printed), 0)
	expectSame(t, d.expectRecorded(command, "both", strings.ReplaceAll(printed, "\n", "\r\n")), 0)
	rows := d.runs()
	expectSame(t, len(rows), len(want)+4)
	for _, row := range rows {
		if output, short := want[row.RunID]; short {
			expectSame(t, []any{row.ExitCode, d.recorded(row.RunID)}, []any{new(0), output})
		}
	}
	d.expectNoHistoryError()
}

func TestHistoryOutlivesTheDeathOfBothProcesses(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withConfig("history.max_run_size = '256KB'"))
	printed := seqOutput(2000)
	var ended []runID
	d.runs()
	db := d.openHistory()
	db.SetMaxIdleConns(0) // Each new daemon has to recover the journal by itself.
	for range roundsOf(3, 100) {
		// Each of these ends by itself once nobody reads its output.
		flood := must(d, &messages.ProcessStart{Launch: shScript("while seq 100000; do sleep 0.02; done")}).RunID
		ended = append(ended, d.record("seq 2000"))
		moment := time.Now().Add(time.Second)
		// The promised second needs a machine that is not overloaded. A request would hurry the write, so none is made.
		if !*fullCounts {
			await(t, "the runs to be on disk", func() bool {
				const query = `SELECT 1 FROM runs, chunks
					WHERE runs.id = ? AND daemon IS NULL AND run = ? AND position > ?`
				return db.QueryRow(query, ended[len(ended)-1], flood, len(printed)).Scan(new(int)) == nil
			})
			moment = time.Now()
		}
		for moment = moment.Add(rand.N(250 * time.Millisecond)); time.Now().Before(moment); {
			d.record("sleep 0.02")
		}
		worker := d.daemonInfo().WorkerPid
		d.signal(syscall.SIGSTOP) // Otherwise the keeper would start another worker.
		d.signalOwn(worker, syscall.SIGKILL)
		d.signal(syscall.SIGKILL)
		d.wait()
		await(t, "the socket to close", func() bool {
			_, err := try(d, &messages.Ping{})
			return errors.Is(err, client.ErrNoDaemon)
		})
		d.start()

		expectSame(t, d.runRow(flood).State, messages.RunLost)
		expectSame(t, must(d, &historyRead{RunID: flood, MaxBytes: len(printed)}).Data, printed)
		d.expectNoHistoryError()
	}
	for _, id := range ended {
		expectSame(t, d.expectRecorded(id, "both", printed), 0)
	}
	for _, row := range d.runs() {
		spoilt := slices.Contains(ended, row.RunID) && outcomeOf(row) != "process ended 0"
		if spoilt || row.State == messages.RunRunning {
			t.Errorf("the history has %+v", row)
		}
	}
	var verdict string
	check(t, db.QueryRow("PRAGMA integrity_check").Scan(&verdict))
	expectSame(t, verdict, "ok")
}

// withOwnDisk puts the history on a tmpfs that only the daemon and its children see.
func withOwnDisk(size string) option {
	return func(d *daemon) {
		check(d.t, os.MkdirAll(d.path(historyDir), 0o700))
		d.wrapper = []string{
			privateNamespaces(d.t)[0], "-Urm", "sh", "-c",
			`mount -t tmpfs -o size=` + size + ` none ` + historyDir + ` && exec "$@"`, "sh",
		}
	}
}

func TestHistoryOnAFullDiskCountsWhatItDropsAndRecovers(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withOwnDisk("2m"))
	before := d.record("echo before")
	expectSame(t, d.recorded(before), "before\n")
	d.record("cat /dev/zero >" + historyDir + "/filler")

	during := d.record("seq 100000")
	expectSame(t, d.expectRecorded(during, "both", seqOutput(100000)) > 0, true)
	d.awaitHistoryError("full")
	expectSame(t, d.recorded(before), "before\n")

	d.record("rm " + historyDir + "/filler")
	expectSame(t, d.recorded(d.record("echo after")), "after\n")
	expectSame(t, []any{outcomeOf(d.runRow(during)), d.recorded(before)}, []any{"process ended 0", "before\n"})
	expectSame(t, d.runRow(during).OutputBytes, int64(len(seqOutput(100000))))
}

func TestHistoryInAReadOnlyFolderCanStillBeRead(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	before := d.record("echo before")
	d.stop()
	stored := d.historyBytes()
	d.wrapper = []string{
		privateNamespaces(t)[0], "-Urm", "sh", "-c", `mount -o bind,ro "$0" "$0" && exec "$@"`, d.path(historyDir),
	}
	d.start()
	expectSame(t, d.expectRecorded(d.record("echo during"), "both", "during\n"), 7)
	d.awaitHistoryError("readonly")
	expectSame(t, []any{idsOf(d.runs()), d.recorded(before)}, []any{[]runID{before}, "before\n"})
	mustFail(d, messages.Unsupported, &messages.HistoryDelete{RunID: before})
	expectSame(t, d.historyBytes() == stored, true)
}

func TestHistorySetsADamagedFileAside(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]func(file string) string{
		"header": func(file string) string { return "no database" + file[11:] },
		"pages":  func(file string) string { return file[:4096] + strings.Repeat("x", len(file)-4096) },
		"cut":    func(file string) string { return file[:len(file)/2] },
		"output": func(file string) string { return strings.Replace(file, "42042", "43043", 1) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := startDaemon(t)
			before := d.record("echo $((42*1001))")
			d.stop()
			damaged := damage(d.readFile(historyFile))
			d.writeFile(historyFile, damaged)
			d.start()
			_, _ = try(d, &historyRead{RunID: before}) // Damage to output is found only when that is read.
			aside := regexp.MustCompile(`/\S+damaged\S+`).FindString(d.awaitHistoryError("set aside"))
			after := d.record("echo after")
			expectSame(t, []any{idsOf(d.runs()), d.recorded(after)}, []any{[]runID{after}, "after\n"})
			expectSame(t, d.readFile(aside) == damaged, true)
			d.killWorker()
			d.awaitHistoryError(aside)
		})
	}
}

func TestHistoryLeavesAFileOfANewerFormatAlone(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	d.record("echo before")
	d.stop()
	db := d.openHistory()
	execSQL(t, db, "PRAGMA user_version = 999")
	check(t, db.Close())
	stored := d.readFile(historyFile)
	d.start()
	expectSame(t, d.expectRecorded(d.record("echo during"), "both", "during\n"), 7)
	d.awaitHistoryError("format 999")
	expectWithin(t, mustFail(d, messages.Unsupported, &historyList{}).Message, "upgrade")
	d.stop()
	expectSame(t, d.readFile(historyFile) == stored, true)
	d.start()
}

func TestHistoryStartsAgainWhenItsFolderIsDeleted(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	d.recorded(d.record("echo before"))
	check(t, os.RemoveAll(d.path(historyDir)))
	after := d.record("echo after")
	d.stop()
	d.start()
	expectSame(t, []any{idsOf(d.runs()), d.recorded(after)}, []any{[]runID{after}, "after\n"})
}

func TestNoChildWaitsForTheHistory(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	d.runs()
	db := d.openHistory()
	execSQL(t, db, "BEGIN IMMEDIATE") // To the daemon, this is a disk that does not answer.
	const size = 100 << 20
	flood := must(d, &messages.ProcessStart{Launch: shScript(fmt.Sprint("yes | head -c ", size))})
	must(d, &messages.ProcessWait{Process: process(flood.Pid)})
	d.liveShell(t, "bash").open("").usable()
	buffered := func() (size int64) {
		files, err := testdaemon.Descriptors(d.pid)
		check(t, err)
		for path, target := range files {
			var stat syscall.Stat_t
			if strings.HasPrefix(target, "/memfd:deskbrid-stream") && syscall.Stat(path, &stat) == nil {
				size += stat.Blocks * 512
			}
		}
		return size
	}
	const rings = 4 << 20
	if held := buffered(); held > 64<<20+rings {
		t.Errorf("%d bytes wait for the disk", held)
	}
	d.awaitHistoryError("locked")
	execSQL(t, db, "ROLLBACK")

	end := must(d, &historyRead{RunID: flood.RunID, Offset: -4})
	expectSame(t, []any{end.NextOffset, end.Dropped + int64(len(end.Data))}, []any{int64(size), int64(4)})
	await(t, "the memory to be freed", func() bool { return buffered() < rings })
}

func TestTwoDaemonsShareOneHistory(t *testing.T) {
	t.Parallel()
	a := newDaemon(t)
	b := newDaemon(t, withEnv("XDG_STATE_HOME="+a.path(".local/state")))
	a.start()
	b.start()
	sleeper := must(b, &messages.ProcessStart{Launch: launch("sleep", "300")})
	var both sync.WaitGroup
	for _, d := range []*daemon{a, b} {
		both.Go(func() {
			for range 15 {
				_, ran := try(d, &messages.ProcessRun{Launch: launch("seq", "5000")})
				_, listed := try(d, &historyList{})
				if err := errors.Join(ran, listed); err != nil {
					t.Error(err)
				}
			}
		})
	}
	both.Wait()
	rows := must(a, &historyList{Command: "seq"}).Runs
	expectSame(t, len(rows), 30)
	for _, row := range rows {
		expectSame(t, b.expectRecorded(row.RunID, "both", seqOutput(5000)), 0)
	}

	// A run is lost only when its own daemon is, and not when a worker or another daemon restarts.
	b.killWorker()
	a.stop()
	a.start()
	expectSame(t, *must(a, &messages.HistoryDelete{Narrowed: within("")}), messages.Deleted{Deleted: 30, Skipped: 1})
	expectSame(t, a.runRow(sleeper.RunID).State, messages.RunRunning)
	a.expectNoHistoryError()
	b.expectNoHistoryError()
	b.stop()
	expectSame(t, outcomeOf(a.runRow(sleeper.RunID)), "process ended 143")
	b.start()
}

func TestHistoryStaysWithinItsSize(t *testing.T) {
	t.Parallel()
	limit := int64(roundsOf(1, 32)) << 20
	d := startDaemon(t, withConfig(fmt.Sprint("history.max_size = ", limit)))
	oldest := d.record("echo oldest")
	flood := must(d, &messages.ProcessStart{Launch: shScript(fmt.Sprint("head -c ", 5*limit, " /dev/urandom"))})
	var peak int64
	done := make(chan error, 1)
	go func() {
		_, waited := try(d, &messages.ProcessWait{Process: process(flood.Pid)})
		_, listed := client.Do(d.ctx(), d.client, &historyList{})
		done <- errors.Join(waited, listed)
	}()
	for tick := time.Tick(time.Millisecond); len(done) == 0; <-tick {
		peak = max(peak, d.historySize())
	}
	check(t, <-done)
	if t.Logf("the peak was %d of %d", peak, limit); peak > limit+limit/10 || peak < limit/2 {
		t.Fail()
	}
	mustFail(d, messages.NotFound, &historyRead{RunID: oldest})
	tail := must(d, &historyRead{RunID: flood.RunID, Offset: -limit / 4, Format: messages.Base64, MaxBytes: int(limit)})
	expectSame(t, []any{tail.Dropped, tail.EOF}, []any{int64(0), true})
}

func TestHistoryForgetsWhatIsTooOld(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	old, long, recent := d.record("echo old"), d.record("echo long"), d.record("echo recent")
	d.stop()
	// Two began years ago, and one of them ended only now.
	db, days := d.openHistory(), (31 * 24 * time.Hour).Microseconds()
	execSQL(t, db, "UPDATE runs SET touched = touched - ? WHERE id = ?", days, old)
	execSQL(t, db, "UPDATE chunks SET time = time - ? WHERE run != ?", days, recent)
	const ancient = "run_01b"
	execSQL(t, db, "UPDATE runs SET id = ? || substr(id, 8) WHERE id != ?", ancient, recent)
	check(t, db.Close())
	d.start()
	long = ancient + long[len(ancient):]
	expectSame(t, idsOf(d.runs()), []runID{recent, long})
	expectSame(t, d.recorded(long)+d.recorded(recent), "<gap>recent\n")
}
