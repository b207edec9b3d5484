package openai

import (
	"context"
	"errors"
	"sync/atomic"

	"reask/internal/service"
)

// Client asks one model. It is safe for concurrent use, and needs no closing.
type Client struct {
	server  Server
	service *service.Client
	learned *atomic.Uint32 // an Adaptation
}

// Open reads the secrets, and asks nothing of the server yet.
func Open(server Server, limits service.Limits, cache service.Cache) (*Client, error) {
	if err := server.Check(); err != nil {
		return nil, err
	}
	base, _ := server.split()
	name := server.Model + " at " + base
	client, err := service.Open(service.Server{Name: name, URL: base, Auth: server.Auth}, limits, cache)
	if err != nil {
		return nil, err
	}
	shared, _ := learned.LoadOrStore(name, new(atomic.Uint32))
	return &Client{server, client, shared.(*atomic.Uint32)}, nil
}

// Ask gives a reply to each request, in their order. It stores the replies, and fails, as service.Ask does.
func (c *Client) Ask(ctx context.Context, requests []Request) ([]Reply, error) {
	for _, request := range requests {
		if err := CheckBody(request.Body); err != nil {
			return nil, err
		}
	}
	work := &batch{Client: c}
	replies, err := service.Ask(ctx, c.service, work.jobs(requests))
	if err == nil && !work.answered && work.inARow > 0 { // the server has only rejected requests
		_, err = service.Do(ctx, c.service, work.askHarmlessly)
	}
	if err != nil {
		return nil, err
	}
	return replies, nil
}

// Missing counts the distinct requests for which Ask would find no reply in the cache. It needs no key.
func Missing(cache service.Cache, server Server, requests []Request) int {
	work := &batch{Client: &Client{server: server}} // its jobs are never asked
	return service.Missing(cache, work.jobs(requests))
}

// Forget removes a request's stored reply, which has turned out to be a failure.
func (c *Client) Forget(request Request) error { return c.service.Forget(request.digest(c.server)) }

func (b *batch) jobs(requests []Request) []service.Job[Reply] {
	jobs := make([]service.Job[Reply], len(requests))
	for i, request := range requests {
		ask := func(slot *service.Slot) (Reply, error) { return b.settle(slot, request) }
		jobs[i] = service.Job[Reply]{Digest: request.digest(b.server), Ask: ask, Serves: request.servedBy}
	}
	return jobs
}

// settle asks the server, and asks once more if the reply is of no use and the request has a reminder.
func (b *batch) settle(slot *service.Slot, request Request) (Reply, error) {
	reply, err := b.send(slot, request)
	if err == nil && request.Reminder != "" && !request.settledBy(reply) && reply.Ending != Rejected {
		first := reply
		reply, err = b.send(slot, request.saying(request.dialogue()+"\n\n"+request.Reminder))
		reply = reply.after(first)
	}
	if err != nil {
		return Reply{}, err
	}
	reply.Unsettled = !request.settledBy(reply)
	return reply, b.observe(slot, request, reply)
}

// send turns the server's refusal of a request into that request's ending.
func (c *Client) send(slot *service.Slot, request Request) (Reply, error) {
	reply, err := c.adapt(slot, request)
	if refused, is := errors.AsType[*refusal](err); is {
		reply.Ending = refused.ending()
		return reply, nil
	}
	return reply, err
}
