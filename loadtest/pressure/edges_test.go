//go:build crash

package pressure

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"

	"pact/client"
	"pact/engine"
	"pact/engine/offers"
	"pact/engine/refusal"
	"pact/engine/stream"
	"pact/engine/wire"
)

type zeros struct{}

func (zeros) ReadAt(p []byte, _ int64) (int, error) {
	clear(p)
	return len(p), nil
}

func xs(count int) string { return strings.Repeat("x", count) }

func failure[T any](_ T, err error) error { return err }

// The numbers are those of the documentation, not the constants, so that a changed constant fails.
func TestEachLimitTakesItsLastUnitAndRefusesTheNext(t *testing.T) {
	s := serve(t, 4096, 384*mib)
	ctx, key, other := t.Context(), wire.NewKey(), wire.NewKey().Party()
	seller := client.New(s.URL, key)
	create := func(edit func(*engine.Spec)) error {
		spec := job(key.Party(), other)
		edit(&spec)
		return failure(seller.Create(ctx, spec))
	}
	made := 0
	active := func() wire.PactID {
		spec := job(key.Party(), other)
		made++
		spec.GroupID = fmt.Sprint(made)
		return must(seller.Create(ctx, spec))(t).Pact.ID
	}
	propose := func(evidence ...engine.Evidence) error {
		call := allTo(key.Party())
		call.Evidence = evidence
		return failure(seller.Propose(ctx, active(), call))
	}
	publish := func(edit func(*offers.Offer)) (offers.Listing, error) {
		offer := offers.Offer{Text: "reports", ExpiresAt: wire.MillisOf(time.Now().Add(time.Hour)), Template: jsontext.Value(
			`{"rail":"mock","price":"10","buyerBond":"0","sellerBond":"0","terms":{"spec":"a report"}}`)}
		edit(&offer)
		return seller.PublishOffer(ctx, offer)
	}
	raw := func(text string) error {
		if status := statusOf(t, s.send("", text)); status == http.StatusRequestEntityTooLarge {
			return refusal.New(refusal.TooLarge, "status %d", status)
		} else if status != http.StatusOK {
			return fmt.Errorf("status %d", status)
		}
		return nil
	}

	for _, edge := range []struct {
		name  string
		limit int
		code  refusal.Code
		try   func(n int) error
	}{
		{"body", 256 << 10, refusal.TooLarge, func(n int) error { return raw(request("POST /v0/pull", "", "{}"+strings.Repeat(" ", n-2))) }},
		{"headers", 32 << 10, refusal.TooLarge, func(n int) error {
			return raw(request("GET /health", "X: "+xs(n-len(readHealth)-len("X: \r\n"))+"\r\n", ""))
		}},
		{"nesting", 32, refusal.TooLarge, func(n int) error {
			lists := n - len([]string{"envelope", "call", "terms"})
			return create(func(s *engine.Spec) {
				s.Terms = jsontext.Value(`{"spec":"x","deep":` + strings.Repeat("[", lists) + strings.Repeat("]", lists) + `}`)
			})
		}},
		{"terms", 64 << 10, refusal.TooLarge, func(n int) error {
			return create(func(s *engine.Spec) { s.Terms = jsontext.Value(`{"spec":"` + xs(n-len(`{"spec":""}`)) + `"}`) })
		}},
		{"checks", 16, refusal.OverLimit, func(n int) error {
			err := create(func(s *engine.Spec) {
				s.Terms = wire.MustCanonical(map[string]any{"spec": "x", "checks": slices.Repeat([]string{"true"}, n)})
			})
			if strings.Contains(fmt.Sprint(err), "no sandbox") { // which is looked at after the count
				return nil
			}
			return err
		}},
		{"parties and slots", 300, refusal.OverLimit, func(n int) error {
			return create(func(s *engine.Spec) {
				s.OpenSlots = &engine.SlotsSpec{Count: n - len(s.Parties), Deposit: engine.StakeOf(1), Bond: engine.StakeOf(0)}
			})
		}},
		{"evidence items", 32, refusal.OverLimit, func(n int) error { return propose(slices.Repeat([]engine.Evidence{{Note: "x"}}, n)...) }},
		{"note", 16 << 10, refusal.TooLarge, func(n int) error { return propose(engine.Evidence{Note: xs(n)}) }},
		{"reason", 16 << 10, refusal.TooLarge, func(n int) error {
			buyer := s.client()
			id := must(seller.Create(ctx, job(key.Party(), buyer.Party())))(t).Pact.ID
			must(seller.Propose(ctx, id, allTo(key.Party())))(t)
			return failure(buyer.Object(ctx, id, engine.ObjectCall{Reason: xs(n)}))
		}},
		{"input", 16 << 10, refusal.TooLarge, func(n int) error {
			offer := must(publish(func(*offers.Offer) {}))(t)
			return failure(s.client().AcceptOffer(ctx, offer.ID, engine.AcceptCall{AcceptanceID: "a", Input: xs(n)}))
		}},
		{"blob", 256 << 20, refusal.TooLarge, func(n int) error {
			return failure(seller.Upload(ctx, active(), io.NewSectionReader(zeros{}, 0, int64(n))))
		}},
		{"blobs", 32, refusal.OverLimit, func(n int) (err error) {
			id := active()
			for i := range n {
				err = cmp.Or(err, failure(seller.Upload(ctx, id, strings.NewReader(xs(i+1)))))
			}
			return err
		}},
		{"offer text", 4 << 10, refusal.TooLarge, func(n int) error { return failure(publish(func(o *offers.Offer) { o.Text = xs(n) })) }},
		{"tags", 16, refusal.OverLimit, func(n int) error {
			return failure(publish(func(o *offers.Offer) { o.Tags = slices.Repeat([]string{"x"}, n) }))
		}},
		{"tag", 64, refusal.TooLarge, func(n int) error { return failure(publish(func(o *offers.Offer) { o.Tags = []string{xs(n)} })) }},
		{"inventory", 10_000, refusal.Invalid, func(n int) error { return failure(publish(func(o *offers.Offer) { o.Inventory = &n })) }},
		{"offer life in minutes", 90 * 24 * 60, refusal.Invalid, func(n int) error {
			return failure(publish(func(o *offers.Offer) { o.ExpiresAt = wire.MillisOf(time.Now().Add(time.Duration(n) * time.Minute)) }))
		}},
		{"event", 64 << 10, refusal.TooLarge, func(n int) error {
			now := wire.MillisOf(time.Now())
			event := stream.Event{Privacy: stream.Public, Channel: "c", Kind: "k", Body: jsontext.Value(`""`), CreatedAt: stream.TimeOf(now), ExpiresAt: stream.TimeOf(now + 60_000)}
			size := len(wire.MustCanonical(must(seller.PublishEvent(ctx, event))(t)))
			event.Body = wire.MustCanonical(xs(n - size))
			return failure(seller.PublishEvent(ctx, event))
		}},
	} {
		require.NoError(t, edge.try(edge.limit), edge.name)
		err := edge.try(edge.limit + 1)
		refused, ok := errors.AsType[*refusal.Error](err)
		require.True(t, ok, "%s: %v", edge.name, err)
		require.Equal(t, edge.code, refused.Code, "%s: %v", edge.name, err)
	}
	s.trade()
}
