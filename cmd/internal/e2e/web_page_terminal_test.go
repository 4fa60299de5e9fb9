//go:build browser

package e2e

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/deskbrid/deskbrid/messages"
)

func TestWebPageDrawsATerminalInPlaceAndNeverResizesIt(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	open := d.newGate()
	id := d.createScripted("t", `seq -f 'line %g.' 200; printf '\033[1;38;2;1;2;3mtrue\033[m \033[31mred\033[m\n'
		printf '日本👍é\033[4m|\033[m\nabcdefg\033[4m!\033[m'; read _ <gate; echo later; exec cat`)
	p := d.browse("/terminal?id=" + id)
	p.shows("live-screen", "abcdefg!")
	expectSame(t, evaluate[[]string](p, `['true', 'red'].map((text) => getComputedStyle(find('.rows span', text)))
		.flatMap((style) => [style.fontWeight, style.color === 'rgb(1, 2, 3)' ? 'exact' :
			style.color === getComputedStyle(find('.rows')).color ? 'plain' : 'other'])`),
		[]string{"700", "exact", "400", "other"})
	// Both marks are in column 7, and the cursor follows the second.
	type box struct{ Left, Right, Top float64 }
	boxOf := func(selector, text string) box {
		return evaluate[box](p, "find(%s, %s).getBoundingClientRect().toJSON()", selector, text)
	}
	bar, mark, cursor := boxOf(".rows span", "|"), boxOf(".rows span", "!"), boxOf(".cursor", "")
	if math.Abs(bar.Left-mark.Left)+math.Abs(cursor.Left-mark.Right) > 1 || math.Abs(cursor.Top-mark.Top) > 4 {
		t.Errorf("the marks are at %v and %v, and the cursor at %v", bar, mark, cursor)
	}

	evaluate[bool](p, "!getSelection().selectAllChildren(find('.rows > div', '日本'))")
	p.shows("live-screen button", "Paused")
	open()
	d.awaitScreen(id, "later")
	expectSame(t, strings.TrimSpace(evaluate[string](p, "String(getSelection())")), "日本👍é|")
	p.click("live-screen button", "back to live")
	p.shows("live-screen", "later")

	evaluate[bool](p, "!(find('.scroller').scrollTop = 0)")
	p.shows("live-screen", "line 1.line 2.")
	p.do(chromedp.EmulateViewport(375, 600))
	screen := d.styled(id)
	expectSame(t, []int{screen.Rows, screen.Cols}, []int{24, 80})
}

func TestWebPageTakesOverAndHandsBack(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	id := d.createRaw(`\033[?1h\033[?2004h`, "exec cat >typed")
	p := d.browse("/terminal?id=" + id)
	p.takeOver(id)
	mustFail(d, messages.Busy, &messages.TerminalWrite{Terminal: terminal(id), Keys: []string{"x"}})
	var want string
	expect := func(more string) {
		t.Helper()
		want += more
		await(t, "the keys", func() bool { return d.exists("typed") && len(d.readFile("typed")) >= len(want) })
		expectSame(t, d.readFile("typed"), want)
	}
	p.press("ls é\t\r" + kb.ArrowUp + kb.Escape + kb.Backspace + kb.F5)
	p.press("c", kb.ModifierCtrl)
	expect("ls é\t\r\x1bOA\x1b\x7f\x1b[15~\x03")

	_, err := chromedp.Call(p.limited(), input.ImeSetComposition,
		input.ImeSetCompositionParams{Text: "にほ", SelectionStart: 2, SelectionEnd: 2})
	check(t, err)
	_, err = chromedp.Call(p.limited(), input.InsertText, input.InsertTextParams{Text: "日本"})
	check(t, err)
	expect("日本")

	evaluate[bool](p, `((clipboardData) => (clipboardData.setData('text/plain', 'one\ntwo'), document.activeElement
		.dispatchEvent(new ClipboardEvent('paste', { clipboardData, cancelable: true }))))(new DataTransfer())`)
	expect("\x1b[200~one\rtwo\x1b[201~")

	p.do(chromedp.EmulateViewport(375, 667, chromedp.EmulateMobile))
	p.click(".keys button", "Esc")
	p.click(".keys button", "←")
	p.click(".keys button", "Ctrl")
	p.press("r")
	expect("\x1b\x1bOD\x12")

	p.press("]", kb.ModifierCtrl)
	await(t, "the keyboard to be free", func() bool { return !d.taken(id) })
	p.until("document.activeElement.textContent === 'Take over'")
	p.press("\r")
	await(t, "it to be taken again", func() bool { return d.taken(id) })
	p.click("nav a", "History")
	await(t, "leaving to free it", func() bool { return !d.taken(id) })
	expect("")
}

func TestWebPageShowsAHoldAndDropsWhatFollowsADenial(t *testing.T) {
	t.Parallel()
	d := startDaemon(t, withConfig(guarded))
	id := d.createScripted("t", "exec cat")
	p := d.browse("/terminal?id=" + id)
	p.takeOver(id)
	p.press("touch it\rbehind")
	p.shows(".notice", "Input is held")
	p.click("button", "Deny")
	p.agree("Deny this request?")
	p.shows(".toast", "What you typed after it was dropped")
	expectSame(t, d.screen(id), "touch it")
}

func TestWebPageReconnectsAndKeepsTheKeyboard(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	open := d.newGate()
	id := d.createScripted("t", "echo before; read _ <gate; echo meanwhile; exec cat")
	p := d.browse("/terminal?id=" + id)
	p.takeOver(id)
	p.shows("live-screen", "before")
	d.killWorker()
	open()
	p.shows("live-screen", "before", "meanwhile")
	await(t, "it to be taken again", func() bool { return d.taken(id) })
	p.press("after")
	p.shows("live-screen", "after")

	d.stop()
	p.shows(".banner", "Reconnecting", d.socket)
	d.start()
	p.lacks(".banner")
	p.shows(".empty", "This terminal is gone")
	p.site.stop()
	p.shows(".banner", "web does not answer")
	d.serveWeb("--listen", strings.TrimPrefix(p.origin, "http://"))
	p.shows(".banner", "signed out")
}

func TestWebPageLeavesNoErrorOnAPreviewAfterAWorkerKill(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	// Only a preview whose request fails before the WebSocket closes shows an error, so there are several.
	var ids []string
	for i := range 6 {
		ids = append(ids, d.createScripted(fmt.Sprint("t", i), "exec cat"))
	}
	p := d.browse("/workspaces")
	for _, word := range []string{"one", "two", "three"} {
		for _, id := range ids {
			await(t, "the preview's request", func() bool {
				return len(must(d, &messages.DebugInspect{Actor: messages.Actor{Path: id}}).Waiters) > 0
			})
		}
		d.killWorker()
		for _, id := range ids {
			d.write(id, word)
		}
		p.until("[...document.querySelectorAll('.rows')].filter((e) => e.textContent.includes(%s)).length === 6", word)
	}
	p.lacks("live-screen .status p")
}

func TestWebPageStaysLiveWhenAPhoneIsTurned(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	p := d.browse("/")
	turn := func(path, selector, file string) {
		t.Helper()
		p.do(chromedp.EmulateViewport(375, 800))
		p.visit(p.origin + path)
		p.shows(selector, "200")
		p.do(chromedp.EmulateViewport(800, 375))
		p.until("innerWidth === 800 && document.dispatchEvent(new Event('visibilitychange'))")
		d.writeFile(file, "later\n")
		p.shows(selector, "later")
	}
	const script = "seq 200; until grep -s later %s; do %s; sleep 0.05; done; exec sleep 300"
	turn("/terminal?id="+d.createScripted("t", fmt.Sprintf(script, "a", "echo 200 $((n += 1))")), ".rows", "a")
	must(d, serviceOf("api", fmt.Sprintf(script, "b", ":")))
	turn("/service?name=/api", "service-log", "b")
}

func TestWebPageTypesWhatOptionMakesOnAMac(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	id := d.createRaw("", "exec cat >typed")
	p := d.browse("/terminal?id=" + id)
	p.takeOver(id)
	for _, platform := range []string{"Linux x86_64", "MacIntel"} {
		evaluate[bool](p, "!Object.defineProperty(navigator, 'platform', { value: %s, configurable: true })", platform)
		_, err := chromedp.Call(p.limited(), input.DispatchKeyEvent, input.DispatchKeyEventParams{
			Type: input.DispatchKeyEventTypeKeyDown, Key: "|", Text: "|", Modifiers: int64(kb.ModifierAlt),
		})
		check(t, err)
	}
	d.awaitFile("typed", "\x1b||")
}

// crowded opens 49 idle terminals, one that floods, and the one that it returns, which echoes.
func (d *daemon) crowded() (id string) {
	for i := range 49 {
		d.createScripted(fmt.Sprint("idle-", i), "seq 30; exec cat")
	}
	d.createScripted("flood", "exec seq -f 'a line of a build log, with its number %.0f' 1e12")
	return d.createScripted("mine", "exec cat")
}

var roomForACrowd = withConfig("terminal.max_sessions = 64")

func TestWebPageKeepsUpBesideAFloodAndThenAsksNothing(t *testing.T) {
	d := startDaemon(t, roomForACrowd)
	id := d.crowded()
	p := d.browse("/workspaces")
	p.until("document.querySelectorAll('.tile').length === 51")
	p.click(".tile a", "flood")
	for range 3 {
		p.shows(".console .rows", "its number")
		p.until("find('.rows').textContent !== %s", evaluate[string](p, "find('.rows').textContent"))
	}
	p.click("nav a", "Workspaces")
	p.click(".tile a", "mine")
	p.takeOver(id)
	p.press("still here")
	p.shows("live-screen", "still here")
	p.click("nav a", "Workspaces")
	must(d, &messages.TerminalKill{Terminal: terminal("flood")})

	// The span is longer than any pause between two refreshes.
	await(t, "six seconds in which no actor handles a request of the page's", func() bool {
		before := d.actorRows()["worker/terminals"].Processed
		time.Sleep(6 * time.Second)
		return d.actorRows()["worker/terminals"].Processed == before
	})
}

// BenchmarkWebPageEcho times a key from its event in the browser until its echo is in the document, beside a flood.
func BenchmarkWebPageEcho(b *testing.B) {
	d := startDaemon(b, roomForACrowd)
	id := d.crowded()
	p := d.browse("/terminal?id=" + id)
	p.takeOver(id)
	evaluate[bool](p, `(window.took = [],
		addEventListener('keydown', (event) => (window.pressed = event.timeStamp), true),
		!new MutationObserver(() => took.push(performance.now() - pressed))
			.observe(find('.rows'), { childList: true, subtree: true }))`)
	for keys := 1; b.Loop(); keys++ {
		p.press("x")
		time.Sleep(100 * time.Millisecond) // the pace of a fast typist
		p.until("took.length >= %s", keys)
	}
	took := evaluate[[]float64](p, "took")
	slices.Sort(took)
	b.ReportMetric(took[len(took)/2], "median-ms")
	b.ReportMetric(took[len(took)*99/100], "p99-ms")
}

// BenchmarkWebPageIdle reports the daemon's CPU time for each second with 50 quiet terminals, before and after a page
// shows them.
func BenchmarkWebPageIdle(b *testing.B) {
	d := startDaemon(b, roomForACrowd)
	for i := range 50 {
		d.createScripted(fmt.Sprint("idle-", i), "seq 30; exec bash --norc")
	}
	pair := d.pair()
	measure := func(unit string) {
		const settle, seconds = 20, 20 // The daemon looks at a quiet terminal ever more seldom.
		time.Sleep(settle * time.Second)
		before, err := pair.CPU()
		check(b, err)
		time.Sleep(seconds * time.Second)
		after, err := pair.CPU()
		check(b, err)
		b.ReportMetric(float64((after-before).Microseconds())/seconds, unit)
	}
	measure("µs/s-alone")
	d.browse("/workspaces").shows(".tile", "30")
	measure("µs/s-with-page")
}
