//go:build clients

package e2e

import (
	"testing"

	"github.com/deskbrid/deskbrid/messages"
)

// startHookedClaude installs the hook as docs/exec.md shows.
func (h *offlineHome) startHookedClaude(flags string) *mockModel {
	h.writeFile(".claude/deskbrid-hook.py", docBlock(h.t, "exec.md", "updatedInput"))
	h.writeFile(".claude/settings.json", docBlock(h.t, "exec.md", `"hooks"`))
	return h.startClaude(flags)
}

func TestClientRealHookRunsEachCommandInTheDaemon(t *testing.T) {
	offline(t, func(h *offlineHome) {
		m := h.startHookedClaude(`--allowedTools 'Bash(deskbrid exec *)'`)
		const text = "it's \"$HOME\" `id` $(id) \\n \\\n\t! * é😀"
		const line = "cat <<'END'\n" + text + "\nEND\nexit 3"
		expectSame(t, m.call("Bash", command(line)), "Exit code 3\n"+text)
		row := h.runs()[0]
		expectSame(t, row.Command, messages.CommandLine("bash", []string{"-c", "--", line}))
		expectSame(t, h.recorded(row.RunID), text+"\n")
		like(t, row.Workspace, "shop-…")

		m.call("Bash", command("mkdir cart && cd cart"))
		expectSame(t, m.call("Bash", command("pwd")), h.path("shop"))
		m.finish()
	})
}

func TestClientRealHookApprovesNothingAndAllowRulesStopMatching(t *testing.T) {
	offline(t, func(h *offlineHome) {
		m := h.startHookedClaude(`--allowedTools 'Bash(touch *)'`)
		for _, line := range []string{"ls", "touch a"} {
			expectWithin(t, m.call("Bash", command(line)), "requires approval")
		}
		m.finish()
		expectSame(t, len(h.runs()), 0)
	})
}

func TestClientRealHookLeavesOnlyDenyRulesWithALeadingWildcard(t *testing.T) {
	offline(t, func(h *offlineHome) {
		m := h.startHookedClaude(`--allowedTools Bash --disallowedTools 'Bash(touch *)' 'Bash(*mkdir *)'`)
		expectSame(t, m.call("Bash", command("touch a && ls")), "a")
		expectWithin(t, m.call("Bash", command("mkdir b")), "has been denied")
		m.finish()
		expectSame(t, len(h.runs()), 1)
	})
}
