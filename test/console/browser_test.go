// Package console_test drives the console as operators do: in Chromium, and by plain HTTP for what a browser hides.
package console_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/belay-engine/belay/internal/testbed"
)

type browser struct {
	t   *testing.T
	ctx context.Context
}

// newBrowser starts Chromium, kept off the network. A script error or a breach of the content policy fails the test.
func newBrowser(t *testing.T) browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.WindowSize(1280, 900), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-background-networking", true),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-sync", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.WSURLReadTimeout(time.Minute))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, giveUp := context.WithTimeout(context.Background(), 4*time.Minute)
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

func (b browser) signIn(url, key string) {
	b.t.Helper()
	b.do(chromedp.Navigate(url), chromedp.SendKeys(chromedp.CSS("#key"), key+"\r"))
	b.sees(".bar", "Sign out")
}
