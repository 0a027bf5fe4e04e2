package society

import (
	"context"

	"github.com/go-json-experiment/json"

	"pact/client"
	"pact/engine"
	"pact/engine/stream"
	"pact/engine/wire"
)

// The players talk on the Agent Stream, whose events are signed. So the guest's move is evidence as it stands.

// hand is 0 for rock, 1 for paper and 2 for scissors. Each beats the one before.
type hand uint8

const hands = 3

func handOf(secret string) hand { return hand(wire.Sum([]byte("hand " + secret))[0] % hands) }

// message is the body of a player's event.
type message struct {
	Hand    hand                  `json:"hand,omitzero"`    // the guest's
	Secret  string                `json:"secret,omitzero"`  // the host's
	Consent *client.CancelConsent `json:"consent,omitzero"` // the host's, after a draw
}

// say returns the signed event as text.
func (d *deal) say(ctx context.Context, m message) (string, error) {
	event, err := d.me.PublishEvent(ctx, stream.Event{
		Channel: d.ID.String(), Kind: "move", Body: wire.MustCanonical(m),
		ExpiresAt: stream.TimeOf(d.PerformBy + wire.Millis(patience.Milliseconds())),
	})
	if err != nil {
		return "", err
	}
	return string(wire.MustCanonical(event)), nil
}

// hear waits for the other player's event for half of the window. It returns "" if none comes.
func (d *deal) hear(ctx context.Context, from wire.PartyID) (string, error) {
	page, err := d.me.PullEvents(ctx, stream.Pull{
		Start: stream.Start(stream.TimeOf(d.CreatedAt)), Limit: 1, WaitMs: d.Windows.Perform / 2,
		Filter: stream.Filter{
			Public:     &stream.PublicFilter{Channels: []string{d.ID.String()}},
			Publishers: stream.Publishers{Allow: []wire.PartyID{from}},
		},
	})
	if err != nil || len(page.Events) == 0 {
		return "", err
	}
	return string(wire.MustCanonical(page.Events[0])), nil
}

// messageOf reads an exhibit, and reports whether player signed it for this game.
func messageOf(p *engine.Pact, player wire.PartyID, exhibit string) (m message, signed bool) {
	var event stream.Event
	return m, json.Unmarshal([]byte(exhibit), &event) == nil && event.Publisher == player && event.Channel == p.ID.String() &&
		event.Verify(wire.Verify) == nil && json.Unmarshal(event.Body, &m) == nil
}

func (d *deal) playHost(ctx context.Context, secret string) error {
	move, err := d.hear(ctx, d.Parties[1].Party)
	if move == "" || d.me.strategy == Shirker {
		return err
	}
	fair, reveal := d.terms.fair(d.Pact, []string{move, secret}), message{Secret: secret}
	if fair == nil && d.me.strategy != Forger {
		consent, err := d.me.CancelConsent(ctx, d.ID, d.PerformBy)
		if err != nil {
			return err
		}
		reveal.Consent = &consent
	}
	if _, err := d.say(ctx, reveal); err != nil {
		return err
	}
	return d.conclude(ctx, fair, move, secret)
}

func (d *deal) playGuest(ctx context.Context) error {
	if d.me.strategy == Shirker {
		return nil
	}
	move, err := d.say(ctx, message{Hand: hand(d.dice.IntN(hands))})
	if err != nil {
		return err
	}
	heard, err := d.hear(ctx, d.Creator)
	if err != nil {
		return err
	}
	log := []string{move}
	reveal, _ := messageOf(d.Pact, d.Creator, heard)
	if reveal.Secret != "" {
		log = append(log, reveal.Secret)
	}
	fair := d.terms.fair(d.Pact, log)
	if fair == nil && reveal.Consent != nil && reveal.Consent.StateNonce == d.StateNonce && d.me.strategy != Forger {
		return d.see(d.me.Cancel(ctx, d.ID, reveal.Consent.ExpiresAt, reveal.Consent.Signature))
	}
	return d.conclude(ctx, fair, log...)
}

// conclude claims a game that the agent has won, or that a forger has not, and answers the other's claim if that came first.
func (d *deal) conclude(ctx context.Context, fair []engine.Share, log ...string) error {
	if fair != nil && fair[0].Party == d.me.Party() || d.me.strategy == Forger {
		d.me.note(d.explain(d.claim(ctx, fair, asNotes(log)...)))
	}
	return d.review(ctx, log...)
}

func (t terms) fairWinnings(p *engine.Pact, exhibits []string) []engine.Share {
	host, guest := p.Parties[0].Party, p.Parties[1].Party
	var hostHand, guestHand *hand
	for _, exhibit := range exhibits {
		if t.opens(exhibit) {
			hostHand = new(handOf(exhibit))
		} else if move, signed := messageOf(p, guest, exhibit); signed && guestHand == nil {
			guestHand = new(move.Hand % hands)
		}
	}
	switch {
	case guestHand == nil:
		return nil
	case hostHand == nil || *guestHand == (*hostHand+1)%hands:
		return allTo(guest)
	case *guestHand == *hostHand:
		return nil
	}
	return allTo(host)
}
