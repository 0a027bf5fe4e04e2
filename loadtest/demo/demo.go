// Package demo plays two trades against a server, and tells what happens.
package demo

import (
	"context"
	"fmt"
	"io"
	"strings"

	"pact/client"
	"pact/engine"
	"pact/engine/money"
	"pact/engine/wire"
)

const (
	price money.Amount = 5_000_000
	bond  money.Amount = 500_000
)

type story struct {
	buyer, seller, evaluator *client.Client
	out                      io.Writer
	pact                     *engine.Pact // the one being played, as it was created
	file                     wire.Digest  // what the seller delivered to it
}

// beat is one move of the story. It returns the words for what it did.
type beat struct {
	actor string
	play  func(context.Context) (string, error)
}

// Play runs a file job and a disputed one on the mock rail. evaluator is the server's key.
func Play(ctx context.Context, serverURL string, evaluator wire.Key, out io.Writer) error {
	s := &story{
		buyer: client.New(serverURL, wire.NewKey()), seller: client.New(serverURL, wire.NewKey()),
		evaluator: client.New(serverURL, evaluator), out: out,
	}
	if err := s.sayf("A buyer and a seller who do not trust each other meet at %s.\nThe server is real; the money is play money, and the verdict is scripted.\n", serverURL); err != nil {
		return err
	}
	if err := s.tell(ctx, "1. A job done well",
		s.create("List the first 5 primes."), s.fund("buyer", s.buyer), s.fund("seller", s.seller),
		s.deliver("2 3 5 7 11"), s.inspect(), s.cosign(), s.payOut(), s.audit(),
	); err != nil {
		return err
	}
	if err := s.tell(ctx, "2. A job in dispute",
		s.create("List the first 8 primes."), s.fund("buyer", s.buyer), s.fund("seller", s.seller),
		s.deliver("2 3 5 7 9"), s.inspect(), s.object("9 is not prime, and the list is short."),
		s.uphold(), s.payOut(), s.audit(),
	); err != nil {
		return err
	}
	return s.sayf("\nRun your own: `pact setup && pact serve`, then `pact init` and `pact quickstart`.\n")
}

func (s *story) sayf(format string, args ...any) error {
	_, err := fmt.Fprintf(s.out, format, args...)
	return err
}

// tell plays each beat, and shows the state in which the server then has the pact.
func (s *story) tell(ctx context.Context, title string, beats ...beat) error {
	if err := s.sayf("\n%s\n", title); err != nil {
		return err
	}
	for _, beat := range beats {
		words, err := beat.play(ctx)
		if err != nil {
			return fmt.Errorf("the %s's move failed: %w", beat.actor, err)
		}
		record, err := s.buyer.Get(ctx, s.pact.ID)
		if err != nil {
			return err
		}
		words = strings.ReplaceAll(words, "\n", fmt.Sprintf("\n%23s", ""))
		if err := s.sayf("   %-9s %-9s %s\n", record.Pact.State, beat.actor, words); err != nil {
			return err
		}
	}
	return nil
}

func (s *story) create(work string) beat {
	return beat{"buyer", func(ctx context.Context) (string, error) {
		record, err := s.buyer.Create(ctx, engine.Spec{
			Rail: wire.Mock,
			Parties: []engine.PartySpec{
				{Party: s.buyer.Party(), Deposit: engine.StakeOf(price), Bond: engine.StakeOf(bond)},
				{Party: s.seller.Party(), Deposit: engine.StakeOf(0), Bond: engine.StakeOf(bond)},
			},
			Proposer: s.seller.Party(), Terms: wire.MustCanonical(engine.Terms{Spec: work}),
		})
		s.pact = record.Pact
		return fmt.Sprintf("offers %s for: %q", price, work), err
	}}
}

func (s *story) fund(role string, agent *client.Client) beat {
	return beat{role, func(ctx context.Context) (string, error) {
		_, err := agent.Fund(ctx, s.pact.ID)
		place := s.pact.Party(agent.Party())
		if place.Deposit.Amount == 0 {
			return fmt.Sprintf("escrows a bond of %s", place.Bond.Amount), err
		}
		return fmt.Sprintf("escrows %s and a bond of %s", place.Deposit.Amount, place.Bond.Amount), err
	}}
}

func (s *story) deliver(content string) beat {
	return beat{"seller", func(ctx context.Context) (string, error) {
		stored, err := s.seller.Upload(ctx, s.pact.ID, strings.NewReader(content))
		if err != nil {
			return "", err
		}
		s.file = stored.Hash
		_, err = s.seller.Propose(ctx, s.pact.ID, engine.ProposeCall{
			Evidence:     []engine.Evidence{{Blob: s.file}},
			Distribution: []engine.Share{{Party: s.seller.Party(), BP: money.Whole}},
		})
		return fmt.Sprintf("uploads a file (%.8s) and claims the pot", s.file), err
	}}
}

func (s *story) inspect() beat {
	return beat{"buyer", func(ctx context.Context) (string, error) {
		var content strings.Builder
		_, err := s.buyer.Download(ctx, s.pact.ID, s.file, &content)
		return fmt.Sprintf("downloads it and reads %q", content.String()), err
	}}
}

func (s *story) cosign() beat {
	return beat{"buyer", func(ctx context.Context) (string, error) {
		_, err := s.buyer.Cosign(ctx, s.pact.ID)
		return "cosigns", err
	}}
}

func (s *story) object(reason string) beat {
	return beat{"buyer", func(ctx context.Context) (string, error) {
		_, err := s.buyer.Object(ctx, s.pact.ID, engine.ObjectCall{Reason: reason})
		return fmt.Sprintf("objects: %q", reason), err
	}}
}

func (s *story) uphold() beat {
	return beat{"evaluator", func(ctx context.Context) (string, error) {
		_, err := s.evaluator.Verdict(ctx, s.pact.ID, engine.Verdict{
			Objection: engine.Upheld, Distribution: engine.Award{Refund: true}, Reasoning: "The file does not hold the first 8 primes.",
		})
		return "upholds the objection: the seller forfeits its bond", err
	}}
}

func (s *story) payOut() beat {
	return beat{"server", func(ctx context.Context) (string, error) {
		record, err := s.buyer.WaitUntil(ctx, s.pact.ID, client.PaidOut)
		if err != nil {
			return "", err
		}
		roles := map[wire.PartyID]string{s.buyer.Party(): "buyer", s.seller.Party(): "seller", s.pact.ArbitrationFeeRecipient: "treasury"}
		var lines []string
		for _, payout := range record.Pact.Payouts {
			lines = append(lines, fmt.Sprintf("%s %s to the %s", payout.Status, payout.Amount, roles[payout.Party]))
		}
		return strings.Join(lines, "\n"), nil
	}}
}

func (s *story) audit() beat {
	return beat{"anyone", func(ctx context.Context) (string, error) {
		replayed, err := client.New(s.buyer.Server(), wire.Key{}).Audit(ctx, s.pact.ID)
		if err != nil {
			return "", err
		}
		return fmt.Sprintf("replays the %d history entries to the same payouts", replayed.Version), nil
	}}
}
