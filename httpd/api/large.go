package api

import (
	"net"
	"sync"
	"time"

	"github.com/valyala/fasthttp"
)

const (
	// largeAnswerBytes is the most that a connection may hold uncounted.
	largeAnswerBytes = 32 << 10
	// answerGrace is how long a large answer is safe from the reads that want its room.
	answerGrace = 2 * time.Second
	// maxSpareBytes is low because an answer is counted by its length, not by the buffer that it is in.
	maxSpareBytes = 256 << 10
)

// largeAnswer is a body that is counted until its client has taken it.
type largeAnswer struct {
	net.Buffers
	sharedBy any // answers with the same owner here are the same bytes, which count once
	buffer   []byte
	release  func()
}

// Close is called by fasthttp once the answer is written, or has failed.
func (l *largeAnswer) Close() error {
	if l.release != nil {
		l.release()
	}
	recycle(l.buffer)
	l.buffer = nil
	return nil
}

// send counts the answer if it is large. That of a write may not be shed, since the write has taken effect.
func (c *capacity) send(ctx *fasthttp.RequestCtx, mayShed bool) error {
	detachLarge(ctx)
	large, ok := ctx.Response.BodyStream().(*largeAnswer)
	if !ok {
		return nil
	}
	size, now := ctx.Response.Header.ContentLength(), time.Now()
	if mayShed && !c.answers.Spares(large.sharedBy, size, now.Add(-answerGrace)) {
		return errOverloaded
	}
	large.release = c.answers.Hold(large.sharedBy, size, now, connectionOf(ctx).abort)
	return nil
}

// detachLarge takes a large buffer from the connection, which would keep it while idle.
func detachLarge(ctx *fasthttp.RequestCtx) {
	if ctx.Response.IsBodyStream() || cap(ctx.Response.Body()) <= largeAnswerBytes {
		return
	}
	body := ctx.Response.Body()
	buffer := ctx.Response.SwapBody(nil)
	if len(body) > largeAnswerBytes {
		ctx.SetBodyStream(&largeAnswer{Buffers: net.Buffers{body}, sharedBy: ctx, buffer: buffer}, len(body))
		return
	}
	ctx.SetBody(body)
	recycle(buffer)
}

// spares holds the *[]byte that large answers have left behind.
var spares sync.Pool

func recycle(buffer []byte) {
	if cap(buffer) > 0 && cap(buffer) <= maxSpareBytes {
		spares.Put(new(buffer))
	}
}

// spareBuffer returns the connection's own buffer, or another if that left with a large answer.
func spareBuffer(ctx *fasthttp.RequestCtx) []byte {
	if own := ctx.Response.SwapBody(nil); own != nil {
		return own[:0]
	}
	if spare, ok := spares.Get().(*[]byte); ok {
		return (*spare)[:0]
	}
	return nil
}
