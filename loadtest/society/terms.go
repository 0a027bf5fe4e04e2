package society

import (
	"context"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"pact/client"
	"pact/engine"
	"pact/engine/money"
	"pact/engine/wire"
)

// kind is a use of a pact. The server knows none of them.
type kind string

const (
	job     kind = "job"
	game    kind = "game"
	lottery kind = "lottery"
	chain   kind = "chain"
)

var specs = map[kind]string{
	job:     "Deliver a file of `lines` lines. Line n, from 0, is the hex SHA-256 of the buyer's input, a space and n. Each right line earns its part of the price.",
	game:    "Rock, paper, scissors. The host's secret hashes to `commitment` and gives its hand. The guest signs a move, and then the host reveals the secret or loses. A draw is refunded.",
	lottery: "The operator's secret hashes to `commitment`. Hashed with the players in the pact's order, it picks the winner. The operator keeps 5%.",
	chain:   "The recipients share the payer's deposit equally, and are asked to pass half of it on in the same group.",
}

// terms are all that a party or the judge needs to tell how a pact should end.
type terms struct {
	Spec       string      `json:"spec"`
	Society    string      `json:"society"`
	Kind       kind        `json:"kind"`
	Lines      int         `json:"lines,omitzero"`
	Commitment wire.Digest `json:"commitment,omitzero"`
}

func (w *world) write(t terms) jsontext.Value {
	t.Spec, t.Society = specs[t.Kind], w.name
	return wire.MustCanonical(t)
}

// read also reports whether the terms are this society's.
func (w *world) read(raw jsontext.Value) (t terms, ours bool) {
	return t, json.Unmarshal(raw, &t) == nil && t.Society == w.name && specs[t.Kind] != ""
}

func (w *world) windows() engine.WindowsSpec {
	window := wire.Millis(w.Window.Milliseconds())
	return engine.WindowsSpec{Fund: &window, Perform: &window, Object: &window}
}

// fair returns the shares that the terms give on these exhibits. None means a refund.
func (t terms) fair(p *engine.Pact, exhibits []string) []engine.Share {
	switch t.Kind {
	case job:
		return t.fairPay(p, exhibits)
	case game:
		return t.fairWinnings(p, exhibits)
	case lottery:
		return t.fairDraw(p, exhibits)
	}
	return equalShares(p.Parties[1:])
}

func allTo(party wire.PartyID) []engine.Share { return []engine.Share{{Party: party, BP: money.Whole}} }

func proposed(p *engine.Pact, shares []engine.Share) bool {
	return slices.Equal(p.Proposal.Distribution, shares)
}

// exhibitsOf reads the text of each note and blob.
func exhibitsOf(ctx context.Context, c *client.Client, id wire.PactID, evidence []engine.Evidence) (exhibits []string, err error) {
	for _, item := range evidence {
		var text strings.Builder
		text.WriteString(item.Note)
		if item.Blob != (wire.Digest{}) {
			if _, err := c.Download(ctx, id, item.Blob, &text); err != nil {
				return nil, err
			}
		}
		exhibits = append(exhibits, text.String())
	}
	return exhibits, nil
}
