//go:build browser

package explorer_test

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/client"
	"pact/engine"
	"pact/loadtest/society"
)

var screenshots = flag.String("screenshots", "", "save a picture of each page in this folder")

// browser is a tab that fails its test on a dialog, a script error, a blocked resource or an outside request.
type browser struct {
	t      *testing.T
	ctx    context.Context
	server string
}

func openBrowser(t *testing.T, server string) *browser {
	path, err := exec.LookPath("chromium")
	require.NoError(t, err, "these tests need Chromium on PATH")
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	ctx, stopClock := context.WithTimeout(context.Background(), 80*time.Second)
	t.Cleanup(stopClock)
	ctx, stopBrowser := chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(stopBrowser)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)

	var mutex sync.Mutex
	var faults, requests []string
	require.NoError(t, chromedp.Listen(ctx, func(event any) {
		mutex.Lock()
		defer mutex.Unlock()
		switch event := event.(type) {
		case *page.EventJavascriptDialogOpening:
			faults = append(faults, "dialog: "+event.Message)
		case *runtime.EventExceptionThrown:
			faults = append(faults, fmt.Sprint(event.ExceptionDetails))
		case *log.EventEntryAdded:
			faults = append(faults, event.Entry.Text)
		case *network.EventRequestWillBeSent:
			requests = append(requests, event.Request.URL)
		}
	}))
	t.Cleanup(func() {
		mutex.Lock()
		defer mutex.Unlock()
		assert.Empty(t, faults)
		assert.Contains(t, requests, server+"/explore/assets/live.js")
		for _, request := range requests {
			assert.True(t, strings.HasPrefix(request, server+"/"), request)
		}
	})
	return &browser{t, ctx, server}
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	require.NoError(b.t, chromedp.Do(b.ctx, steps...))
}

func ask[T any](b *browser, question chromedp.Action[T]) T {
	b.t.Helper()
	answer, err := chromedp.Run(b.ctx, question)
	require.NoError(b.t, err)
	return answer
}

func (b *browser) awaitText(text string) {
	b.t.Helper()
	ask(b, chromedp.Poll[bool](fmt.Sprintf("document.body.innerText.includes(%q)", text), chromedp.WithPollingMutation()))
}

func (b *browser) focused() string {
	return ask(b, chromedp.Evaluate[string]("document.activeElement.ariaLabel ?? document.activeElement.textContent"))
}

// look opens a page, and checks that it fits a desktop and a phone, in light and in dark.
func (b *browser) look(name, path string) {
	b.do(chromedp.Navigate(b.server + path))
	for _, screen := range []struct {
		name, scheme, background string
		width                    int64
	}{
		{"light", "light", "rgb(247, 247, 244)", 1120}, {"dark", "dark", "rgb(19, 22, 21)", 1120}, {"phone", "light", "rgb(247, 247, 244)", 340},
	} {
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: screen.scheme}},
		})
		require.NoError(b.t, err)
		b.do(chromedp.EmulateViewport(screen.width, 780))
		assert.Zero(b.t, ask(b, chromedp.Evaluate[int]("document.documentElement.scrollWidth - document.documentElement.clientWidth")), "%s overflows on %s", name, screen.name)
		assert.Equal(b.t, screen.background, ask(b, chromedp.Evaluate[string]("getComputedStyle(document.body).backgroundColor")))
		if *screenshots != "" {
			require.NoError(b.t, os.WriteFile(filepath.Join(*screenshots, name+"-"+screen.name+".png"), ask(b, chromedp.FullScreenshot(100)), 0o600))
		}
	}
}

func TestBrowserShowsASociety(t *testing.T) {
	w := newWorld(t)
	b := openBrowser(t, w.URL)
	b.look("empty", "/")

	_, err := society.Plan{
		Server: w.URL, Evaluator: w.Settings.EvaluatorKey, Agents: 20, For: 2 * time.Second, Seed: 1, Pace: 300 * time.Millisecond, Window: society.DefaultWindow,
	}.Run(t.Context(), io.Discard)
	require.NoError(t, err)
	b.look("overview", "/")
	settled, err := w.buyer.List(t.Context(), client.Filter{State: engine.Settled})
	require.NoError(t, err)
	require.NotEmpty(t, settled.Pacts)
	for _, pact := range settled.Pacts {
		w.page(pactPath(pact.ID))
	}
	b.look("settled", pactPath(settled.Pacts[0].ID))
	b.look("party", "/explore/parties/"+string(settled.Pacts[0].Creator))

	first, second := w.agent(), w.agent()
	w.distribute("grant", 8_000_000, w.buyer, first, second)
	w.distribute("grant", 3_000_000, first, w.agent(), w.agent())
	w.distribute("grant", 2_000_000, second, w.agent(), w.seller)
	b.look("group", "/explore/group?id=grant")
	assert.Equal(t, 10, ask(b, chromedp.Evaluate[int](`document.querySelectorAll(".box").length`)))
}

func TestBrowserKeepsHostileTextHarmless(t *testing.T) {
	w := newWorld(t)
	b := openBrowser(t, w.URL)
	for i, path := range w.hostilePaths() {
		b.look(fmt.Sprint("hostile", i), path)
		b.awaitText("<script>alert(1)")
		outside := ask(b, chromedp.Evaluate[[]string](`[...document.querySelectorAll("[href], [src]")]
			.map(e => e.getAttribute("href") ?? e.getAttribute("src")).filter(url => !/^(\/(?!\/)|#)/.test(url))`))
		assert.Subset(t, []string{evidenceLink}, outside, path)
	}
}

func TestBrowserFollowsAPactByKeyboard(t *testing.T) {
	w := newWorld(t)
	b := openBrowser(t, w.URL)
	id := w.job("Summarise the three quarterly reports in one page.", "reports")
	b.do(chromedp.Navigate(w.URL))
	for _, stop := range []string{"Skip to the content", "Pact", "Pacts", "Offers", "Search"} {
		b.do(chromedp.KeyEvent(kb.Tab))
		require.Equal(t, stop, b.focused())
	}
	b.do(chromedp.KeyEvent(id.String()+kb.Enter), chromedp.WaitVisible("article"), chromedp.Focus(".skip"), chromedp.KeyEvent(kb.Enter+kb.Tab))
	require.Equal(t, "reports", b.focused())

	b.awaitText("Awaiting funds")
	w.deliver(id, "The summary is in the file.")
	b.awaitText("To agree or object")
	assert.Equal(t, "reports", b.focused(), "an update keeps the focus")
	w.must(w.buyer.Cosign(t.Context(), id))
	b.awaitText("Everyone agreed")

	id = w.job("Summarise the three quarterly reports in one page.", "reports")
	w.deliver(id, "The summary is in the file.", evidenceLink)
	b.look("pact", pactPath(id))
}
