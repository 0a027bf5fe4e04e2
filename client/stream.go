package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"pact/engine/stream"
	"pact/engine/wire"
)

// DefaultEventLife is how long an event lives unless told otherwise.
const DefaultEventLife = 24 * time.Hour

// PublishEvent signs and publishes an event, and returns it as signed. It fills
// in the privacy, the times and the lists that draft leaves out.
func (c *Client) PublishEvent(ctx context.Context, draft stream.Event) (stream.Event, error) {
	if err := c.needKey(); err != nil {
		return stream.Event{}, err
	}
	now := c.Clock()
	draft.CreatedAt = cmp.Or(draft.CreatedAt, stream.TimeOf(now))
	draft.ExpiresAt = cmp.Or(draft.ExpiresAt, stream.TimeOf(now+wire.Millis(DefaultEventLife.Milliseconds())))
	if draft.Audience != nil || draft.Ciphertext != "" {
		draft.Privacy = cmp.Or(draft.Privacy, stream.Private)
	}
	if draft.Privacy = cmp.Or(draft.Privacy, stream.Public); draft.Privacy == stream.Public {
		// Readers in other languages count on these members.
		draft.Tags = append([]string{}, draft.Tags...)
		draft.Recipients = append([]wire.PartyID{}, draft.Recipients...)
		draft.Refs = append([]jsontext.Value{}, draft.Refs...)
		if draft.Body == nil {
			draft.Body = jsontext.Value("{}")
		}
	}
	event, err := draft.Sign(c.key)
	if err != nil {
		return stream.Event{}, err
	}
	_, err = exchange[stream.Receipt](ctx, c, c.post("/v0/events", wire.MustCanonical(event)))
	return event, err
}

// PullEvents reads one page of events, and checks the signature of each.
func (c *Client) PullEvents(ctx context.Context, pull stream.Pull) (stream.Page, error) {
	body, err := json.Marshal(pull)
	if err != nil {
		return stream.Page{}, err
	}
	page, err := exchange[stream.Page](ctx, c, c.post("/v0/pull", body))
	if err != nil {
		return stream.Page{}, err
	}
	if page.NextCursor == "" {
		return stream.Page{}, c.foreign(errors.New("it holds no nextCursor"))
	}
	return wire.VerifyTogether(func(verify wire.Verifier) (stream.Page, error) {
		for _, event := range page.Events {
			if err := event.Verify(verify); err != nil {
				return stream.Page{}, fmt.Errorf("%s served %s, which is not what its publisher signed: %w", c.server, event.ID, err)
			}
		}
		return page, nil
	})
}

// FollowEvents yields each page that holds events, as they come. It ends after
// it has yielded an error, as it does when ctx ends.
func (c *Client) FollowEvents(ctx context.Context, from stream.Pull) iter.Seq2[stream.Page, error] {
	return func(yield func(stream.Page, error) bool) {
		// The first pull does not wait: sent again, "latest" would skip what came in between.
		pull := from
		for pull.WaitMs = 0; ; pull.WaitMs = maxLongPoll {
			page, err := c.PullEvents(ctx, pull)
			if err != nil {
				yield(page, err)
				return
			}
			if len(page.Events) > 0 && !yield(page, nil) {
				return
			}
			pull.Start, pull.Cursor = "", page.NextCursor
		}
	}
}
