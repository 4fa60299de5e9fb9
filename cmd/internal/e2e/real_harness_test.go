//go:build clients

package e2e

// The tests in real_*_test.go run the MCP clients that `make clients` installs from npm. Claude Code and Codex talk to
// a mock model, and start only in a network namespace that has nothing but loopback.

import (
	"bytes"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

// realPackage returns the path of a file in the installed packages.
func realPackage(t testing.TB, name string) string {
	t.Helper()
	path, err := filepath.Abs(filepath.Join(moduleRoot, "bin/real/node_modules", name))
	check(t, err)
	needFile(t, path)
	return path
}

// offline runs a top-level test again in new namespaces, and calls its body there. The PID namespace ends whatever a
// client leaves behind.
func offline(t *testing.T, body func(*offlineHome)) {
	const inside = "E2E_OFFLINE"
	t.Parallel()
	if os.Getenv(inside) != "" {
		body(newOfflineHome(t))
		return
	}
	// The body cannot skip this test, and go test's cache does not see what it reads, so its needs are checked here.
	realPackage(t, ".")
	needFile(t, filepath.Join(moduleRoot, "docs/mcp.md"))
	needFile(t, filepath.Join(moduleRoot, "docs/exec.md"))
	for _, program := range []string{"bash", "ip", "nc", "node", "python3"} {
		need(t, program)
	}
	self, err := os.Executable()
	check(t, err)
	// The shell stays as pid 1, to reap orphans.
	words := slices.Concat(privateNamespaces(t), []string{"--net", "sh", "-c", `ip link set lo up && "$@"; exit`, "sh",
		self, "-test.v", "-test.timeout=5m", "-test.run=^" + t.Name() + "$"})
	cmd := exec.CommandContext(t.Context(), words[0], words[1:]...)
	cmd.Env = []string{inside + "=1", "CI=true", "PATH=" + os.Getenv("PATH"), installedBinaries + "=" + binary(t, "")}
	if out, err := cmd.CombinedOutput(); err != nil || !bytes.Contains(out, []byte("--- PASS")) {
		t.Fatalf("%v\n%s", err, out)
	}
}

// offlineHome is the new home of a daemon and a client, which works in its folder shop.
type offlineHome struct{ *daemon }

func newOfflineHome(t *testing.T) *offlineHome {
	interfaces, err := net.Interfaces()
	check(t, err)
	for _, each := range interfaces {
		// Some kernels put tunnel devices in every namespace, and leave them down.
		if each.Flags&net.FlagUp != 0 && each.Flags&net.FlagLoopback == 0 {
			t.Fatalf("a real client must not run beside the interface %s", each.Name)
		}
	}
	h := &offlineHome{startDaemon(t)}
	for _, dir := range []string{"shop", "tmp"} {
		check(t, os.Mkdir(h.path(dir), 0o755))
	}
	// With --ignore-scripts, the package's own command is a stub.
	launcher := realPackage(t, "@anthropic-ai/claude-code/cli-wrapper.cjs")
	h.writeFile("bin/claude", "#!/bin/sh\nexec node '"+launcher+`' "$@"`)
	check(t, os.Symlink(realPackage(t, ".bin/codex"), h.path("bin/codex")))
	return h
}

// clientCommand prepares a shell line that has only the variables of a new login. It lacks DESKBRID_SOCKET, so the
// daemon is found as it is on a user's machine.
func (h *offlineHome) clientCommand(line string) *exec.Cmd {
	cmd := exec.CommandContext(h.t.Context(), "bash", "-c", line)
	cmd.Dir, cmd.WaitDelay = h.path("shop"), time.Second
	cmd.Env = []string{
		"HOME=" + h.home, "PATH=" + h.path("bin") + ":" + binDir + ":" + os.Getenv("PATH"), "SHELL=/bin/bash",
		"XDG_RUNTIME_DIR=" + h.home, "TMPDIR=" + h.path("tmp"), h.marker(),
	}
	return cmd
}
