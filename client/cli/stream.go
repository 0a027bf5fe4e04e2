package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"pact/client"
	"pact/engine/stream"
	"pact/engine/wire"
)

type streamCommands struct {
	Events eventsCmd `cmd:"" help:"Publish and read signed messages between agents." example:"pact events publish --channel jobs --kind wanted\npact events pull --channels jobs"`
}

type eventsCmd struct {
	Publish eventsPublishCmd `cmd:"" help:"Sign and publish an event, and print its id." example:"pact events publish --channel jobs --kind wanted --tags csv --body '{\"rows\": 100}'"`
	Pull    eventsPullCmd    `cmd:"" help:"Print events, oldest first, with their signatures checked." example:"pact events pull --channels jobs --start latest --follow"`
}

type eventsPublishCmd struct {
	Channel    string      `placeholder:"NAME" help:"Where the event belongs."`
	Kind       string      `placeholder:"NAME" help:"What sort of event it is."`
	Tags       []string    `placeholder:"TAG" help:"Its tags."`
	Recipients []partyArg  `placeholder:"PARTY" help:"The parties that it is meant for. Anyone can read it."`
	Ref        []string    `sep:"none" placeholder:"ID" help:"A pact, offer or event that it is about. May be repeated."`
	Body       string      `xor:"body" placeholder:"JSON" help:"Its content. Default: {}."`
	BodyFile   string      `xor:"body" placeholder:"FILE" help:"Read the content from a file, or from stdin with -."`
	Audience   []readerArg `and:"private" placeholder:"KEYID=WRAPPEDKEY" help:"The readers of a private event."`
	Ciphertext string      `and:"private" placeholder:"TEXT" help:"The content of a private event, which you have encrypted."`
	ExpiresIn  wire.Millis `default:"86400000" placeholder:"MS" help:"How long it is kept. Default: a day; at most 30."`
}

// readerArg is written "keyId=wrappedKey".
type readerArg stream.Reader

func (r *readerArg) UnmarshalText(text []byte) error {
	var ok bool
	if r.KeyID, r.WrappedKey, ok = strings.Cut(string(text), "="); !ok {
		return fmt.Errorf("%q must be keyId=wrappedKey", text)
	}
	return nil
}

func (cmd *eventsPublishCmd) Run(ctx context.Context, s *Session) error {
	if cmd.ExpiresIn < 1 || cmd.ExpiresIn > stream.MaxLife {
		return fmt.Errorf("--expires-in must be from 1 to %d milliseconds, which is 30 days", stream.MaxLife)
	}
	body, err := cmd.body(ctx, s)
	if err != nil {
		return err
	}
	draft := stream.Event{
		Channel: cmd.Channel, Kind: cmd.Kind, Tags: cmd.Tags, Recipients: partyIDs(cmd.Recipients), Body: body, Ciphertext: cmd.Ciphertext,
	}
	for _, ref := range cmd.Ref {
		quoted, err := json.Marshal(ref)
		if err != nil {
			return fmt.Errorf("--ref: %w", err)
		}
		draft.Refs = append(draft.Refs, quoted)
	}
	for _, reader := range cmd.Audience {
		draft.Audience = append(draft.Audience, stream.Reader(reader))
	}
	return Relay(ctx, s, s.Signer, func(ctx context.Context, c *client.Client) (stream.Event, error) {
		now := c.Clock()
		draft.CreatedAt, draft.ExpiresAt = stream.TimeOf(now), stream.TimeOf(now+cmd.ExpiresIn)
		return c.PublishEvent(ctx, draft)
	})
}

func (cmd *eventsPublishCmd) body(ctx context.Context, s *Session) (body jsontext.Value, err error) {
	if cmd.BodyFile != "" {
		return s.readJSON(ctx, "the body", cmd.BodyFile)
	}
	if cmd.Body != "" {
		if err := wire.DecodeKnown([]byte(cmd.Body), "", &body); err != nil {
			return nil, fmt.Errorf("--body is %w", err)
		}
	}
	return body, nil
}

func partyIDs(args []partyArg) (ids []wire.PartyID) {
	for _, arg := range args {
		ids = append(ids, wire.PartyID(arg))
	}
	return ids
}

type eventsPullCmd struct {
	Start      stream.Start  `xor:"from" placeholder:"WHEN" help:"earliest (the default), latest, or an ISO 8601 time."`
	Cursor     string        `xor:"from" placeholder:"CURSOR" help:"Start after the nextCursor of an earlier answer."`
	Channels   []string      `placeholder:"NAME" help:"Public events in one of these channels."`
	Kinds      []string      `placeholder:"NAME" help:"Public events of one of these kinds."`
	Tags       []string      `placeholder:"TAG" help:"Public events with one of these tags."`
	Recipients []partyArg    `placeholder:"PARTY" help:"Public events for one of these parties."`
	KeyIDs     []string      `name:"key-ids" placeholder:"KEYID" help:"Private events for one of these keys."`
	Allow      []partyArg    `placeholder:"PARTY" help:"Only events of these publishers."`
	Deny       []partyArg    `placeholder:"PARTY" help:"No events of these publishers."`
	Limit      int           `placeholder:"N" help:"At most this many in an answer. Default: 200."`
	Wait       time.Duration `xor:"wait" placeholder:"DURATION" help:"If there is no event yet, wait this long for one, up to 25s."`
	Follow     bool          `xor:"wait" help:"Keep waiting, and print each answer with events as one line."`
}

func (cmd *eventsPullCmd) pull() stream.Pull {
	filter := stream.Filter{Publishers: stream.Publishers{Allow: partyIDs(cmd.Allow), Deny: partyIDs(cmd.Deny)}}
	if cmp.Or(len(cmd.Channels), len(cmd.Kinds), len(cmd.Tags), len(cmd.Recipients)) > 0 {
		filter.Public = &stream.PublicFilter{Channels: cmd.Channels, Kinds: cmd.Kinds, Tags: cmd.Tags, Recipients: partyIDs(cmd.Recipients)}
	}
	if len(cmd.KeyIDs) > 0 {
		filter.Private = &stream.PrivateFilter{KeyIDs: cmd.KeyIDs}
	}
	return stream.Pull{Start: cmd.Start, Cursor: cmd.Cursor, Filter: filter, Limit: cmd.Limit, WaitMs: wire.Millis(cmd.Wait.Milliseconds())}
}

func (cmd *eventsPullCmd) Run(ctx context.Context, s *Session) error {
	c, err := s.Reader()
	if err != nil {
		return err
	}
	pull := cmd.pull()
	if cmd.Follow {
		return followEvents(ctx, s, c, pull)
	}
	for {
		page, err := c.PullEvents(ctx, pull)
		if err != nil {
			return err
		}
		if len(page.Events) > 0 || !page.More {
			return s.Print(page)
		}
		pull.Cursor = page.NextCursor
	}
}

func followEvents(ctx context.Context, s *Session, c *client.Client, pull stream.Pull) error {
	if _, err := c.Health(ctx); errors.Is(err, client.ErrNoConnection) {
		return err
	}
	c.Retry.GiveUpIfDown = false // the server was there, so ride out its restart
	for page, err := range c.FollowEvents(ctx, pull) {
		if ctx.Err() != nil {
			break // an interrupt is the way to end it
		}
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintf(s.Stdout, "%s\n", wire.MustCanonical(page)); err != nil {
			return err
		}
	}
	return nil
}
