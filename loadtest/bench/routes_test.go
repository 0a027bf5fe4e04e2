package bench

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"pact/client"
	"pact/engine"
	"pact/engine/access"
	"pact/engine/offers"
	"pact/engine/stream"
	"pact/engine/wire"
	"pact/httpd"
	"pact/httpd/httpdtest"
)

// size is the scale of a case's input.
type size struct {
	name                       string
	parties, terms, text, blob int
	page                       int // pacts, offers and events that a list holds
}

var sizes = []size{
	{name: "small", parties: 2, terms: 100, text: 20, blob: 1 << 10, page: 1},
	{name: "large", parties: engine.MaxParties, terms: engine.MaxTermsBytes - 64, text: 1 << 10, blob: 8 << 20, page: 1000},
}

// scene is a server and the parties of one size. The first party proposes.
type scene struct {
	size
	b       *testing.B
	server  *httpdtest.Server
	keys    []wire.Key
	agent   *client.Client
	dispute wire.PactID
	seller  wire.Key
	waited  atomic.Int64
}

// A route's prepare is not timed. What it returns is, and runs once if it changes the pact.
var routes = []struct {
	name    string
	once    bool
	prepare func(s *scene) func() error
}{
	{"create", false, func(s *scene) func() error { return func() error { return fault(s.agent.Create(s.ctx(), s.spec())) } }},
	{"fund", true, func(s *scene) func() error { return on(s, s.created(), s.agent.Fund) }},
	{"withdraw", true, func(s *scene) func() error {
		return on(s, s.by(s.created(), wire.ActionFund, struct{}{}, s.keys[:1]), s.agent.Withdraw)
	}},
	{"propose", true, func(s *scene) func() error { return with(s, s.active(), s.proposal(), s.agent.Propose) }},
	{"cosign-last", true, func(s *scene) func() error {
		return on(s, s.by(s.proposed(), wire.ActionCosign, struct{}{}, s.keys[2:]), s.as(s.keys[1]).Cosign)
	}},
	{"object-last", true, func(s *scene) func() error {
		return with(s, s.by(s.proposed(), wire.ActionObject, s.objection(), s.keys[2:]), s.objection(), s.as(s.keys[1]).Object)
	}},
	{"verdict", true, func(s *scene) func() error {
		return with(s, s.disputed(), engine.Verdict{Objection: engine.Rejected, Reasoning: prose(s.text)}, s.as(s.server.Settings.EvaluatorKey).Verdict)
	}},
	{"cancel", true, func(s *scene) func() error {
		id, expiry := s.active(), s.server.Now()+600_000
		digest := wire.CancelDigest(id.String(), must(s.agent.Get(s.ctx(), id)).Pact.StateNonce, expiry)
		var consents []engine.Consent
		for _, key := range s.keys {
			consents = append(consents, engine.Consent{Signer: key.Party(), Sig: key.Sign(digest)})
		}
		return func() error { return fault(s.agent.Cancel(s.ctx(), id, expiry, consents...)) }
	}},
	{"get", false, func(s *scene) func() error { return on(s, s.shared(), s.agent.Get) }},
	{"poke", false, func(s *scene) func() error { return on(s, s.shared(), s.agent.Poke) }},
	{"outcomes", false, func(s *scene) func() error { return with(s, s.shared(), s.agent.Party(), s.agent.Outcomes) }},
	{"history", false, func(s *scene) func() error { return on(s, s.shared(), s.agent.History) }},
	{"audit", false, func(s *scene) func() error { return on(s, s.shared(), s.agent.Audit) }},
	{"upload", true, func(s *scene) func() error {
		return with[io.ReaderAt](s, s.active(), strings.NewReader(prose(s.blob)), s.agent.Upload)
	}},
	{"link-and-download", false, func(s *scene) func() error {
		id := s.active()
		stored := must(s.agent.Upload(s.ctx(), id, strings.NewReader(prose(s.blob))))
		return func() error { return fault(s.agent.Download(s.ctx(), id, stored.Hash, io.Discard)) }
	}},
	{"bind-address", false, func(s *scene) func() error {
		return func() error {
			return fault(s.as(wire.NewKey()).BindAddress(s.ctx(), wire.Mock, wire.Address(rand.Text())))
		}
	}},
	{"list", false, func(s *scene) func() error {
		return on(s, client.Filter{Party: s.trader(), Limit: 1000}, s.agent.List)
	}},
	{"profile", false, func(s *scene) func() error { return on(s, s.trader(), s.agent.Profile) }},
	{"ledger", false, func(s *scene) func() error { return with(s, s.trader(), "", s.agent.Statement) }},
	{"feed", false, func(s *scene) func() error {
		party := s.trader()
		return func() error { return fault(s.agent.Feed(s.ctx(), party, "", 0)) }
	}},
	{"offer-publish", true, func(s *scene) func() error { return on(s, s.offer(s.terms/4), s.as(wire.NewKey()).PublishOffer) }},
	{"offer-get", false, func(s *scene) func() error { return on(s, s.offered(), s.agent.Offer) }},
	{"offer-accept", true, func(s *scene) func() error {
		return with(s, s.offered(), engine.AcceptCall{AcceptanceID: rand.Text(), Input: prose(s.text)}, s.as(s.keys[1]).AcceptOffer)
	}},
	{"offer-retract", true, func(s *scene) func() error { return on(s, s.offered(), s.agent.RetractOffer) }},
	{"offer-search", false, func(s *scene) func() error { return on(s, s.market(), s.agent.SearchOffers) }},
	{"offer-watch", false, func(s *scene) func() error {
		filter := s.market()
		filter.Cursor = "0"
		return with(s, filter, 0, s.agent.WatchOffers)
	}},
	{"event-publish", true, func(s *scene) func() error { return on(s, event(s.terms*9/10), s.as(wire.NewKey()).PublishEvent) }},
	{"event-pull", false, func(s *scene) func() error {
		draft := event(100)
		s.each(s.page, func(int) error { return fault(s.as(wire.NewKey()).PublishEvent(s.ctx(), draft)) })
		filter := stream.Filter{Public: &stream.PublicFilter{Kinds: []string{draft.Kind}}}
		return on(s, stream.Pull{Start: stream.Earliest, Filter: filter, Limit: 1000}, s.agent.PullEvents)
	}},
	{"access", false, func(s *scene) func() error { return on(s, s.agent.Party(), s.agent.Access) }},
	{"access-admin", true, func(s *scene) func() error {
		return on(s, access.AdminCall{Action: access.Allow, Target: string(wire.NewKey().Party())}, s.agent.Administer)
	}},
	{"health", false, page("/health")},
	{"metrics", false, page("/metrics")},
	{"llms.txt", false, page("/llms.txt")},
	{"agents.md", false, page("/agents.md")},
	{"openapi.json", false, page("/openapi.json")},
	{"install", false, page("/install")},
	{"install-binary", false, page("/install/pact")},
}

// BenchmarkRoutes times each call of the SDK, with all the requests that it makes. server-ms
// is the part spent waiting for answers to begin. Run it with a count, such as -benchtime 5x.
func BenchmarkRoutes(b *testing.B) {
	for _, size := range sizes {
		s := &scene{size: size}
		for range size.parties {
			s.keys = append(s.keys, wire.NewKey())
		}
		s.server = httpdtest.Start(b, func(settings *httpd.Settings) { settings.Admin = s.keys[0].Party() })
		s.agent = s.as(s.keys[0])
		for _, route := range routes {
			b.Run(route.name+"/"+size.name, func(b *testing.B) {
				s.b = b
				var call func() error
				var waited time.Duration
				for b.Loop() {
					if call == nil || route.once {
						b.StopTimer()
						call = route.prepare(s)
						b.StartTimer()
					}
					s.waited.Store(0)
					require.NoError(b, call())
					waited += time.Duration(s.waited.Load())
				}
				b.ReportMetric(waited.Seconds()*1e3/float64(b.N), "server-ms")
			})
		}
		s.server.Stop()
	}
}

func fault[T any](_ T, err error) error { return err }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func on[A, T any](s *scene, a A, call func(context.Context, A) (T, error)) func() error {
	return func() error { return fault(call(s.ctx(), a)) }
}

func with[B, A, T any](s *scene, a A, b B, call func(context.Context, A, B) (T, error)) func() error {
	return func() error { return fault(call(s.ctx(), a, b)) }
}

func page(path string) func(*scene) func() error {
	return func(s *scene) func() error {
		return func() error {
			return s.fetch(must(http.NewRequestWithContext(s.ctx(), http.MethodGet, s.server.URL+path, nil)))
		}
	}
}

func (s *scene) fetch(request *http.Request) error {
	response, err := s.agent.HTTP.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s", request.URL.Path, must(io.ReadAll(response.Body)))
	}
	return fault(io.Copy(io.Discard, response.Body))
}

func (s *scene) ctx() context.Context { return s.b.Context() }

// RoundTrip counts the wait for each answer.
func (s *scene) RoundTrip(request *http.Request) (*http.Response, error) {
	defer func(sent time.Time) { s.waited.Add(int64(time.Since(sent))) }(time.Now())
	return sdkTransport.RoundTrip(request)
}

var sdkTransport = client.New("", wire.Key{}).HTTP.Transport

func (s *scene) as(key wire.Key) *client.Client {
	agent := client.New(s.server.URL, key)
	agent.HTTP = &http.Client{Transport: s}
	return agent
}

func (s *scene) each(count int, do func(int) error) {
	var group errgroup.Group
	for i := range count {
		group.Go(func() error { return do(i) })
	}
	require.NoError(s.b, group.Wait())
}

func prose(length int) string {
	var text strings.Builder
	for text.Len() < length {
		text.WriteString(rand.Text() + " ")
	}
	return text.String()[:length]
}

func terms(length int) []byte { return fmt.Appendf(nil, `{"spec":%q}`, prose(length)) }

func (s *scene) spec() engine.Spec {
	spec := engine.Spec{Rail: wire.Mock, Proposer: s.agent.Party(), Terms: terms(s.terms)}
	for _, key := range s.keys {
		spec.Parties = append(spec.Parties, engine.PartySpec{Party: key.Party(), Deposit: engine.StakeOf(price), Bond: engine.StakeOf(bond)})
	}
	return spec
}

func (s *scene) proposal() engine.ProposeCall {
	return engine.ProposeCall{Evidence: []engine.Evidence{{Note: prose(s.text)}}, Distribution: []engine.Share{{Party: s.agent.Party(), BP: 10_000}}}
}

func (s *scene) objection() engine.ObjectCall {
	return engine.ObjectCall{Reason: prose(min(s.terms, engine.MaxTextBytes))}
}

// by has all of keys make one call at once.
func (s *scene) by(id wire.PactID, action wire.Action, call any, keys []wire.Key) wire.PactID {
	nonce := must(s.agent.Get(s.ctx(), id)).Pact.StateNonce
	url := s.server.URL + "/pacts/" + id.String() + "/" + strings.TrimPrefix(string(action), "pacts.")
	s.each(len(keys), func(i int) error {
		body := must(wire.SignCall(keys[i], action, call, id.String(), nonce, s.server.Now())).Canonical()
		request := must(http.NewRequestWithContext(s.ctx(), http.MethodPost, url, bytes.NewReader(body)))
		request.Header.Set(wire.HeaderPayment, mockPayment)
		return s.fetch(request)
	})
	return id
}

func (s *scene) created() wire.PactID { return must(s.agent.Create(s.ctx(), s.spec())).Pact.ID }

func (s *scene) active() wire.PactID { return s.by(s.created(), wire.ActionFund, struct{}{}, s.keys) }

func (s *scene) proposed() wire.PactID {
	return s.by(s.active(), wire.ActionPropose, s.proposal(), s.keys[:1])
}

func (s *scene) disputed() wire.PactID {
	return s.by(s.proposed(), wire.ActionObject, s.objection(), s.keys[1:])
}

// shared is a disputed pact for the cases that only read.
func (s *scene) shared() wire.PactID {
	if s.dispute == (wire.PactID{}) {
		s.dispute = s.disputed()
	}
	return s.dispute
}

// trader is a party with a page of settled trades.
func (s *scene) trader() wire.PartyID {
	if s.seller.Party() == "" {
		s.seller = wire.NewKey()
		s.each(s.page, func(int) error {
			p := newPair(connect(must(parseServer(s.server.URL))), Load{TermsBytes: 128})
			defer p.close()
			p.seller = s.seller
			return p.trade()
		})
	}
	return s.seller.Party()
}

func (s *scene) offer(termsBytes int) offers.Offer {
	none := engine.StakeOf(0)
	template := engine.SaleTemplate{Rail: wire.Mock, Price: engine.StakeOf(price), BuyerBond: none, SellerBond: none, Terms: terms(termsBytes)}
	return offers.Offer{Tags: []string{s.name}, Text: prose(s.text), ExpiresAt: s.server.Now() + 600_000, Template: wire.MustCanonical(template)}
}

func (s *scene) offered() wire.OfferID {
	return must(s.agent.PublishOffer(s.ctx(), s.offer(s.terms/4))).ID
}

func (s *scene) market() client.OfferFilter {
	offer := s.offer(100)
	offer.Tags, offer.Text = []string{strings.ToLower(rand.Text())}, prose(100)
	s.each(s.page, func(int) error { return fault(s.as(wire.NewKey()).PublishOffer(s.ctx(), offer)) })
	return client.OfferFilter{Tags: offer.Tags, Limit: 1000}
}

func event(bodyBytes int) stream.Event {
	return stream.Event{Channel: "bench", Kind: strings.ToLower(rand.Text()), Body: terms(bodyBytes)}
}
