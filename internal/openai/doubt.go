package openai

import (
	"sync"

	"reask/internal/service"
)

// A server's words do not say whether it rejects one dialogue or every request. Its other replies do.
// Where a batch has none, the server is sent a request that differs from a rejected one only in its dialogue.
const (
	harmlessText = "Reply with one word: hello"
	// mostRejections is how many requests in a row are rejected before the harmless one is sent.
	mostRejections = 8
)

// batch is one call of Ask, with what it knows about the requests that were rejected.
type batch struct {
	*Client
	mutex    sync.Mutex
	answered bool    // the server has answered a request of the batch
	inARow   int     // the rejections since the last answer
	rejected Request // the latest request that was rejected
	failure  error   // of the harmless request
}

// observe records a reply that has just come. It fails if the server has come to reject every request.
func (b *batch) observe(slot *service.Slot, request Request, reply Reply) error {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	switch reply.Ending {
	case Finished:
		b.answered, b.inARow = true, 0
	case Rejected:
		b.rejected = request
		b.inARow++
	}
	if b.inARow < mostRejections {
		return nil
	}
	if b.failure == nil {
		_, b.failure = b.askHarmlessly(slot)
	}
	return b.failure
}

func (b *batch) askHarmlessly(slot *service.Slot) (Reply, error) {
	reply, err := b.adapt(slot, b.rejected.saying(harmlessText))
	if err == nil {
		b.answered, b.inARow = true, 0
	}
	return reply, err
}
