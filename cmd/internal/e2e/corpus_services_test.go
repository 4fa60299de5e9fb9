package e2e

import (
	"os"
	"testing"

	"github.com/deskbrid/deskbrid/messages"
)

func TestCorpusServices(t *testing.T) {
	d := startCorpusDaemon(t)
	s := d.corpusShell(t, "node vite esbuild python3")
	s.prints("mkdir site; cp index.html site; echo 'let = = 1' >site/broken.js", "")
	for name, c := range map[string]struct {
		line       string
		tty, stdin bool
		ready      messages.Ready
		breakIt    string // a command
		error      messages.Pattern
	}{
		"esbuild": {
			line: "esbuild sum.ts --outdir=out --watch", tty: true, ready: messages.Ready{Pattern: "watching for"},
			breakIt: "echo 'let = = 1' >>sum.ts", error: `ERROR.*Unexpected "="`,
		},
		"esbuild on pipes": {
			line: "esbuild spin.mjs --outdir=out --watch", stdin: true, ready: messages.Ready{Pattern: "watching for"},
			breakIt: "echo 'let = = 1' >>spin.mjs", error: `ERROR`,
		},
		"vite": {
			line: "vite site --port 8031 --strictPort", tty: true, ready: messages.Ready{Port: 8031, Path: "/"},
			breakIt: `echo 'import "./missing.js"' >site/broken.js; node -e 'fetch("http://localhost:8031/broken.js")'`,
			error:   `Failed to resolve import`,
		},
		"python": {
			line: `python3 -c 'print("up"); import http.server as s; s.test(s.SimpleHTTPRequestHandler, port=8032)'`,
			tty:  true, ready: messages.Ready{Pattern: "^up$"},
			breakIt: `until node -e 'fetch("http://localhost:8032/none")' 2>/dev/null; do :; done`, error: "code 404",
		},
	} {
		start := &messages.ServiceStart{
			Service: messages.Service{Name: name}, Command: c.line, TTY: c.tty, Stdin: c.stdin, Ready: &c.ready,
		}
		start.Shell, start.Cwd, start.Env = true, s.dir, map[string]string{"PATH": os.Getenv("PATH")}
		if row := must(d, start); row.State != messages.ServiceReady {
			t.Fatalf("%s is %s: %s", name, row.State, *row.OutputTail)
		}
		s.expect(run{Command: c.breakIt}, "done 0", anything)
		log := must(d, &messages.ServiceRead{
			Service: start.Service, Streamed: messages.Streamed{Stream: "both"},
			Read: messages.Read{Timeout: longWait, Filter: messages.Filter{Grep: c.error}},
		})
		row := d.serviceRow(name)
		if log.Data == "" || row.State != messages.ServiceReady || row.Restarts > 0 {
			t.Errorf("%s is %s, with the log\n%s", name, row.State, d.serviceLog(name, "both").Data)
		}
		must(d, &messages.ServiceStop{Service: start.Service})
	}
}
