package openai

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"reask/internal/store"
)

// Client asks one model. It is safe for concurrent use, and needs no closing.
type Client struct {
	server    Server
	limits    Limits
	cache     Cache
	header    http.Header
	secrets   []string // those in the header
	transport http.RoundTripper
	throttle  *throttle
	learned   *atomic.Uint32 // an Adaptation
}

// Open reads the secrets, and asks nothing of the server yet.
func Open(server Server, limits Limits, cache Cache) (*Client, error) {
	if err := server.Check(); err != nil {
		return nil, err
	}
	if err := limits.Check(); err != nil {
		return nil, server.explain(err)
	}
	header, secrets, err := server.readHeaders()
	if err != nil {
		return nil, server.explain(err)
	}
	transport := anywhere
	if len(secrets) > 0 && !strings.HasPrefix(strings.ToLower(server.URL), "https:") {
		transport = privateOnly
	}
	limits = limits.withDefaults()
	return &Client{
		server: server, limits: limits, cache: cache, header: header, secrets: secrets, transport: transport,
		throttle: throttleOf(server.identity(), limits), learned: learnedOf(server),
	}, nil
}

// Ask gives a reply to each request, in their order. Once the server has failed, no more are sent, and
// Ask returns when those under way have ended and are stored. The end of ctx abandons those too.
func (c *Client) Ask(ctx context.Context, requests []Request) ([]Reply, error) {
	digests := make([]string, len(requests))
	first := map[string]int{} // the first request with each digest
	for i, request := range requests {
		if err := CheckBody(request.Body); err != nil {
			return nil, c.server.explain(err)
		}
		digests[i] = request.digest(c.server)
		if _, seen := first[digests[i]]; !seen {
			first[digests[i]] = i
		}
	}

	waiting, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	work := &batch{Client: c, sending: ctx, waiting: waiting, fail: fail}
	replies := make([]Reply, len(requests))
	var group errgroup.Group
	group.SetLimit(c.limits.Parallel + store.Parallel) // some read the cache while the others wait for the server
	for i, digest := range digests {
		if first[digest] == i && waiting.Err() == nil {
			group.Go(func() (err error) {
				replies[i], err = work.share(digest, requests[i])
				return err
			})
		}
	}
	err := group.Wait()
	if err == nil {
		err = work.checkRejections()
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		fail(err)
		return nil, c.server.explain(context.Cause(waiting))
	}

	for i, digest := range digests {
		if first[digest] != i {
			replies[i] = replies[first[digest]]
			replies[i].Cached = true
		}
	}
	return replies, nil
}

// Forget removes a request's stored reply, which has turned out to be a failure.
func (c *Client) Forget(request Request) error {
	if c.cache.Dir == "" {
		return nil
	}
	return store.RemoveAll(c.cache.path(request.digest(c.server)))
}

// batch is one call of Ask.
type batch struct {
	*Client
	sending context.Context // the caller's, which alone ends an attempt
	waiting context.Context // ends with the first failure too, which is its cause
	fail    context.CancelCauseFunc
	doubt   doubt
}

// flight is a request under way, for which equal ones wait.
type flight struct {
	done  chan struct{}
	reply Reply
	err   error
}

var flights sync.Map // from the cache and a request's digest to *flight

// share fetches a reply, unless another batch is doing so. Unlike with singleflight, that batch's
// failure is not shared: it may come of its own context, key or limits.
func (b *batch) share(digest string, request Request) (Reply, error) {
	name := [3]string{b.cache.Dir, b.cache.Round, digest}
	own := &flight{done: make(chan struct{})}
	for {
		found, taken := flights.LoadOrStore(name, own)
		if !taken {
			break
		}
		other := found.(*flight)
		select {
		case <-b.waiting.Done():
			return Reply{}, b.waiting.Err()
		case <-other.done:
		}
		if other.err == nil && other.reply.Ending != Rejected {
			reply := other.reply
			reply.Cached = true
			return reply, nil
		}
	}
	defer close(own.done)
	defer flights.Delete(name)
	own.reply, own.err = b.fetch(digest, request)
	return own.reply, own.err
}

// fetch keeps its place among the parallel requests until the reply is stored, or the batch has failed.
// So a killed process loses only that many replies, and no request starts after a failure.
func (b *batch) fetch(digest string, request Request) (Reply, error) {
	reply, found, err := b.cache.read(digest, request)
	if err != nil {
		b.fail(err)
		return Reply{}, err
	}
	if found {
		return reply, nil
	}
	leave, err := b.throttle.enter(b.waiting)
	if err != nil {
		return Reply{}, err
	}
	defer leave()
	reply, err = b.settle(request)
	if err == nil {
		err = b.observe(request, reply)
	}
	if err == nil && !reply.Unsettled {
		err = b.cache.write(digest, reply)
	}
	if err != nil {
		b.fail(err)
	}
	return reply, err
}

// settle asks the server, and asks once more if the reply is of no use and the request has a reminder.
func (b *batch) settle(request Request) (Reply, error) {
	reply, err := b.send(request)
	if err == nil && request.Reminder != "" && !request.settledBy(reply) && reply.Ending != Rejected {
		first := reply
		reply, err = b.send(request.saying(request.dialogue() + "\n\n" + request.Reminder))
		reply = reply.after(first)
	}
	reply.Received, reply.Round = time.Now().UTC(), b.cache.Round
	reply.Unsettled = !request.settledBy(reply)
	return reply, err
}

// send turns the server's refusal of a request into that request's ending.
func (b *batch) send(request Request) (Reply, error) {
	reply, err := b.adapt(request)
	if refused, is := errors.AsType[*refusal](err); is {
		reply.Ending = refused.ending()
		return reply, nil
	}
	return reply, err
}
