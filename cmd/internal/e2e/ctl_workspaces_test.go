package e2e

import (
	"fmt"
	"testing"

	"github.com/deskbrid/deskbrid/messages"
)

func (d *daemon) createScripted(name, script string) string {
	d.t.Helper()
	args := messages.Environment{Args: []string{"-c", script}}
	return must(d, &messages.TerminalCreate{Name: name, Command: "sh", Environment: args}).ID
}

func TestTopOpensOnWhoNeedsAPerson(t *testing.T) {
	t.Parallel()
	d, python := startDaemon(t), need(t, "python3")
	shop, blog := d.in("shop"), d.in("blog")
	must(shop, serviceOf("web", "echo of the shop; exec sleep 300"))
	work := shop.createScripted("work", `printf 'Deploy? '; read a; echo "got $a"; read a`)
	crashes := serviceOf("web", "echo of the blog; exit 3")
	crashes.Restart = messages.Never
	must(blog, crashes)
	must(d.in("attic"), &messages.ProcessRun{Launch: shScript("nohup sleep 301 >/dev/null 2>&1 &")})
	// The port and the memory are an orphan's.
	d.writeFile("hog.py", "import socket, time\ns = socket.create_server(('127.0.0.1', 0))\n"+
		"b = b'x' * 200_000_000\nprint(s.getsockname()[1], file=open('port', 'w'), flush=True)\ntime.sleep(300)\n")
	parent := shop.startScript("(" + python + " hog.py &); exec sleep 302")
	port := d.pidsIn("port", 1)[0]

	top := watch(d, 80, 24)
	top.shows(`\Adeskbrid  needs you: 2 .*\nWORKSPACE .*\n` +
		fmt.Sprintf(`shop +(19|2\d)\dM +%d +agent of shop\n`, port) +
		`├ work +running +input +\S+ +Deploy\? ← sh -c .*\n├ web +ready .*\n` +
		fmt.Sprintf(`└ %d +running +(19|2\d)\dM +%d +sleep 302\n`, parent, port) +
		`blog\n└ web +failed +exit 3: sh .*\nattic +leftover +\S+ +left by ended commands$`)
	top.press("G")
	top.shows(`^── workspace attic .*\n.*PID.*\n.* sleep 301$`)
	top.press("k")
	top.shows(`^── service web .*\nof the blog$`)
	top.press("a")
	top.shows(`^select a terminal`)
	top.press("g", "j", "j")
	top.shows(`^── service web .*agent of shop.*\nof the shop$`)

	top.press("k", "a")
	top.shows(`\ADeploy\?`)
	top.press("o", "k", "Enter")
	d.awaitScreen(work, "^got ok$")
	top.press("C-]")
	top.shows(`^── terminal work .*\nDeploy\? ok$`)
	// An attachment that ends with its terminal leaves the next key to top.
	top.press("a")
	top.shows(`\ADeploy\?`)
	top.press("Enter")
	top.shows(`\Adeskbrid  needs you: 1 `)
	d.killWorker()
	shop.createScripted("later", "exec sleep 303")
	top.shows(`^├ later +running .* sleep 303$`)
	top.press("t")
	top.shows(`^ACTOR`, `^│ . shop `)

	narrowed := openTop(top.host, d, 40, 10, "--workspace", "blog")
	narrowed.shows(`\Adeskbrid in blog  needs you: 1 .*\nWORKSPACE +STATE +DOING\nblog\n└ web +failed +exit 3.*\n\n`)
}

func TestTopStopsAWorkspaceAfterAsking(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withConfig("confirm.actions = ['service.stop']\nprocess.stop_timeout_ms = 600000"))
	shop := d.in("shop")
	open := d.newGate()
	must(shop, serviceOf("web", "trap '' TERM; echo $$ >>pids; read gate <gate"))
	must(shop, &messages.ProcessRun{Launch: shScript("nohup sleep 301 >/dev/null 2>&1 & echo $! >>pids")})
	pids := d.pidsIn("pids", 2)
	top := watch(d, 80, 24)
	top.shows(`^└ web`)
	top.press("j", "x")
	top.shows(`^ STOP workspace "shop" .*\n┃ service web: .*\n┃ pid \d+: sleep 301\n┗ n cancel`)
	top.press("n")
	top.shows(`^shop +[\d.]+[KM] `)

	top.press("x")
	top.shows(`^ STOP`)
	other := d.in("blog").startSleeper()
	top.shows(`\A.*processes 2`, `y stop$`)
	top.press("y", "y", "y")
	top.shows(`^ CONFIRM workspace.stop .* in shop.*\n┃ workspace.stop shop\n(┣ .*\n)*┗ y approve`)
	expectAlive(t, pids, true)
	top.press("y")
	d.awaitActor("workspaces/shop", "to stop", func(a *messages.ActorDetail) bool { return a.State == "stopping" })
	top.press("g")
	top.shows(`^── workspace blog`, `^shop +stopping`)
	open()
	top.shows(`^stopped workspace "shop"; processes ended: 2$`)
	expectAlive(t, pids, false)
	expectSame(t, alive(other), true)
}

func TestTopAttachesOnItsHost(t *testing.T) {
	t.Parallel()
	s := serveSSH(startDaemon(t), "sh")
	id := s.far.in("shop").createScripted("work", "echo far away; exec cat")
	top := topWindow{s.far, s.window("deskbrid-ctl top --workspace shop")}
	top.shows(`^└ work`)
	top.press("j", "a")
	top.shows(`\Afar away`)
	top.press("h", "i")
	s.far.awaitScreen(id, "^hi$")
	top.press("C-]")
	top.shows(`^q quit`)
	top.press("q")
	top.exits(0)
}

func TestTopShowsAWorkerThatKnowsNoWorkspaces(t *testing.T) {
	t.Parallel()
	d := startRelease(t)
	d.createScripted("work", "exec sleep 300")
	must(d, serviceOf("web", "echo serving; exec sleep 300"))
	top := watch(d, 80, 24)
	top.shows(`\Adeskbrid .*\n.*\n\(unnamed\)\n├ work +running +sleep 300\n└ web +ready `, `too old`)
	top.press("G")
	top.shows(`^── service web .*\nserving$`)
	d.upgrade()
	top.shows(`^├ work +running +[\d.]+[KM] `)
}

func TestTopSaysWhichLimitWasHit(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withConfig("limits.memory = '20MB'"))
	shop := d.in("shop")
	must(shop, &messages.ProcessRun{Launch: limited(hog, nil)})
	service := serviceOf("web", hog)
	service.Restart = messages.Never
	must(shop, service)
	shop.liveShell(t, "bash").open("").expect(run{Command: hog}, "killed 137", anything)
	const hit = `hit its limit on memory, with a peak of [\d.]+.iB ← `
	watch(d, 160, 24).shows(`^shop .* a process `+hit, `^. web +failed .* `+hit, `^. \S+ +prompt .* `+hit+"exit 137")
}
