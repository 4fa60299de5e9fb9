package e2e

import (
	"fmt"
	"math"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/deskbrid/deskbrid/messages"
)

// toolCall is a tool, its arguments, and a pattern for its result. RUN in the arguments is the last run_id seen.
type toolCall [3]string

const (
	failingBuild = `seq -f 'compiling part %g' 3000; echo 'part.c:7: error: no such type'; ` +
		`seq -f 'skipping %g' 3000; false`
	asksAName = `read -p 'Name? ' name; echo hello, $name`
	webServer = `python3 -m http.server --bind 127.0.0.1 0`
)

var openShell = toolCall{"terminal_create", `{"name":"main"}`, "id="}

var everydayJobs = []struct {
	name       string
	core, full []toolCall
}{{
	"run a short command",
	[]toolCall{{"run", command("echo hello"), "hello"}},
	[]toolCall{{"process_run", command("echo hello", `"shell":true`), "hello"}},
}, {
	"find the error in the middle of a 6,000-line build",
	[]toolCall{
		{"run", command(failingBuild), "exit_code=1"},
		{"output", `{"run_id":"RUN","grep":"error"}`, "no such type"},
	},
	[]toolCall{
		{"process_run", command(failingBuild, `"shell":true`), "exit_code=1"},
		{"history_read", `{"run_id":"RUN","grep":"error"}`, "no such type"},
	},
}, {
	"answer a prompt",
	[]toolCall{{"run", command(asksAName), "reason=input"}, {"run", `{"data":"Ada\n"}`, "hello, Ada"}},
	[]toolCall{
		openShell, {"terminal_run", command(asksAName, `"id":"main"`), "reason=input"},
		{"terminal_run", `{"id":"main","data":"Ada\n"}`, "hello, Ada"},
	},
}, {
	"start a server, read its log and stop it",
	[]toolCall{
		{"serve", command(webServer, `"name":"web","pattern":"Serving"`), "ready.*Serving HTTP"},
		{"stop", `{"service":"web"}`, "stopped"},
	},
	[]toolCall{
		{"service_start", command(webServer, `"name":"web","shell":true,"tty":true,"ready":{"pattern":"Serving"}`),
			"ready"},
		{"service_read", `{"name":"web"}`, "Serving HTTP"}, {"service_stop", `{"name":"web"}`, "stopped"},
	},
}, {
	"write a line in vim",
	[]toolCall{
		{"run", command("vim -u NONE notes"), "reason=input"},
		{"run", `{"data":"iShip it\u001b:wq\n"}`, "exit_code=0"},
	},
	[]toolCall{
		openShell, {"terminal_run", command("vim -u NONE notes", `"id":"main"`), "reason=input"},
		{"terminal_run", `{"id":"main","data":"iShip it\u001b:wq\n"}`, "exit_code=0"},
	},
}}

// cost returns how many calls a job takes, and the bytes of their arguments and texts.
func (a agent) cost(calls []toolCall) []int {
	size, run := 0, ""
	for _, c := range calls {
		arguments := strings.ReplaceAll(c[1], "RUN", run)
		text := a.use(c[0], arguments, c[2]).Content[0].(*mcp.TextContent).Text
		size, run = size+len(arguments)+len(text), regexp.MustCompile(`run_0\w+`).FindString(text)
	}
	return []int{len(calls), size}
}

func (a agent) listCost() []int {
	listed, err := a.ListTools(a.d.ctx(), nil)
	check(a.d.t, err)
	return []int{len(listed.Tools), len(messages.AppendLine(nil, listed)) + len(a.InitializeResult().Instructions)}
}

func TestMCPJobsCostWhatThePageSays(t *testing.T) {
	t.Parallel()
	need(t, "vim")
	need(t, "python3")
	page, err := os.ReadFile(moduleRoot + "/docs/mcp.md")
	check(t, err)
	expectRow := func(name string, core, full []int) {
		t.Logf("| %s | %d | %d | %d | %d |", name, core[0], core[1], full[0], full[1])
		shown := like(t, string(page), "…\n| "+name+" | … | … | … | … |\n…")[1:5]
		for i, got := range append(core, full...) {
			// Pids, times and the lengths of paths vary.
			want, _ := strconv.ParseFloat(strings.ReplaceAll(shown[i], ",", ""), 64)
			if math.Abs(float64(got)-want) > want/7 {
				t.Errorf("%s: the page has %s for %d", name, shown[i], got)
			}
		}
	}
	d := startDaemon(t, withEnv("SHELL="+need(t, "bash")))
	server := func(set string, job int) agent {
		return d.agent(fmt.Sprint(set, job), "mcp", "--tools", set, "--workspace", ".")
	}
	expectRow("list the tools, with the instructions (tools, not calls)",
		server("core", 0).listCost(), server("full", 0).listCost())
	for i, job := range everydayJobs {
		expectRow(job.name, server("core", i+1).cost(job.core), server("full", i+1).cost(job.full))
	}
}
