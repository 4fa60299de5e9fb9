package e2e

import (
	"debug/elf"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/deskbrid/deskbrid/bridge/client"
	"github.com/deskbrid/deskbrid/messages"
)

// shell runs lines that must succeed in bash, with as long as a build needs, and returns their output.
func (d *daemon) shell(lines string) string {
	d.t.Helper()
	cmd := exec.CommandContext(d.t.Context(), need(d.t, "bash"), "-euo", "pipefail", "-c", lines)
	cmd.Dir, cmd.Env = d.home, d.env
	out, err := cmd.CombinedOutput()
	if err != nil {
		d.t.Fatalf("%s\n%v:\n%s", lines, err, out)
	}
	return string(out)
}

func (d *daemon) shellPrints(lines, pattern string) {
	d.t.Helper()
	if out := d.shell(lines); !regexp.MustCompile(pattern).MatchString(out) {
		d.t.Errorf("%s\nprinted:\n%.2000s\nwhich does not match %s", lines, out, pattern)
	}
}

// TestInstall follows docs/install.md in a clone of these sources, tagged v1.2.3.
func TestInstall(t *testing.T) {
	t.Parallel()
	need(t, "git")
	need(t, "make")
	root, err := filepath.Abs(moduleRoot)
	check(t, err)
	// Only what is installed may be found, not the binaries of the other tests.
	d := newDaemon(t, withGo(), withEnv("SOURCES="+root, "PATH="+os.Getenv("PATH")))
	d.shell(`
		git init -q origin
		export GIT_DIR=$HOME/origin/.git
		git -C "$SOURCES" --work-tree=. add .
		git -c user.name=test -c user.email=test@example.com -c gc.auto=0 -c maintenance.auto=false commit -qm release
		git tag v1.2.3
		unset GIT_DIR
		git clone -q file://$HOME/origin clone`)
	inClone := func(containing string) { d.shell("cd clone\n" + docBlock(t, "install.md", containing)) }

	inClone("make install\n")
	d.shell(`cd clone; make install DESTDIR="$HOME/stage" PREFIX='/opt/100% mine'; mv ~/.local ~/made`)
	inClone("go install")
	inClone("make dist")
	d.shell(`cd clone/dist; ` + strings.ReplaceAll(docBlock(t, "install.md", "SHA256SUMS"), "amd64", runtime.GOARCH))
	for arch, machine := range map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64} {
		name := "deskbrid-1.2.3-linux-" + arch
		d.shell("tar -xzf clone/dist/" + name + ".tar.gz")
		checkStatic(t, d.path(name+"/bin/deskbrid"), machine)
		checkStatic(t, d.path(name+"/bin/deskbrid-ctl"), machine)
	}

	staged := "stage/opt/100% mine"
	unit := d.readFile(staged + "/share/systemd/user/deskbrid.service")
	if !strings.Contains(unit, `ExecStart="/opt/100%% mine/bin/deskbrid" daemon`) {
		t.Errorf("the staged unit is:\n%s", unit)
	}
	unpacked := slices.DeleteFunc(filesIn(t, d.path(".local")), func(file string) bool {
		return strings.HasPrefix(file, "share/doc/")
	})
	if installed := filesIn(t, d.path(staged)); len(installed) != 11 || !slices.Equal(installed, unpacked) {
		t.Errorf("make install gives %q, and the archive %q", installed, unpacked)
	}
	d.shell(`cd clone; make uninstall DESTDIR="$HOME/stage" PREFIX='/opt/100% mine'`)
	if left := filesIn(t, d.path("stage")); left != nil {
		t.Errorf("make uninstall left %q", left)
	}

	d.shell("rm -rf clone origin")
	for _, prefix := range []string{"made", ".local", "go"} {
		d.shellPrints(fmt.Sprintf("%[1]s/bin/deskbrid --version; %[1]s/bin/deskbrid-ctl --version", prefix),
			`^deskbrid 1\.2\.3\ndeskbrid-ctl 1\.2\.3\n$`)
	}
	for name, prefix := range map[string]string{"clone": "made", "archive": ".local"} {
		t.Run("walkthroughs from the "+name, func(t *testing.T) {
			t.Parallel()
			runWalkthroughs(t, d.path(prefix+"/bin"))
		})
	}
}

func checkStatic(t *testing.T, path string, machine elf.Machine) {
	t.Helper()
	file, err := elf.Open(path)
	check(t, err)
	defer file.Close()
	dynamic := slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP })
	if dynamic || file.Machine != machine {
		t.Errorf("%s is for %v, and dynamic is %v", path, file.Machine, dynamic)
	}
}

func filesIn(t *testing.T, dir string) (files []string) {
	t.Helper()
	check(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files = append(files, path)
		}
		return err
	}))
	return files
}

// runWalkthroughs runs this package's tests of the walkthroughs again, against other binaries.
func runWalkthroughs(t *testing.T, bin string) {
	need(t, "nc")
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^TestWalkthrough")
	cmd.Env = append(os.Environ(), installedBinaries+"="+bin)
	out, err := cmd.CombinedOutput()
	if passed := strings.Count(string(out), "--- PASS: TestWalkthrough"); err != nil || passed < 2 {
		t.Errorf("%d passed, %v:\n%s", passed, err, out)
	}
}

// withShare installs what goes beside the binaries in ~/.local/share.
func withShare() option {
	return func(d *daemon) {
		d.shell(fmt.Sprintf(`mkdir .local; ln -s %s .local/bin
			for program in deskbrid deskbrid-ctl; do $program write-share --prefix .local .local/share; done`, binDir))
	}
}

func TestManualPages(t *testing.T) {
	t.Parallel()
	need(t, "man")
	d := newDaemon(t, withShare(), withEnv("MANWIDTH=1000"))
	page := strings.Join(strings.Fields(d.shell("man --warnings -M .local/share/man deskbrid")), " ")
	if !strings.HasPrefix(page, "DESKBRID(1)") {
		t.Errorf("the page begins %.500s", page)
	}
	for _, action := range messages.Actions() {
		if !strings.Contains(page, "deskbrid "+action.Name) || !strings.Contains(page, action.Doc) ||
			len(action.Params) > 0 && !strings.Contains(page, action.Example) {
			t.Errorf("%s is not in the page as the table has it", action.Name)
		}
	}
	d.shellPrints("man --warnings -M .local/share/man deskbrid-ctl", `(?s)^DESKBRID-CTL\(1\).*deskbrid-ctl tree`)
}

func TestInstalledCompletions(t *testing.T) {
	t.Parallel()
	t.Run("fish", func(t *testing.T) {
		t.Parallel()
		need(t, "fish")
		d := newDaemon(t, withShare())
		d.shellPrints(`fish --no-config -c 'source .local/share/fish/vendor_completions.d/deskbrid.fish; `+
			`complete -C "deskbrid terminal.scr"'`,
			`^terminal\.screen\t`)
	})
	const bashCompletion = "/usr/share/bash-completion/bash_completion"
	for shell, setUp := range map[string]string{
		"bash": ". " + bashCompletion,
		"zsh":  docBlock(t, "install.md", "compinit"),
	} {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			if shell == "bash" {
				needFile(t, bashCompletion)
			}
			d := startDaemon(t, withShare())
			d.writeFile("."+shell+"rc", setUp+"\nPS1='ready> '\n")
			id := d.createTerminal(need(t, shell))
			d.awaitScreen(id, "ready>")
			d.write(id, "deskbrid terminal.scr\t")
			d.awaitScreen(id, `ready> deskbrid terminal\.screen`)
		})
	}
}

const installedUnit = ".local/share/systemd/user/deskbrid.service"

// TestUnit plays systemd's part: it runs the unit's commands and listens for readiness.
func TestUnit(t *testing.T) {
	t.Parallel()
	d := newDaemon(t, withShare())
	setting := func(key string) string {
		return regexp.MustCompile(`(?m)^` + key + `=(.*)`).FindStringSubmatch(d.readFile(installedUnit))[1]
	}
	manager, err := net.ListenPacket("unixgram", d.path("notify"))
	check(t, err)
	defer manager.Close()
	keeper := d.command("sh", "-c", "NOTIFY_SOCKET=$HOME/notify exec "+setting("ExecStart"))
	d.stopDetached()
	check(t, keeper.Start())

	said := make([]byte, 1024)
	check(t, manager.SetReadDeadline(time.Now().Add(patience)))
	n, _, err := manager.ReadFrom(said)
	if err != nil || !slices.Contains(strings.Split(string(said[:n]), "\n"), "READY=1") {
		t.Fatalf("the keeper said %q, %v", said[:n], err)
	}
	before := must(d, &messages.DaemonInfo{})
	if env := must(d, &messages.ProcessRun{Launch: launch("env")}).Stdout; strings.Contains(env, "NOTIFY_SOCKET") {
		t.Error("children inherit NOTIFY_SOCKET")
	}
	child := must(d, &messages.ProcessStart{Launch: launch("sleep", "60")}).Pid
	d.shell(setting("ExecReload"))
	d.client = client.New(d.socket)
	after := must(d, &messages.DaemonInfo{})
	if after.Pid != keeper.Process.Pid || after.WorkerPid == before.WorkerPid || !alive(child) {
		t.Errorf("the reload turned %+v into %+v", before, after)
	}
	check(t, keeper.Process.Signal(syscall.SIGTERM))
	check(t, keeper.Wait())
}

func TestUnitPassesSystemdsChecks(t *testing.T) {
	t.Parallel()
	need(t, "systemd-analyze")
	d := newDaemon(t, withShare())
	d.shellPrints("systemd-analyze --user --man=no verify "+installedUnit+" 2>&1 | grep deskbrid || true", `^$`)
}

func TestAsPid1(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withWrapper(privateNamespaces(t)...))
	if pid := must(d, &messages.DaemonInfo{}).Pid; pid != 1 {
		t.Fatalf("the keeper is pid %d", pid)
	}
	var keeper int
	_, err := fmt.Sscan(d.readFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", d.pid)), &keeper)
	check(t, err)
	defer func() {
		check(t, syscall.Kill(keeper, syscall.SIGTERM))
		if status := d.wait(); status != 0 {
			t.Errorf("it exited with %d", status)
		}
	}()

	id := d.createTerminal("cat")
	must(d, &messages.ProcessRun{Launch: launch("sh", "-c", "(setsid env -i sleep 0.1 &)")})
	await(t, "the orphan to be reaped", func() bool { return len(must(d, &messages.ProcessList{}).Processes) == 3 })
	mustFail(d, messages.Forbidden, &messages.ProcessStop{Process: process(1)})
	must(d, &messages.DaemonRestart{})
	d.write(id, "still here")
	d.awaitScreen(id, "still here")
}

// TestForwardedOverSSH has ssh run a private sshd on its stdin and stdout, so that no port is opened.
func TestForwardedOverSSH(t *testing.T) {
	t.Parallel()
	need(t, "ssh")
	sshd := need(t, "sshd")
	if os.Geteuid() == 0 {
		needFile(t, "/run/sshd") // root's sshd does not start without this folder
	}
	far, near := startDaemon(t), newDaemon(t)
	near.shell(`ssh-keygen -qt ed25519 -N '' -f key; echo "build $(cat key.pub)" >known`)
	near.writeFile("sshd_config",
		fmt.Sprintf("HostKey %[1]s/key\nAuthorizedKeysFile %[1]s/key.pub\nStrictModes no\nUsePAM yes\n", near.home))
	near.writeFile("ssh_config", fmt.Sprintf("ProxyCommand %[2]s -i -f %[1]s/sshd_config\n"+
		"IdentityFile %[1]s/key\nUserKnownHostsFile %[1]s/known\nBatchMode yes\n",
		near.home, sshd))

	toFar := strings.NewReplacer("ssh ", "exec ssh -F ssh_config ", "/run/user/1000/deskbrid.sock", far.socket)
	forward := toFar.Replace(docBlock(t, "remote.md", "ssh -N"))
	tunnel := near.command("sh", "-c", forward)
	tunnel.Stderr = t.Output()
	check(t, tunnel.Start())
	defer func() {
		check(t, tunnel.Process.Signal(syscall.SIGTERM))
		_ = tunnel.Wait() // its status after a signal depends on the version
	}()
	await(t, "the forwarded socket", func() bool { return near.sh("test -S build.sock").status == 0 })

	example := docBlock(t, "remote.md", "DESKBRID_SOCKET=$XDG_RUNTIME_DIR/build.sock")
	near.shellPrints(example, regexp.QuoteMeta(far.home))
	remote := near.agent(".", "mcp", "--remote", "--socket", near.path("build.sock"))
	remote.use("process_run", `{"command":"pwd"}`, far.home+"$")
}
