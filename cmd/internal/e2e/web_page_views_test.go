//go:build browser

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/deskbrid/deskbrid/messages"
)

func TestWebPageShowsWorkspacesAndAsksBeforeItStops(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	p := d.browse("/workspaces")
	p.shows(".empty", "Nothing is running")
	shop, port := d.in("shop"), vacantPort(t)
	server := serviceOf("web", fmt.Sprint("echo serving; exec ", need(t, "nc"), " -lk 127.0.0.1 ", port))
	must(shop, server)
	id := shop.createScripted("tests", "echo 12 passed; exec cat")
	pid, other := shop.startSleeper(), d.in("blog").startSleeper()
	p.shows("[aria-label=shop] .tile", "tests", "12 passed")
	p.shows("[aria-label=shop] .row", "web", "ready", "B")
	p.shows(fmt.Sprintf(`.row a[href="http://localhost:%d/"]`, port))

	p.click("[aria-label^='Stop process']", "")
	p.press(kb.Escape)
	p.lacks("dialog")
	expectSame(t, alive(pid), true)
	p.click("[aria-label^='Stop process']", "")
	p.agree("sleep 300")
	await(t, "the process to end", func() bool { return !alive(pid) })

	p.click(".row a", "web")
	p.shows("service-log", "serving")
	expectSame(t, shop.serviceLog("web", "stdout").Data, "serving\n")
	p.click("button", "Stop")
	p.agree("Stop the service web?")
	p.shows(".heading", "stopped")

	evaluate[bool](p, "!history.back()")
	p.click(".tile a", "tests")
	p.click("button", "Stop")
	p.agree("Stop tests?")
	await(t, "the terminal to end", func() bool { return len(must(shop, &messages.TerminalList{}).Sessions) == 0 })
	expectSame(t, evaluate[string](p, "location.search"), "?id="+id)

	p.click("nav a", "Workspaces")
	p.click("[aria-label='Stop the workspace blog']", "")
	p.agree("sleep 300")
	await(t, "the workspace to end", func() bool { return !alive(other) })
}

func TestWebPageCountsAServiceThatWaitsToRestartAsRunning(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	failing := serviceOf("api", "exit 1")
	failing.Restart, failing.MaxRestarts = messages.Always, new(1000)
	must(d.in("shop"), failing)
	p := d.browse("/workspaces")
	p.shows(".row", "backoff")
	p.click("[aria-label='Stop the workspace shop']", "")
	p.agree("the service api")
}

func TestWebPageSearchesPagesAndDownloadsTheHistory(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	p := d.browse("/history")
	p.shows(".empty", "Nothing has run yet")
	long := d.in("shop").record("seq 300000")
	d.record("echo 'error: no such table'; exit 2")
	for range 30 {
		d.record("true")
	}
	p.click(".pager a", "Older")
	p.shows(".block.failed", "exit 2", " ms")
	p.click(".block.failed button", "End of output")
	p.shows(".block.failed pre", "error: no such table")

	only := func(texts ...string) {
		t.Helper()
		p.until("document.querySelectorAll('.block').length === 1")
		p.shows(".block", texts...)
		p.click("nav a", "History")
		p.shows(".pager a", "Older")
	}
	search := func(field, text string) {
		t.Helper()
		p.click("input[name="+field+"]", "")
		p.press(text + "\r")
	}
	search("failed", "")
	only("no such table")
	search("workspace", "shop")
	only("seq 300000")
	search("command", "seq")
	only("seq 300000")
	search("grep", "(")
	p.shows(".notice.bad", "missing closing )")
	p.click("nav a", "History")
	search("grep", "^299999$")
	p.shows(".block pre", "299999")
	p.click(".block a", "seq")
	p.shows("pre.page", "299997", "300000")

	p.visit(p.origin + "/run?id=" + string(long))
	p.shows("pre.page", "1\n2\n3\n")
	first := evaluate[string](p, "find('pre.page').textContent")
	p.click(".pager a", "Next")
	p.shows(".pager a", "Previous")
	both := first + evaluate[string](p, "find('pre.page').textContent")
	expectSame(t, []bool{len(both) > len(first), strings.HasPrefix(seqOutput(300000), both)}, []bool{true, true})
	p.click(".pager a", "Last")
	p.shows("pre.page", "299999\n300000\n")

	_, err := chromedp.CallBrowser(p.limited(), browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{
		Behavior: browser.SetDownloadBehaviorBehaviorAllow, DownloadPath: d.home,
	})
	check(t, err)
	p.click("button", "Download text")
	d.awaitFile(string(long)+".txt", seqOutput(300000))
	p.click("button", "Download asciicast")
	await(t, "the recording", func() bool { return d.exists(string(long) + ".cast") })
	like(t, d.readFile(string(long)+".cast"), `{"version":2…300000…`)

	must(d, &messages.HistoryDelete{RunID: long})
	p.do(chromedp.Reload())
	p.shows(".empty", "This run is gone")
	p.visit(p.origin + "/nowhere")
	p.shows(".empty", "Nothing is at this address")
}

func TestWebPageFollowsTheActorTreeByKeyboardAlone(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withFaults())
	p := d.browse("/")
	tabTo := func(text string) {
		t.Helper()
		await(t, "the focus on "+text, func() bool {
			p.press("\t")
			return evaluate[string](p, "document.activeElement.textContent") == text
		})
		p.press("\r")
	}
	tabTo("Actors")
	p.until("document.activeElement.tagName === 'H1'")
	id := d.createNamed("work")
	p.shows("tr", id, "work: cat")
	tabTo(id)
	p.shows(".detail", id, "terminal")
	d.panicActor(id)
	p.until("find('tr', %s).cells[4].textContent === '1'", id)
}

// markup would run, load or hide something if any view took it for more than text.
const markup = `"'><img src=/x onerror=document.title=1><b>&amp;</b>`

// everyView fills the daemon with what the page can show, all of it marked up, and returns the address of each view.
func (d *daemon) everyView() (paths []string) {
	dir := d.path(strings.ReplaceAll(markup, "/", ""))
	d.writeFile(dir+"/x", "")
	d.client.Origin = messages.Origin{Workspace: "shop", Client: markup}
	const titleAndPrompt = `printf '\033]0;%s\007%s? ' "$0" "$0"; read _`
	place := messages.Environment{Cwd: dir, Args: []string{"-c", titleAndPrompt, markup}}
	id := must(d, &messages.TerminalCreate{Command: "sh", Name: "t", Environment: place}).ID
	d.awaitTerminal(id, messages.TerminalWait{Pattern: `\? `})
	d.ask(id, markup+"\u202e")
	place.Args = []string{"-c", `echo "$0"; exit 1`, markup}
	must(d, &messages.ServiceStart{Service: messages.Service{Name: "api"}, Command: "sh", Environment: place})
	ran := must(d, &messages.ProcessRun{Launch: messages.Launch{Command: "sh", Environment: place}})
	d.holdTouch(markup)
	return []string{
		"/", "/workspaces", "/terminal?id=" + id, "/service?name=shop/api", "/history?grep=" + url.QueryEscape(markup),
		"/run?id=" + string(ran.RunID), "/actors?path=" + id,
	}
}

func TestWebPageKeepsMarkupAsTextInEveryViewAndFitsAPhone(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	paths := d.everyView()
	p := d.browse("/")
	p.shows("blockquote", markup+`\u202e`)
	p.shows(".question h2", markup)
	const brightness = `Number(getComputedStyle(document.body).backgroundColor.match(/\d+/))`
	light := evaluate[int](p, brightness)
	p.do(chromedp.EmulateViewport(375, 667))
	_, err := chromedp.Call(p.limited(), emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: "dark"}},
	})
	check(t, err)
	if dark := evaluate[int](p, brightness); light < 200 || dark > 50 {
		t.Errorf("the background's red is %d in light and %d in dark", light, dark)
	}
	for _, path := range paths {
		p.visit(p.origin + path)
		p.shows("main", "<img src=/x onerror=document.title=1><b>&amp;</b>")
		p.lacks(".loading")
		found := evaluate[[]int](p,
			"[document.querySelectorAll('main img, b').length, document.documentElement.scrollWidth]")
		if found[0] > 0 || found[1] > 375 {
			t.Errorf("%s has %d elements that it should not, and is %d wide", path, found[0], found[1])
		}
	}
}

func TestWebPageThatIsReadOnlyChangesNothing(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	paths := d.everyView()
	p := d.browse("/", "--read-only")
	for _, path := range paths[:4] {
		p.visit(p.origin + path)
		p.shows("main", "<img")
		p.shows(".tools", "read-only")
		p.lacks("main input, main button:not(.quiet)")
	}
	expectWithin(t, evaluate[string](p, `(await import('/page/link.js'))
		.call('confirmation.confirm', { confirmation_id: %s }).catch((error) => error.code)`,
		d.nextHold().ConfirmationID), "forbidden")
}

func TestWebPageRefusesStrangers(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	p := d.blankTab()
	p.visit(p.origin)
	p.shows("body", "with its token")
	p.visit(strings.Replace(p.printed, "127.0.0.1", "rebound.example", 1))
	p.shows("body", "not served under that host name")

	p.visit(p.printed)
	p.shows(".empty", "Nothing needs you")
	expectSame(t, evaluate[[]string](p, "[location.href, document.cookie]"), []string{p.origin + "/", ""})
	key := evaluate[string](p, "localStorage.getItem('key')")

	// An agent's dev server is on another port of the same host, and so is sent the cookie.
	cookies := make(chan string, 1)
	p.visit(devServer(t, cookies))
	expectSame(t, evaluate[[]string](p, `Promise.all([
		new Promise((resolve) => Object.assign(new WebSocket(%s, %s),
			{ onopen: () => resolve('open'), onerror: () => resolve('refused') })),
		fetch(%s, { credentials: 'include' }).then(() => 'read', () => 'refused'),
		new Promise((resolve) => document.body.append(Object.assign(document.createElement('iframe'),
			{ src: %[3]s, onload: () => resolve('loaded') }))),
	])`, "ws"+p.origin[4:]+"/socket", key, p.origin), []string{"refused", "refused", "loaded"})
	frames, err := chromedp.Call(p.limited(), page.GetFrameTree, struct{}{})
	check(t, err)
	expectSame(t, frames.FrameTree.ChildFrames[0].Frame.UnreachableURL, p.origin+"/")
	status, _ := p.dial(<-cookies, "", p.origin)
	expectSame(t, status, http.StatusUnauthorized)
}

// devServer serves an empty page, and passes on the first cookies that it is sent.
func devServer(t *testing.T, cookies chan<- string) (address string) {
	var first sync.Once
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		first.Do(func() { cookies <- r.Header.Get("Cookie") })
		fmt.Fprint(w, "<!doctype html><body>")
	}))
	t.Cleanup(server.Close)
	return server.URL
}
