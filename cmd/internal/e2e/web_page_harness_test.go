//go:build browser

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// tab is the page in a headless Chromium of its own. An exception or a breach of the CSP in it fails the test.
type tab struct {
	*daemon
	*site
	browser context.Context
}

// browse serves the page, and opens it at a path.
func (d *daemon) browse(path string, flags ...string) *tab {
	d.t.Helper()
	p := d.blankTab(flags...)
	p.visit(p.printed)
	p.until("location.hash === '' && !document.querySelector('.loading') && document.querySelector('h1')")
	if path != "/" {
		p.visit(p.origin + path)
	}
	return p
}

func (d *daemon) blankTab(flags ...string) *tab {
	d.t.Helper()
	p := &tab{daemon: d, site: d.serveWeb(flags...)}
	allocator, release := chromedp.NewExecAllocator(context.Background(), slices.Concat(
		chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
			chromedp.ExecPath(need(d.t, "chromium")), chromedp.NoSandbox, chromedp.StartTimeout(patience),
			chromedp.NoInheritEnv, chromedp.Env(d.env...), chromedp.UserDataDir(d.path("chromium")),
			chromedp.WindowSize(1280, 900),
			// The browser can reach nothing but this machine's loopback.
			chromedp.Flag("host-resolver-rules", "MAP rebound.example 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		})...)
	p.browser, _ = chromedp.NewContext(allocator)
	check(d.t, chromedp.Do(p.browser))
	var listening sync.WaitGroup
	console := chromedp.Console(p.browser)
	listening.Go(func() {
		for message, err := range console {
			if err != nil {
				return
			}
			if message.IsException() || strings.Contains(message.Text, "Content Security Policy") &&
				strings.HasPrefix(message.URL, p.origin+"/page/") {
				d.t.Errorf("the page's console has: %s", message)
			}
		}
	})
	d.t.Cleanup(func() {
		if d.t.Failed() {
			text, _ := chromedp.Run(p.limited(), chromedp.Evaluate[string]("document.body.innerText"))
			d.t.Logf("the page shows:\n%.4000s", text)
		}
		release()
		listening.Wait()
	})
	return p
}

func (p *tab) limited() context.Context {
	ctx, cancel := context.WithTimeout(p.browser, patience)
	p.t.Cleanup(cancel)
	return ctx
}

func (p *tab) do(actions ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	check(p.t, chromedp.Do(p.limited(), actions...))
}

func (p *tab) visit(address string) {
	p.t.Helper()
	_, err := chromedp.Run(p.limited(), chromedp.NavigateResponse(address))
	check(p.t, err)
}

// script fills each %s with an argument as JSON. In it, find gives the last element that has a text.
func script(format string, args ...any) string {
	for i, arg := range args {
		args[i], _ = json.Marshal(arg)
	}
	return `(async () => {
		const find = (selector, text = '') =>
			[...document.querySelectorAll(selector)].findLast((element) => element.textContent.includes(text));
		return ` + fmt.Sprintf(format, args...) + "})()"
}

func evaluate[T any](p *tab, format string, args ...any) T {
	p.t.Helper()
	value, err := chromedp.Run(p.limited(), chromedp.Evaluate[T](script(format, args...), chromedp.EvalAwaitPromise))
	check(p.t, err)
	return value
}

func (p *tab) until(format string, args ...any) {
	p.t.Helper()
	condition := "Boolean(" + format + ")"
	await(p.t, fmt.Sprint(format, args), func() bool { return evaluate[bool](p, condition, slices.Clone(args)...) })
}

// shows waits until one element has each of the texts.
func (p *tab) shows(selector string, texts ...string) {
	p.t.Helper()
	p.until("[...document.querySelectorAll(%s)].some((e) => %s.every((text) => e.textContent.includes(text)))",
		selector, append([]string{}, texts...))
}

func (p *tab) lacks(selector string) {
	p.t.Helper()
	p.until("!find(%s)", selector)
}

// click uses the mouse, once the element has stopped moving and nothing covers it.
func (p *tab) click(selector, text string) {
	p.t.Helper()
	var at, before [2]float64
	await(p.t, fmt.Sprintf("%s with %q to be clickable", selector, text), func() bool {
		before, at = at, evaluate[[2]float64](p, `((element) => {
			element?.scrollIntoView({ block: 'center' });
			const box = element?.getClientRects()[0] ?? { x: 0, y: 0, width: 0, height: 0 };
			const at = [box.x + box.width / 2, box.y + box.height / 2];
			return element?.contains(document.elementFromPoint(...at)) ? at : [0, 0];
		})(find(%s, %s))`, selector, text)
		return at[0] > 0 && at == before
	})
	p.do(chromedp.MouseClickXY(at[0], at[1]))
}

// press sends keys to whatever has the focus.
func (p *tab) press(keys string, modifiers ...chromedp.Modifier) {
	p.t.Helper()
	for _, key := range keys {
		// A key's text goes with its press. Sent alone, it would arrive even if the page cancelled the press.
		events := kb.Encode(key)
		if len(events) == 3 && len(modifiers) == 0 {
			events[0].Text = events[1].Text
		}
		for _, event := range []*input.DispatchKeyEventParams{events[0], events[len(events)-1]} {
			chromedp.KeyModifiers(modifiers...)(event)
			_, err := chromedp.Call(p.limited(), input.DispatchKeyEvent, *event)
			check(p.t, err)
		}
	}
}

// agree goes ahead with what a dialog asks, which must have the text.
func (p *tab) agree(text string) {
	p.t.Helper()
	p.shows("dialog", text)
	p.click("dialog button.danger", "")
	p.lacks("dialog")
}

// takeOver returns once the daemon has given the page the keyboard.
func (p *tab) takeOver(id string) {
	p.t.Helper()
	p.click("button", "Take over")
	await(p.t, "the terminal to be taken", func() bool { return p.taken(id) })
}
