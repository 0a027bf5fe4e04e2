// Package watch parks long polls until there is something to say.
package watch

import (
	"context"
	"sync"
)

// Board lets readers wait for news on a topic. The zero Board is ready for use.
type Board[Topic comparable] struct {
	mutex sync.Mutex
	bells map[Topic]*bell
}

// bell is shared by all who wait on one topic, so that news costs its writer the same for one as for thousands.
type bell struct {
	rung    chan struct{}
	waiting int
}

// Notify wakes those who wait on topic. Call it after the news can be read.
func (b *Board[Topic]) Notify(topic Topic) {
	b.mutex.Lock()
	bell := b.bells[topic]
	delete(b.bells, topic)
	b.mutex.Unlock()
	if bell != nil {
		close(bell.rung)
	}
}

// Until calls look now and after each piece of news on topic, until look is
// satisfied or fails, or ctx ends. The end of ctx is no error.
func (b *Board[Topic]) Until(ctx context.Context, topic Topic, look func() (satisfied bool, err error)) error {
	for {
		if again, err := b.lookThenWait(ctx, topic, look); !again {
			return err
		}
	}
}

func (b *Board[Topic]) lookThenWait(ctx context.Context, topic Topic, look func() (bool, error)) (again bool, err error) {
	// Listening starts before the look, so no news falls between the two.
	bell := b.listen(topic)
	defer b.leave(topic, bell)
	if satisfied, err := look(); satisfied || err != nil {
		return false, err
	}
	select {
	case <-bell.rung:
		return ctx.Err() == nil, nil
	case <-ctx.Done():
		return false, nil
	}
}

func (b *Board[Topic]) listen(topic Topic) *bell {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.bells == nil {
		b.bells = map[Topic]*bell{}
	}
	if b.bells[topic] == nil {
		b.bells[topic] = &bell{rung: make(chan struct{})}
	}
	b.bells[topic].waiting++
	return b.bells[topic]
}

func (b *Board[Topic]) leave(topic Topic, bell *bell) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if bell.waiting--; bell.waiting == 0 && b.bells[topic] == bell {
		delete(b.bells, topic)
	}
}
