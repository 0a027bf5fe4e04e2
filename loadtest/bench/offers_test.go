package bench

import (
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"
	"github.com/valyala/fasthttp"
	"golang.org/x/sync/errgroup"

	"pact/client"
	"pact/engine/offers"
	"pact/engine/wire"
	"pact/httpd/httpdtest"
)

const liveOffers, sellers = 100_000, 200

// fillMarket publishes offers whose words are as uneven as a language's. All have "service", and each "odd" or "even".
func fillMarket(b *testing.B, url string) {
	var publishing errgroup.Group
	for s := range sellers {
		publishing.Go(func() error {
			seller, random := client.New(url, wire.NewKey()), rand.New(rand.NewPCG(uint64(s), 0))
			words := rand.NewZipf(random, 1.1, 1, 50_000)
			for i := range liveOffers / sellers {
				text := []string{"service", []string{"even", "odd"}[i%2]}
				for range 20 {
					text = append(text, fmt.Sprint("word", words.Uint64()))
				}
				_, err := seller.PublishOffer(b.Context(), offers.Offer{
					Text: strings.Join(text, " "), Tags: []string{"all", fmt.Sprint("tag", random.IntN(20)), fmt.Sprint("niche", random.IntN(5000))},
					Template:  jsontext.Value(`{"rail":"mock","price":"100000","buyerBond":"0","sellerBond":"10000","terms":{"spec":"A report."}}`),
					ExpiresAt: seller.Clock() + offers.MaxLife/2,
				})
				if err != nil {
					return err
				}
			}
			return nil
		})
	}
	require.NoError(b, publishing.Wait())
}

// BenchmarkOfferSearch reads whole pages of the default size over HTTP.
func BenchmarkOfferSearch(b *testing.B) {
	server := httpdtest.Start(b)
	fillMarket(b, server.URL)
	var answer []byte
	search := func(b *testing.B, query string) {
		status, body, err := fasthttp.Get(answer[:0], server.URL+"/offers?"+query)
		require.NoError(b, err)
		require.Equal(b, http.StatusOK, status)
		answer = body
	}
	for _, kind := range []struct {
		name, query string // each # in the query becomes a number below choices
		choices     int
		matches     bool
	}{
		{"common tag", "tags=all,tag#", 20, true},
		{"rare tag", "tags=niche#", 5000, true},
		{"common words", "q=service+word0+word#", 10, true},
		{"rare word", "q=service+word#", 2000, true},
		{"tag and words", "tags=tag#&q=word1+word#", 20, true},
		{"unknown word", "q=service+missing#", 5000, false},
		{"common words that never meet", "tags=all&q=odd+even+word#", 10, false},
	} {
		b.Run(kind.name, func(b *testing.B) {
			reportP99(b, func() {
				query := strings.ReplaceAll(kind.query, "#", fmt.Sprint(rand.IntN(kind.choices)))
				search(b, query)
				require.Equal(b, kind.matches, len(answer) > len(`{"offers":[]}`), query)
			})
		})
	}
	b.Run("restart until the first answer", func(b *testing.B) {
		for b.Loop() {
			server.Restart()
			search(b, "tags=all")
		}
	})
}

// BenchmarkOfferPublish publishes beside watchers that share the offers' tag, but wait for another word.
func BenchmarkOfferPublish(b *testing.B) {
	for _, watchers := range []int{0, 5000} {
		b.Run(fmt.Sprint(watchers, " watchers"), func(b *testing.B) {
			server := httpdtest.Start(b)
			publish := func() {
				seller := client.New(server.URL, wire.NewKey())
				_, err := seller.PublishOffer(b.Context(), offers.Offer{Text: "A report.", Tags: []string{"all"}, ExpiresAt: seller.Clock() + offers.MaxLife/2})
				require.NoError(b, err)
			}
			publish()
			for i := range watchers {
				conn, err := net.Dial("tcp", strings.TrimPrefix(server.URL, "http://"))
				require.NoError(b, err)
				defer conn.Close()
				_, err = fmt.Fprintf(conn, "GET /offers/watch?tags=all&q=word%d HTTP/1.1\r\nHost: pact\r\n\r\n", i)
				require.NoError(b, err)
			}
			reportP99(b, publish)
		})
	}
}

func reportP99(b *testing.B, call func()) {
	var took []time.Duration
	for b.Loop() {
		started := time.Now()
		call()
		took = append(took, time.Since(started))
	}
	slices.Sort(took)
	b.ReportMetric(took[len(took)*99/100].Seconds()*1000, "p99-ms")
}
