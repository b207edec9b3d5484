package openai

import "sync"

// A server's words do not say whether it rejects one dialogue or every request. Its other replies do.
// Where a batch has none, the server is sent a request that differs from a rejected one only in its dialogue.
const (
	harmlessText = "Reply with one word: hello"
	// mostRejections is how many requests in a row are rejected before the harmless one is sent.
	mostRejections = 8
)

// doubt is what a batch knows about the requests that were rejected.
type doubt struct {
	sync.Mutex
	answered bool    // the server has answered a request of the batch
	inARow   int     // rejections since then
	rejected Request // the latest
}

// observe records a reply that has just come. It fails if the server has come to reject every request.
func (b *batch) observe(request Request, reply Reply) error {
	b.doubt.Lock()
	defer b.doubt.Unlock()
	switch reply.Ending {
	case Finished:
		b.doubt.answered, b.doubt.inARow = true, 0
	case Rejected:
		b.doubt.rejected = request
		b.doubt.inARow++
	}
	if b.doubt.inARow < mostRejections {
		return nil
	}
	return b.askHarmlessly()
}

// checkRejections fails if the batch has ended with rejections alone, and a harmless request is refused too.
func (b *batch) checkRejections() error {
	if b.doubt.answered || b.doubt.inARow == 0 {
		return nil
	}
	leave, err := b.throttle.enter(b.waiting)
	if err != nil {
		return err
	}
	defer leave()
	return b.askHarmlessly()
}

func (b *batch) askHarmlessly() error {
	if _, err := b.adapt(b.doubt.rejected.saying(harmlessText)); err != nil {
		b.fail(err) // before the others that wait for the lock ask too
		return err
	}
	b.doubt.answered, b.doubt.inARow = true, 0
	return nil
}
