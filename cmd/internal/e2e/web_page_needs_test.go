//go:build browser

package e2e

import (
	"errors"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"

	"github.com/deskbrid/deskbrid/messages"
)

func TestWebPageAnswersAPasswordThatIsThenNowhere(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withRecords())
	d.client.Origin = messages.Origin{Workspace: "shop", Client: "coder"}
	p := d.browse("/")
	p.shows(".empty", "Nothing needs you")
	d.atPassword()
	waiting, _ := d.ask("t", "I need root")
	p.shows(".question", "coder asks for a password", "shop", d.path("sudo")+" make install", d.home)
	p.shows(".question blockquote", "I need root")
	p.shows(".question live-screen", "[sudo] password for ada:")
	p.until("document.title.startsWith('(1) Needs you')")

	p.click("input[type=password]", "")
	p.press(password[:5])
	d.killWorker() // What has been typed outlives that.
	must(d, serviceOf("late", "exit 1"))
	p.shows(".need.service", "late")
	p.press(password[5:] + "\r")
	p.lacks(".question")
	_, _ = waiting.wait() // It was lost with the worker.
	reply := must(d, &run{Terminal: terminal("t")})
	expectSame(t, reply.Output, "\n"+accepted+"\n")
	d.expectPasswordNowhere(reply, evaluate[string](p, "document.body.outerHTML + JSON.stringify(localStorage)"))
}

func TestWebPageWarnsOfAnEchoAndDeclinesWithAReason(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	d.namedShell("bash", "--norc")
	d.prompted(`read -p "Region? " region; echo "in $region"`)
	waiting, _ := d.ask("t", "Which one?")
	p := d.browse("/")
	p.shows(".question .notice", "the agent will see it")
	p.click("button", "Decline")
	p.press("the default\r")
	if _, err := waiting.wait(); !errors.Is(err, messages.Denied) || !strings.HasSuffix(err.Error(), "the default") {
		t.Errorf("the run got %v", err)
	}

	waiting, _ = d.ask("t", "There is no default")
	p.shows(".question", "There is no default")
	p.click("input[type=text]", "")
	p.press("west\r")
	expectSame(t, waiting.must().Output, "west\nin west\n")
}

func TestWebPageApprovesAndDenies(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	p := d.browse("/")
	// This clicks as soon as the button is there, as a click does that was meant for what stood there before.
	evaluate[bool](p, `!new MutationObserver((_, observer) => {
		if (find('button', 'Approve')) {
			observer.disconnect();
			find('button', 'Approve').click();
		}
	}).observe(document.body, { childList: true, subtree: true })`)
	first := d.holdTouch("first")
	p.shows(".toast", "only just appeared")
	p.shows(".confirmation", "touch first", "process.run", d.home)
	expectSame(t, len(d.pending()), 1)
	p.click("button[aria-disabled=false]", "Approve")
	first.must()

	second := d.holdTouch("second")
	p.shows(".confirmation", "touch second")
	p.click("button", "Deny")
	p.press("not now\r")
	if _, err := second.wait(); !errors.Is(err, messages.Denied) || !strings.HasSuffix(err.Error(), "not now") {
		t.Errorf("the request got %v", err)
	}
	expectSame(t, []bool{d.exists("first"), d.exists("second")}, []bool{true, false})
	p.until("document.title.startsWith('Needs you')")
}

func TestWebPageListsAnOldPromptAFailureAndALimit(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	d.namedShell("bash", "--norc")
	d.prompted(`read -p "Overwrite? " reply; echo "got $reply"`)
	// This is like ssh without -t, which passes a prompt on and leaves the echo as it is.
	must(d, &run{Terminal: terminal(d.createScripted("login", "exec bash --norc")), Command: need(t, "python3") + ` -c '
import select, socket
link = socket.socketpair(); print(end="Password: ", flush=True); select.select([0, link[0]], [], [])'`})
	p := d.browse("/")
	shop := d.in("shop")
	must(shop, serviceOf("api", "test -e mended && exec sleep 300; echo no database; exit 3"))
	p.shows(".need.service", "The service api has failed", "shop", d.home, "no database")
	d.writeFile("mended", "")
	p.click("button", "Restart")
	p.agree("Restart the service api?")
	p.lacks(".need.service")
	expectSame(t, shop.serviceRow("api").State, messages.ServiceReady)

	must(d, &messages.ProcessRun{Launch: limited(hog, memoryLimit(20)), Timeout: new(longWait)})
	p.shows(".need.limit", "hit its limit on memory", hog)
	p.click(".need.limit button", "Dismiss")
	p.lacks(".need.limit")

	p.shows(".need.prompt", "login waits for a password", "the agent will see it")
	p.shows(".need.prompt", "t waits for input", "Overwrite? ")
	p.click("[aria-label^='login waits'] button", "Dismiss")
	p.lacks("[aria-label^='login waits']")
	p.click(".need.prompt input", "")
	p.press("yes\r")
	d.awaitScreen("t", "got yes")
	p.shows(".empty", "Nothing needs you")
}

func TestWebPageKeepsACommandsLimitWhenTheAgentGoesOn(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	limits := messages.Environment{Args: []string{"--norc"}, Limits: memoryLimit(20)}
	must(d, &messages.TerminalCreate{Command: "bash", Name: "t", Environment: limits})
	must(d, &run{Terminal: terminal("t"), Command: hog})
	p := d.browse("/")
	p.shows(".need.limit", "t hit its limit on memory", hog)
	p.until("document.title.startsWith('(1)')")
	must(d, &run{Terminal: terminal("t"), Command: "true"})
	p.shows(".need.limit", "A command in t hit its limit on memory", hog)
}

func TestWebPageNotifiesOnlyWhenAskedTo(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	p := d.browse("/history")
	_, err := chromedp.CallBrowser(p.limited(), browser.SetPermission, browser.SetPermissionParams{
		Permission: &browser.PermissionDescriptor{Name: "notifications"}, Setting: browser.PermissionSettingGranted,
	})
	check(t, err)
	evaluate[bool](p, `(window.shown = [], window.Notification = class extends Notification {
		constructor(title, options) { super(title, options); shown.push(title + ' in ' + options.body); }
	}, true)`)
	d.holdTouch("first")
	p.until("document.title.startsWith('(1) History')")
	p.click("button", "Notify me")
	p.shows("[role=switch][aria-checked=true]")
	must(d.in("shop"), serviceOf("api", "exit 1"))
	p.until("document.title.startsWith('(2) History')")
	expectSame(t, evaluate[[]string](p, "shown"), []string{"The service api has failed in shop"})
}
