package e2e

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/deskbrid/deskbrid/messages"
)

const audited = "audit.path = '~/audit.jsonl'\n"

// auditTrail follows the audit log.
type auditTrail struct {
	d    *daemon
	seen int
}

// next checks that the log has grown by these lines, which are given from "action" on.
func (a *auditTrail) next(wants ...string) {
	t := a.d.t
	t.Helper()
	lines := strings.SplitAfter(a.d.readFile("audit.jsonl"), "\n")
	lines = lines[a.seen : len(lines)-1]
	a.seen += len(lines)
	if len(lines) != len(wants) {
		t.Fatalf("the audit log gained\n%.2000s\nwant\n%s", strings.Join(lines, ""), strings.Join(wants, "\n"))
	}
	for i, want := range wants {
		line := lines[i]
		if len(line) > 4000 {
			line = line[:2000] + line[len(line)-2000:] // a regexp would take its time
		}
		pattern := fmt.Sprintf(`{"time":"…Z","peer_pid":%d,"peer_uid":%d,"action":%s}`+"\n",
			os.Getpid(), os.Geteuid(), want)
		stamp := like(t, line, pattern)[0]
		if at, err := time.Parse(time.RFC3339, stamp+"Z"); err != nil || time.Since(at).Abs() > 10*time.Minute {
			t.Errorf("the time is %s: %v", stamp, err)
		}
	}
}

// soon is next for lines that no reply waits for.
func (a *auditTrail) soon(wants ...string) {
	a.d.t.Helper()
	eventually(func() bool { return strings.Count(a.d.readFile("audit.jsonl"), "\n") >= a.seen+len(wants) })
	a.next(wants...)
}

func TestTheAuditLogsFormat(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withConfig(audited), withV2())
	log, c := &auditTrail{d: d}, d.raw()
	const start = `{"type":"process.start","command":"sh","args":["-c","cat; exec sleep 600","a\nb"],"stdin":true}`
	pid := like(t, c.ask(start), `…"pid":…,"run_id":"run_…"}`)[1]
	log.next(`"process.start","target":"` + pid + `","command":"sh -c 'cat; exec sleep 600' 'a\nb'","outcome":"ok"`)
	id := like(t, c.ask(`{"type":"terminal.create","name":"t"}`), `…"id":"…",…`)[1]
	log.next(`"terminal.create","target":"` + id + `","name":"t","command":"/bin/sh","outcome":"ok"`)

	for _, row := range [][2]string{
		{`"process.write","pid":PID,"data":"aMOp","format":"base64"`, `"target":"PID","bytes":3,"outcome":"ok"`},
		{`"process.signal","pid":PID,"signal":"sigcont"`, `"target":"PID","signal":"CONT","outcome":"ok"`},
		{`"process.stop","pid":PID`, `"target":"PID","outcome":"ok"`},
		{`"process.signal","pid":PID,"signal":"HUP"`, `"target":"PID","signal":"HUP","outcome":"exited"`},
		{`"process.run","command":"cat","data":"four"`, `"target":"…","command":"cat","bytes":4,"outcome":"ok"`},
		{`"process.start","command":"no-such-program"`,
			`"target":"","command":"no-such-program","outcome":"spawn_failed"`},
		{`"terminal.run","id":"t","command":"read x"`, `"target":"t","command":"read x","outcome":"ok"`},
		{`"terminal.run","id":"t","data":"yes\n"`, `"target":"t","bytes":4,"outcome":"ok"`},
		{`"terminal.write","id":"t","data":"true","keys":["Enter"]`,
			`"target":"t","bytes":5,"key_count":1,"outcome":"ok"`},
		{`"terminal.kill","id":"t"`, `"target":"t","outcome":"ok"`},
		{`"terminal.write","id":"t","data":"ls"`, `"target":"t","bytes":2,"outcome":"not_found"`},
		{`"service.start","name":"s","command":"sleep","args":["600"]`,
			`"target":"s","command":"sleep 600","outcome":"ok"`},
		{`"service.restart","name":"s"`, `"target":"s","command":"sleep 600","outcome":"ok"`},
		{`"service.stop","name":"s"`, `"target":"s","outcome":"ok"`},
		{`"service.start","name":"s","command":"no-such-program"`,
			`"target":"s","command":"no-such-program","outcome":"spawn_failed"`},
		{`"confirmation.deny","confirmation_id":"cfm_x"`, `"target":"cfm_x","outcome":"not_found"`},
		{`"process.start","command":"x` + strings.Repeat("x", 1<<20) + `"`,
			`"target":"","command":"x… (1 bytes more)","outcome":"spawn_failed"`},
	} {
		c.ask(`{"type":` + strings.ReplaceAll(row[0], "PID", pid) + `}`)
		action, _, _ := strings.Cut(row[0], ",")
		log.next(action + "," + strings.ReplaceAll(row[1], "PID", pid))
	}

	held := d.hold(heldStart)
	log.next()
	held.deny()
	log.next(`"confirmation.deny","target":"`+held.ConfirmationID+`","outcome":"ok"`,
		`"process.start","target":"","command":"touch made","confirmation_id":"`+held.ConfirmationID+
			`","outcome":"denied"`)
	held = d.hold(heldStart)
	held.confirm()
	log.next(`"confirmation.confirm","target":"`+held.ConfirmationID+`","outcome":"ok"`,
		`"process.start","target":"…","command":"touch made","confirmation_id":"`+held.ConfirmationID+
			`","outcome":"ok"`)

	v2 := d.v2()
	v2.ok(`"type":"process.stop","pid":`+pid, "…")
	log.next(`"process.stop","target":"` + pid + `","signal":"TERM","outcome":"ok"`)
	v2.ok(`"type":"process.start","command":["true"],"dry_run":true`, "…")
	v2.ok(`"type":"process.list"`, "…")
	id = v2.held(`"type":"process.start","command":["true"],"require_confirmation":true`)
	must(d, &messages.DaemonRestart{})
	log.soon(`"process.start","target":"","command":"true","confirmation_id":"`+id+`","outcome":"unavailable"`,
		`"daemon.restart","target":"","outcome":"ok"`)
	must(d, &messages.DaemonStop{})
	log.next(`"daemon.stop","target":"","outcome":"ok"`)
}

func TestWhatHasBegunIsAuditedBeforeItsReply(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withConfig(audited))
	log := &auditTrail{d: d}
	d.namedShell("sh")
	pid := must(d, &messages.ProcessStart{Launch: launch("sh", "-c", `trap "" TERM; : >deaf; exec sleep 600`)}).Pid
	d.awaitFile("deaf", "")
	log.next("…", "…")
	for _, row := range [][2]string{
		{`"process.run","command":"sleep","args":["600"]`, `"target":"…","command":"sleep 600","outcome":"ok"`},
		{`"terminal.run","id":"t","command":"sleep 600"`, `"target":"t","command":"sleep 600","outcome":"ok"`},
		{`"service.start","name":"s","command":"sleep","args":["600"],"ready":{"pattern":"never"}`,
			`"target":"s","command":"sleep 600","outcome":"ok"`},
		{fmt.Sprint(`"process.stop","pid":`, pid), fmt.Sprintf(`"target":"%d","outcome":"ok"`, pid)},
	} {
		c := d.raw()
		c.send(`{"timeout":600000,"type":` + row[0] + `}`)
		action, _, _ := strings.Cut(row[0], ",")
		log.soon(action + "," + row[1])
		c.Close()
	}
	// Neither their clients' leaving nor the worker's death changes the record.
	await(t, "the clients to be missed", func() bool { return must(d, &messages.DaemonInfo{}).Connections == 1 })
	d.killWorker()
	must(d, &messages.ProcessStop{Process: process(pid), Stop: messages.Stop{Timeout: millis(0)}})
	log.next(`"process.stop",…`)
}

func TestTheAuditLogIsPrivateAndRotates(t *testing.T) {
	t.Parallel()
	d := newDaemon(t, withConfig("audit.path = '~/link'"))
	const limit = 32 << 20
	check(t, os.Symlink("audit.jsonl", d.path("link")))
	d.writeFile("audit.jsonl", strings.Repeat("x", limit-201)+"\n")
	d.start()
	for range 3 {
		must(d, &messages.ProcessStart{Launch: launch("true")})
	}
	files, err := filepath.Glob(d.path("audit*"))
	check(t, err)
	lines := 0
	for _, file := range files {
		if info, err := os.Stat(file); err != nil || info.Mode() != 0o600 || info.Size() > limit {
			t.Errorf("%s is %+v, %v", file, info, err)
		}
		lines += strings.Count(d.readFile(file), "}\n")
	}
	if len(files) != 2 || lines != 3 || strings.Count(d.readFile("link"), "\n") != 2 {
		t.Errorf("%d lines are in %s", lines, files)
	}
}

func TestAnAuditLogThatCannotBeOpened(t *testing.T) {
	t.Parallel()
	d := newDaemon(t)
	d.sh("mkfifo unread")
	for _, path := range []string{"~/missing/audit.jsonl", "~/.config", "~/unread"} {
		d.writeFile(d.config, fmt.Sprintf("audit.path = %q", path))
		out := d.sh("deskbrid daemon")
		if out.status != 1 || !strings.Contains(out.stderr, "audit.path") || d.exists(d.socket) {
			t.Errorf("%s: %+v", path, out)
		}
	}

	d.writeFile(d.config, audited)
	d.start()
	d.writeFile(d.config, "audit.path = '~/missing/audit.jsonl'")
	like(t, mustFail(d, messages.SpawnFailed, &messages.DaemonRestart{}).Message, "…audit.path…")
	(&auditTrail{d: d}).next(`"daemon.restart","target":"","outcome":"spawn_failed"`)
}

func TestAnAuditLogThatCannotBeWritten(t *testing.T) {
	t.Parallel()
	d := newDaemon(t, withConfig(audited))
	d.sh("mkfifo audit.jsonl")
	reader, err := os.OpenFile(d.path("audit.jsonl"), os.O_RDWR, 0)
	check(t, err)
	d.start()
	must(d, &messages.ProcessRun{Launch: launch("true")})
	like(t, must(d, &messages.DaemonInfo{}).AuditError, "")

	reader.Close()
	must(d, &messages.ProcessRun{Launch: launch("true")})
	like(t, must(d, &messages.DaemonInfo{}).AuditError, "…broken pipe")
	like(t, d.log(), "…broken pipe…cannot write the audit log…")
}

func TestASecretIsInNoLogTraceEventErrorOrSummary(t *testing.T) {
	t.Parallel()
	const secret, env = "hunter2", `"env":{"TOKEN":"hunter2"}`
	d := startDaemon(t, withConfig(audited+"confirm.patterns = ['ter2$']"),
		withFlags("--verbose"), withFaults(), withV2())
	watcher, c := d.raw(), d.raw()
	watcher.ask(`{"type":"event.subscribe","events":["*"]}`)
	watcher.ask(`{"type":"debug.trace","path":"worker/terminals"}`)
	shown := map[string]string{}
	show := func(line string) { shown[line] = c.ask(line) }
	var summaries []string
	hold := func(members string) heldCall {
		t.Helper()
		held := d.hold("{%s}", members)
		summaries = append(summaries, held.Summary)
		return held
	}

	for _, members := range []string{
		`"process.start"`, `"process.run"`, `"service.start","name":"s"`, `"terminal.create"`,
	} {
		show(`{"command":"no-such-program",` + env + `,"type":` + members + `}`)
		hold(`"require_confirmation":true,"command":"true",` + env + `,"type":` + members).confirm()
	}
	hold(`"require_confirmation":true,"type":"service.restart","name":"s"`).deny()
	id := d.v2().held(`"type":"process.start","command":["true"],"require_confirmation":true,` + env)
	summaries = append(summaries, d.nextHold().Summary)
	must(d, denyOf(id))

	d.namedShell("bash", "--norc")
	prompt := func() {
		t.Helper()
		ran := must(d, &messages.TerminalRun{Terminal: terminal("t"), Command: `read -sp Password: x; echo "${#x}"`})
		if ran.Secret == nil || !*ran.Secret {
			t.Fatalf("no password prompt: %+v", ran)
		}
	}
	const write, run = `"type":"terminal.write","id":"t",`, `"type":"terminal.run","id":"t",`
	prompt()
	hold(write + `"data":"hunter2\n"`).deny()
	hold(write + `"keys":["h","u","n","t","e","r","2","Enter"]`).deny()
	hold(write + `"format":"base64","data":"` + base64.StdEncoding.EncodeToString([]byte(secret)) + `"`).deny()
	// An agent may take the password for a command.
	hold(run + `"command":"hunter2"`).deny()
	show(`{` + run + `"command":"hunter2!"}`)
	show(`{` + write + `"keys":["hunter2"]}`)
	show(`{` + write + `"data":"hunter2!","format":"base64"}`)
	show(`{` + write + `"data":["hunter2"]}`)
	show(`{` + write + `"data":hunter2}`)
	show(`{"type":"process.start","command":"true","env":{"A":"hunter2\u0000"}}`)
	hold(run + `"data":"hunter2\n"`).confirm()

	// In raw mode only the question says that the answer is a secret.
	must(d, &messages.TerminalRun{Terminal: terminal("t"), Command: `read -sn7 -p 'API token: '`})
	hold(run + `"data":"hunter2"`).confirm()

	prompt()
	d.write("t", "hunte")
	d.write("t", "r2")
	held := hold(write + `"keys":["Enter"]`)
	show(`{"type":"debug.inspect","path":"t"}`)
	show(`{"type":"debug.crash","path":"t"}`)
	shown["the crash"] = held.receive()
	for _, action := range []string{"debug.tree", "daemon.info", "terminal.list", "service.list"} {
		show(`{"type":"` + action + `"}`)
	}

	watcher.send(`{"type":"ping"}`)
	for line := ""; line != `{"ok":true}`; line = watcher.receive() {
		shown["the events"] += line
	}
	shown["the log"], shown["the audit log"] = d.log(), d.readFile("audit.jsonl")
	shown["the summaries"] = strings.Join(summaries, "\n")
	for where, text := range shown {
		encoded := base64.StdEncoding.EncodeToString([]byte(secret))
		if strings.Contains(text, "hunte") || strings.Contains(text, encoded) {
			t.Errorf("the secret is in %s: %.3000s", where, text)
		}
	}
	// Each of them did have its say.
	for where, sign := range map[string]string{
		"the events": "debug.message", "the log": "terminal.write",
		"the audit log": "terminal.write", "the summaries": "********",
	} {
		like(t, shown[where], "…"+sign+"…")
	}
}

func TestHalfALineInTheAuditLogSpoilsNoLaterOne(t *testing.T) {
	t.Parallel()
	d := newDaemon(t, withConfig(audited))
	d.writeFile("audit.jsonl", `{"time":"20`)
	d.start()
	must(d, &messages.ProcessRun{Launch: launch("true")})
	like(t, d.readFile("audit.jsonl"), `{"time":"20`+"\n"+`{"time":"…"outcome":"ok"}`+"\n")
}
