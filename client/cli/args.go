package cli

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"pact/client"
	"pact/engine"
	"pact/engine/money"
	"pact/engine/wire"
)

// PactArg is the first argument of a command on a pact.
type PactArg struct {
	ID wire.PactID `arg:"" help:"The pact's id."`
}

// Distribution is written "party:bp,party:bp".
type Distribution []engine.Share

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Distribution) UnmarshalText(text []byte) error {
	for share := range strings.SplitSeq(string(text), ",") {
		share = strings.TrimSpace(share)
		colon := strings.LastIndexByte(share, ':') // a party id holds one too
		bp, err := strconv.Atoi(share[colon+1:])
		if colon < 0 || err != nil {
			return fmt.Errorf("%q must be party:bp, where bp is a whole number and %d is the whole pot", share, money.Whole)
		}
		party := wire.PartyID(share[:colon])
		if err := party.Check(); err != nil {
			return fmt.Errorf("%q %w", party, err)
		}
		*d = append(*d, engine.Share{Party: party, BP: money.BasisPoints(bp)})
	}
	return nil
}

// stateArg is a state, in any case.
type stateArg engine.State

func (s *stateArg) UnmarshalText(text []byte) error {
	*s = stateArg(strings.ToUpper(strings.TrimSpace(string(text))))
	if !slices.Contains(engine.States[:], engine.State(*s)) {
		return fmt.Errorf("%q must be one of %v", text, engine.States)
	}
	return nil
}

// partyArg is a checked party id. An unset shell variable must not widen a filter to everyone.
type partyArg wire.PartyID

func (p *partyArg) UnmarshalText(text []byte) error {
	*p = partyArg(text)
	return wire.PartyID(text).Check()
}

type evidenceFlags struct {
	Blob []wire.Digest `sep:"none" placeholder:"HASH" help:"An uploaded file, as evidence. May be repeated."`
	URL  []string      `sep:"none" placeholder:"URL" help:"A page, as evidence. May be repeated."`
	Note string        `placeholder:"TEXT" help:"A note, as evidence."`
}

func (f evidenceFlags) evidence() []engine.Evidence { return client.Evidence(f.Blob, f.URL, f.Note) }
