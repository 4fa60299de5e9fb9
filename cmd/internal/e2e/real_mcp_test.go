//go:build clients

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/deskbrid/deskbrid/messages"
)

func TestClientRealClaudeCode(t *testing.T) {
	offline(t, func(h *offlineHome) {
		h.recordServer()
		check(t, h.clientCommand(mcpPageCode(t, "claude mcp add")).Run())
		m := h.startClaude(mcpPageCode(t, "--allowedTools"))
		h.fixAndServe(func(tool, arguments string) string {
			// The model is told only the names of MCP tools, and has to load each.
			tool = "mcp__deskbrid__" + tool
			m.call("ToolSearch", `{"query":"select:`+tool+`"}`)
			expectWithin(t, string(m.request), `{"name":"`+tool+`","description":`)
			return m.call(tool, arguments)
		})
		m.finish()
	})
}

func TestClientRealCodex(t *testing.T) {
	offline(t, func(h *offlineHome) {
		h.recordServer()
		h.writeFile(".codex/config.toml", docBlock(t, "mcp.md", "[mcp_servers")+
			mcpPageCode(t, "default_tools_approval_mode")+"\n"+mcpPageCode(t, "required"))
		m := h.startCodex()
		h.fixAndServe(func(tool, arguments string) string {
			// The default model is offered MCP tools only inside JavaScript.
			script := "text((await tools.mcp__deskbrid__" + tool + "(" + arguments + ")).content[0].text)"
			return like(t, m.call("exec", script), "Script completed\nWall time …\nOutput:\n…")[1]
		})
		m.finish()
	})
}

// mcpPageCode returns the inline code in docs/mcp.md that has this start.
func mcpPageCode(t testing.TB, start string) string {
	t.Helper()
	page, err := os.ReadFile(filepath.Join(moduleRoot, "docs/mcp.md"))
	check(t, err)
	return start + like(t, string(page), "…`"+start+"…`…")[1]
}

// recordServer puts a deskbrid first in the client's PATH that copies its stdout to a file. Without XDG_RUNTIME_DIR it
// refuses to start, because it would use a socket that is not this test's.
func (h *offlineHome) recordServer() {
	h.writeFile("bin/deskbrid", fmt.Sprintf("#!/bin/sh\n: ${XDG_RUNTIME_DIR:?}\n'%s' \"$@\" | tee -a '%s'\n",
		h.binary, h.writeFile("sent", "")))
}

// sentResults returns the text of each tool result that the server has sent.
func (h *offlineHome) sentResults() (texts []string) {
	for line := range strings.Lines(h.readFile("sent")) {
		var reply struct{ Result struct{ Content contentText } }
		if json.Unmarshal([]byte(line), &reply) == nil && reply.Result.Content != "" { // The last may be half written.
			texts = append(texts, string(reply.Result.Content))
		}
	}
	return texts
}

// fixAndServe does an agent's usual jobs, and checks that the model gets each result exactly as the server sent it.
func (h *offlineHome) fixAndServe(call func(tool, arguments string) string) {
	var received []string
	expect := func(tool, arguments, want string) []string {
		h.t.Helper()
		received = append(received, call(tool, arguments))
		return like(h.t, received[len(received)-1], want)
	}

	h.writeFile("shop/build", `parts() { seq -f 'compiling "part\%g" <é日本😀> & more' 3000; }
		parts; echo 'cart.c:7: error: no price'; parts; exit 2`)
	run := expect("run", command("sh build"), "reason=done exit_code=2\nnote: … output {…} with grep…3000…")[1]
	expect("output", "{"+run+`,"grep":"error"}`, "…\n--- output\ncart.c:7: error: no price")
	expect("output", "{"+run+`,"offset":0}`, "…\n--- output\ncompiling \"part\\1\" <é日本😀> & more\n…")

	// This screen is larger than a result may be, so the result is as large as any.
	expect("run", command(`printf '\033[?1049h'; printf '😀%.0s' $(seq 2300); read -sn1; printf '\033[?1049l'`),
		"reason=input…cut to fit…😀")
	if size := len(received[len(received)-1]); size < 8000 {
		h.t.Errorf("the largest result has only %d bytes", size)
	}
	expect("run", `{"data":"q"}`, "reason=done exit_code=0…")

	expect("run", command("read -p 'Price? ' price; echo costs $price"), `reason=input prompt="Price? "…`)
	expect("run", command("true"), "busy: …")
	expect("run", `{"data":"12\n"}`, "reason=done exit_code=0\n--- output\n12\ncosts 12")

	crash := h.newGate()
	expect("serve", command("nc -lk 127.0.0.1 8080 & read _ <../gate; echo no memory; exit 3", `"name":"web"`,
		`"port":8080`), "reason=ready ports=[8080]")
	crash()
	h.awaitService("web", messages.ServiceFailed, 0)
	expect("run", command("true"), "reason=done exit_code=0\nmeanwhile: The service web has failed: …")
	expect("output", `{"service":"web"}`, "exit_code=3 …\n--- output\nno memory")
	expect("stop", `{"all":true}`, "reason=stopped…")

	await(h.t, "the copy of the last result", func() bool { return len(h.sentResults()) >= len(received) })
	for i, sent := range h.sentResults() {
		expectSame(h.t, received[i], sent)
	}
}
