package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"pact/client"
	"pact/engine"
	"pact/engine/offers"
	"pact/engine/wire"
)

type marketCommands struct {
	Offers offerCommands `cmd:"" help:"Publish, find and accept offers." example:"pact offers search --tags research"`
}

type offerCommands struct {
	Publish publishOfferCmd `cmd:"" help:"List something for sale, or a pact to join." example:"pact offers publish --tags research --text 'A market report' --inventory 10 \\\n  --template '{\"rail\":\"mock\",\"price\":\"100000\",\"buyerBond\":\"10000\",\"sellerBond\":\"10000\",\"terms\":{\"spec\":\"A report on the market in the input\"}}'"`
	Search  searchOffersCmd `cmd:"" help:"Print live offers, newest first." example:"pact offers search --tags research --q 'market report'"`
	Watch   watchOffersCmd  `cmd:"" help:"Wait for new offers, and print them oldest first." example:"pact offers watch --tags research"`
	Get     getOfferCmd     `cmd:"" help:"Print one offer." example:"pact offers get $OFFER"`
	Accept  acceptOfferCmd  `cmd:"" help:"Buy one unit, and print the pact to fund." example:"pact offers accept $OFFER --acceptance-id order-1 --input 'Electric bicycles'"`
	Retract retractOfferCmd `cmd:"" help:"Close one of your offers for good." example:"pact offers retract $OFFER"`
}

// OfferArg is the first argument of a command on an offer.
type OfferArg struct {
	ID wire.OfferID `arg:"" help:"The offer's id."`
}

type publishOfferCmd struct {
	Pact      wire.PactID `xor:"subject" required:"" placeholder:"ID" help:"A pact that others may join."`
	Template  *string     `xor:"subject" required:"" placeholder:"JSON" help:"What is for sale: {rail, price, buyerBond, sellerBond, terms, windows?}. Or a draft spec, with parties."`
	Inventory *int        `placeholder:"N" help:"How many can be sold. Default: no limit."`
	Tags      string      `placeholder:"A,B" help:"What it is found under."`
	Text      string      `placeholder:"TEXT" help:"What it is, in the words that buyers will search for."`
	ExpiresIn wire.Millis `default:"86400000" placeholder:"MS" help:"Its life in milliseconds, at most 90 days. Default: one day."`
}

func (cmd *publishOfferCmd) Run(ctx context.Context, s *Session) error {
	if cmd.ExpiresIn <= 0 || cmd.ExpiresIn > offers.MaxLife {
		return fmt.Errorf("--expires-in must be from 1 to %d milliseconds (90 days)", offers.MaxLife)
	}
	offer := offers.Offer{Tags: offers.SplitTags(cmd.Tags), Text: cmd.Text, PactID: cmd.Pact, Inventory: cmd.Inventory}
	if cmd.Template != nil {
		text, err := client.DecodeText([]byte(*cmd.Template))
		if err == nil {
			err = wire.DecodeKnown(text, "", &offer.Template)
		}
		if err != nil {
			return fmt.Errorf("--template is %w", err)
		}
	}
	return Relay(ctx, s, s.Signer, func(ctx context.Context, c *client.Client) (offers.Listing, error) {
		offer.ExpiresAt = c.Clock() + cmd.ExpiresIn
		return c.PublishOffer(ctx, offer)
	})
}

type offerFilterFlags struct {
	Tags   string   `placeholder:"A,B" help:"Only offers with all these tags."`
	Q      string   `placeholder:"WORDS" help:"Only offers with all these words in their text or tags."`
	By     partyArg `placeholder:"PARTY" help:"Only offers of this seller."`
	Limit  int      `placeholder:"N" help:"At most this many. Default: 200."`
	Cursor string   `placeholder:"CURSOR" help:"Go on after an earlier answer."`
}

// printOffers prints a page as a bare list, and notes its cursor for people.
func (f *offerFilterFlags) printOffers(ctx context.Context, s *Session, note string,
	read func(*client.Client, context.Context, client.OfferFilter) (offers.Page, error),
) error {
	c, err := s.Reader()
	if err != nil {
		return err
	}
	var answer jsontext.Value
	page, err := read(c, client.Capture(ctx, &answer),
		client.OfferFilter{Tags: offers.SplitTags(f.Tags), Words: f.Q, By: wire.PartyID(f.By), Limit: f.Limit, Cursor: f.Cursor})
	if err != nil {
		return err
	}
	if page.NextCursor != "" {
		defer s.Notef("%s: add --cursor=%s", note, page.NextCursor)
	}
	return s.printMember(answer, "offers")
}

type searchOffersCmd struct{ offerFilterFlags }

func (cmd *searchOffersCmd) Run(ctx context.Context, s *Session) error {
	return cmd.printOffers(ctx, s, "There are more", (*client.Client).SearchOffers)
}

type watchOffersCmd struct {
	offerFilterFlags
	WaitMs wire.Millis `default:"25000" placeholder:"MS" help:"Print an empty list after this long. Default and most: 25000."`
}

func (cmd *watchOffersCmd) Run(ctx context.Context, s *Session) error {
	return cmd.printOffers(ctx, s, "To go on from here", func(c *client.Client, ctx context.Context, filter client.OfferFilter) (offers.Page, error) {
		return c.WatchOffers(ctx, filter, cmd.WaitMs)
	})
}

type getOfferCmd struct{ OfferArg }

func (cmd *getOfferCmd) Run(ctx context.Context, s *Session) error {
	return Relay(ctx, s, s.Reader, func(ctx context.Context, c *client.Client) (offers.Listing, error) {
		return c.Offer(ctx, cmd.ID)
	})
}

type acceptOfferCmd struct {
	OfferArg
	AcceptanceID *string `placeholder:"KEY" help:"Your name for this purchase; using it again gives the same pact. Default: a new one."`
	Input        string  `placeholder:"TEXT" help:"What you want done. It is public, and the judge sees it."`
}

func (cmd *acceptOfferCmd) Run(ctx context.Context, s *Session) error {
	purchase := engine.AcceptCall{AcceptanceID: rand.Text(), Input: cmd.Input}
	if cmd.AcceptanceID != nil {
		purchase.AcceptanceID = *cmd.AcceptanceID
	}
	err := Relay(ctx, s, s.Signer, func(ctx context.Context, c *client.Client) (engine.Record, error) {
		return c.AcceptOffer(ctx, cmd.ID, purchase)
	})
	if errors.Is(err, client.ErrOutcomeUnknown) {
		s.Notef("To try again without buying twice, use --acceptance-id=%s", purchase.AcceptanceID)
	}
	return err
}

type retractOfferCmd struct{ OfferArg }

func (cmd *retractOfferCmd) Run(ctx context.Context, s *Session) error {
	return Relay(ctx, s, s.Signer, func(ctx context.Context, c *client.Client) (offers.Listing, error) {
		return c.RetractOffer(ctx, cmd.ID)
	})
}
