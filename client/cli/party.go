package cli

import (
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"pact/client"
	"pact/engine"
	"pact/engine/stream"
	"pact/engine/wire"
)

type partyCommands struct {
	Party     partyCmd     `cmd:"" help:"Print a party's track record." example:"pact party $SELLER"`
	Statement statementCmd `cmd:"" help:"Print every movement of your money." example:"pact statement --csv > statement.csv"`
	Feed      feedCmd      `cmd:"" help:"Print the changes to your pacts, oldest first." example:"pact feed --follow"`
}

// WhoseArg names the party that a command reads about.
type WhoseArg struct {
	ID partyArg `arg:"" optional:"" help:"The party. Default: you."`
}

func (w WhoseArg) connect(s *Session) (*client.Client, wire.PartyID, error) {
	c, err := s.Reader()
	if err != nil {
		return nil, "", err
	}
	party := cmp.Or(wire.PartyID(w.ID), c.Party())
	if party == "" {
		return nil, "", errors.New("name a party, or make an identity with `pact init`")
	}
	return c, party, nil
}

type partyCmd struct{ WhoseArg }

func (cmd *partyCmd) Run(ctx context.Context, s *Session) error {
	c, party, err := cmd.connect(s)
	return Relay(ctx, s, func() (*client.Client, error) { return c, err }, func(ctx context.Context, c *client.Client) (engine.Profile, error) {
		return c.Profile(ctx, party)
	})
}

type statementCmd struct {
	WhoseArg
	CSV bool `name:"csv" help:"Print the entries as CSV."`
}

func (cmd *statementCmd) Run(ctx context.Context, s *Session) error {
	c, party, err := cmd.connect(s)
	if err != nil {
		return err
	}
	// The first page's totals are those of the newest entry, and later pages only go back from there.
	whole, err := c.Statement(ctx, party, "")
	for err == nil && whole.NextCursor != "" {
		var page engine.Statement
		page, err = c.Statement(ctx, party, whole.NextCursor)
		whole.Entries, whole.NextCursor = append(whole.Entries, page.Entries...), page.NextCursor
	}
	if err != nil {
		return err
	}
	if !cmd.CSV {
		return s.Print(whole)
	}
	rows := [][]string{{"time", "pactId", "rail", "kind", "amount", "reference"}}
	for _, line := range whole.Entries {
		rows = append(rows, []string{
			string(stream.TimeOf(line.At)), line.PactID.String(),
			cell(string(line.Rail)), cell(string(line.Kind)), strconv.FormatInt(int64(line.Amount), 10), cell(line.Reference),
		})
	}
	return csv.NewWriter(s.Stdout).WriteAll(rows)
}

// cell keeps a spreadsheet from running text as a formula.
func cell(text string) string {
	if strings.IndexAny(text, "=+-@\t\r\n ") == 0 {
		return "'" + text
	}
	return text
}

type feedCmd struct {
	WhoseArg
	Cursor string `placeholder:"CURSOR" help:"Start after the nextCursor of an earlier answer. Default: the beginning."`
	Follow bool   `help:"Keep waiting, and print each answer with changes as one line."`
}

func (cmd *feedCmd) Run(ctx context.Context, s *Session) error {
	c, party, err := cmd.connect(s)
	if err != nil {
		return err
	}
	if cmd.Follow {
		return cmd.follow(ctx, s, c, party)
	}
	whole := engine.Feed{NextCursor: cmd.Cursor}
	for {
		page, err := c.Feed(ctx, party, whole.NextCursor, 0)
		if err != nil {
			return err
		}
		if page.NextCursor == whole.NextCursor {
			return s.Print(whole)
		}
		whole.Changes, whole.NextCursor = append(whole.Changes, page.Changes...), page.NextCursor
	}
}

func (cmd *feedCmd) follow(ctx context.Context, s *Session, c *client.Client, party wire.PartyID) error {
	for cursor, wait := cmd.Cursor, time.Duration(0); ; wait = time.Minute {
		page, err := c.Feed(ctx, party, cursor, wait)
		if ctx.Err() != nil {
			return nil //nolint:nilerr // an interrupt is the way to end it
		}
		if err != nil {
			return err
		}
		c.Retry.GiveUpIfDown = false // the server was there, so ride out its restart
		if cursor = page.NextCursor; len(page.Changes) == 0 {
			continue
		}
		line, err := json.Marshal(page)
		if err == nil {
			_, err = s.Stdout.Write(append(line, '\n'))
		}
		if err != nil {
			return err
		}
	}
}
