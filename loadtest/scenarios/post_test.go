package scenarios

import (
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"pact/actors/evaluator/dossier"
	"pact/client"
	"pact/engine"
	"pact/engine/money"
	"pact/engine/wire"
)

const (
	postPrice money.Amount = 5_000_000
	postBond  money.Amount = 500_000

	postURL  = "http://blog.example/tides"
	postHTML = "<!doctype html><h1>Tides</h1><p>They turn twice a day.</p>"
)

// post is a pact to keep a page online, whose provider has delivered the URL and a snapshot.
type post struct {
	*deal
	buyer, provider *client.Client
	online          *atomic.Bool
}

func publishPost(t *testing.T) post {
	online := new(atomic.Bool)
	online.Store(true)
	s := newStage(t, judgedBy(t, compareWithSnapshot), withWeb(t, func(w http.ResponseWriter, r *http.Request) {
		if !online.Load() {
			http.NotFound(w, r)
			return
		}
		_, _ = io.WriteString(w, postHTML+"<footer>12 comments</footer>")
	}))
	buyer, provider := s.agent(), s.agent()
	d := s.create(buyer, specOf("Publish a post on tides, and keep it online until objectBy.", provider.Party(),
		place(buyer, postPrice, postBond), place(provider, 0, postBond)))
	d.fund(buyer, provider)
	d.propose(provider, allTo(provider), engine.Evidence{URL: postURL}, d.upload(provider, postHTML))
	return post{d, buyer, provider, online}
}

func compareWithSnapshot(file dossier.Dossier) finding {
	if page := file.Pages[0]; page.Status == http.StatusOK && strings.Contains(page.Content.Text, file.Blobs[0].Visible.Text) {
		return finding{Objection: engine.Rejected, Explanation: "The page still shows the snapshot's text."}
	}
	return finding{Objection: engine.Upheld, Refund: true, Explanation: "The post is gone."}
}

func TestPostThatIsStillOnlineIsPaid(t *testing.T) {
	p := publishPost(t)
	p.object(p.buyer, "The post is gone.")

	file := p.dossier(p.buyer)
	require.Equal(t, "Tides\nThey turn twice a day.", file.Blobs[0].Visible.Text)
	require.Equal(t, "Tides\nThey turn twice a day.\n12 comments", file.Pages[0].Content.Text)
	p.ends(engine.Settled, engine.ReasonVerdict, paid{p.provider.Party(): postPrice + postBond, p.treasury: postBond})
}

func TestPostThatIsGoneIsRefunded(t *testing.T) {
	p := publishPost(t)
	p.online.Store(false)
	p.object(p.buyer, "The post is gone.")

	file := p.dossier(p.provider)
	require.Equal(t, wire.Sum([]byte(postHTML)), file.Blobs[0].Hash)
	require.Equal(t, postURL, file.Pages[0].URL.Text)
	require.Equal(t, http.StatusNotFound, file.Pages[0].Status)
	p.ends(engine.Settled, engine.ReasonVerdict, paid{p.buyer.Party(): postPrice + postBond, p.treasury: postBond})
}
