// Package console_test drives the console as operators do: in Chromium, and by plain HTTP for what a browser hides.
package console_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/belay-engine/belay/internal/testbed"
)

var screenshots = flag.String("screenshots", "", "a folder for pictures of the pages, on a laptop and on a phone")

type browser struct {
	t   *testing.T
	ctx context.Context
}

// newBrowser starts Chromium, kept off the network and in a zone other than UTC. A script error or a breach of the content policy fails the test.
func newBrowser(t *testing.T, further ...chromedp.ExecAllocatorOption) browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.WindowSize(1280, 900), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-background-networking", true),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-sync", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.WSURLReadTimeout(time.Minute), chromedp.Env("TZ=Asia/Kolkata"))
	options = append(options, further...)
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, giveUp := context.WithTimeout(context.Background(), 20*time.Minute)
	ctx, release := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	var listening sync.WaitGroup
	t.Cleanup(func() { closeTab(); release(); giveUp(); listening.Wait() })
	b := browser{t, ctx}
	b.do(chromedp.Navigate("about:blank"))
	messages := chromedp.Console(ctx)
	listening.Go(func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			// The sign-in page comes with a 401.
			if text := fmt.Sprint(message); !strings.Contains(text, "status of 401") && !strings.Contains(text, "[DOM]") {
				t.Errorf("the browser's console: %s", text)
			}
		}
	})
	return b
}

// with returns the browser for use in a subtest.
func (b browser) with(t *testing.T) browser { return browser{t, b.ctx} }

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

// text gives "" while a page is on its way.
func (b browser) text(selector string) string {
	script := fmt.Sprintf(`document.readyState === "complete" ? [...document.querySelectorAll(%q)].map((e) => e.textContent).join("\n") : ""`, selector)
	text, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string](script))
	return text
}

func (b browser) sees(selector, want string) {
	b.t.Helper()
	seen := false
	defer func() {
		if !seen {
			b.t.Logf("the page says: %s", strings.Join(strings.Fields(b.text("body")), " "))
		}
	}()
	testbed.Eventually(b.t, fmt.Sprintf("%q in %s", want, selector), func() bool { return strings.Contains(b.text(selector), want) })
	seen = true
}

// click waits for the element to show a text, and clicks it with the mouse.
func (b browser) click(selector, label string) {
	b.t.Helper()
	b.sees(selector, label)
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

func (b browser) press(keys string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(keys))
}

// search goes to the filter by its shortcut. Chromedp types a key even if the page has taken it, so what is typed replaces it.
func (b browser) search(text string) {
	b.t.Helper()
	b.press("/")
	b.script("document.activeElement.select()")
	b.press(text + "\r")
}

func (b browser) signIn(url, key string) {
	b.t.Helper()
	b.do(chromedp.Navigate(url), chromedp.SendKeys(chromedp.CSS("#key"), key+"\r"))
	b.sees(".bar", "Sign out")
}

func (b browser) open(url string) {
	b.t.Helper()
	b.do(chromedp.Navigate(url))
}

// run runs a script, in which $ finds an element and $$ a list of them.
func run[T any](b browser, script string) (T, error) {
	const finders = `const $ = (s) => document.querySelector(s), $$ = (s) => [...document.querySelectorAll(s)];`
	return chromedp.Run(b.ctx, chromedp.Evaluate[T]("{"+finders+script+"}"))
}

func (b browser) script(script string) {
	b.t.Helper()
	if _, err := run[bool](b, script+"; true"); err != nil {
		b.t.Fatal(err)
	}
}

// holds waits for a script's condition to be true.
func (b browser) holds(condition string) {
	b.t.Helper()
	testbed.Eventually(b.t, condition, func() bool {
		held, _ := run[bool](b, `document.readyState === "complete" && Boolean(`+condition+`)`) // it fails while a page is on its way
		return held
	})
}

func (b browser) lacks(selector, unwanted string) {
	b.t.Helper()
	if text := b.text(selector); text == "" || strings.Contains(text, unwanted) {
		b.t.Errorf("%s should be there without %q, and says: %s", selector, unwanted, text)
	}
}

// confirm clicks a button, and agrees to a question that must name its subject.
func (b browser) confirm(selector, label, subject string) {
	b.t.Helper()
	b.click(selector, label)
	b.sees("#action[open] h2", subject)
	b.click("#action[open] .primary", label)
}

func (b browser) onLaptop() { b.do(chromedp.EmulateViewport(1280, 800)) }
func (b browser) onPhone()  { b.do(chromedp.EmulateViewport(390, 844, chromedp.EmulateMobile)) }

// fits checks that no part of the page but the canvas lies off the screen, on a laptop or on a phone.
func (b browser) fits(name string) {
	b.t.Helper()
	const outside = `$$("body > header *, main *").filter((e) => !e.closest("#drawing, .clip > *") && e.getBoundingClientRect().right > %d + 1)
		.slice(0, 3).map((e) => e.outerHTML.slice(0, 200)).join("\n")`
	for _, screen := range []struct {
		name  string
		use   func()
		width int
	}{{"phone", b.onPhone, 390}, {"laptop", b.onLaptop, 1280}} {
		screen.use()
		b.holds(fmt.Sprintf(`matchMedia("(width: %dpx)").matches`, screen.width))
		if cut, err := run[string](b, fmt.Sprintf(outside, screen.width)); cut != "" || err != nil {
			b.t.Errorf("%s on a %s has this off the screen (%v):\n%s", name, screen.name, err, cut)
		}
		b.screenshot(name + "-" + screen.name)
	}
}

func (b browser) screenshot(name string) {
	b.t.Helper()
	if *screenshots == "" {
		return
	}
	picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
	expect(b.t, "the screenshot", err, nil)
	expect(b.t, "its file", os.WriteFile(filepath.Join(*screenshots, name+".png"), picture, 0o600), nil)
}
