package transforms

import (
	"cmp"
	"fmt"
	"slices"

	"reask/internal/artifact"
	"reask/models"
	"reask/models/endpoint"
	"reask/models/rewriter/prompt"
	"reask/schemas"
	"reask/transforms/stage"
)

// EndpointRewriter is a model behind an OpenAI-compatible API, as a rewriter.
func EndpointRewriter(s Scope, spec endpoint.Rewriter) Custom {
	s.Refuse("", cmp.Or(endpoint.Check(spec.Endpoint), prompt.Check(spec.Prompt)))
	return Custom{Name: cmp.Or(s.name, spec.Endpoint.Model), Spec: spec, Model: modelAt(spec.Endpoint)}
}

// EndpointReader is such a model as a reader.
func EndpointReader(s Scope, spec endpoint.Reader) Consumer {
	s.Refuse("", cmp.Or(endpoint.Check(spec.Endpoint), spec.Check()))
	name := cmp.Or(s.name, spec.Endpoint.Model)
	return Consumer{Name: name, Spec: spec, Metric: models.F1{}, Model: modelAt(spec.Endpoint)}
}

// EndpointJudge is such a model as a metric of answers.
func EndpointJudge(s Scope, spec endpoint.Judge) models.Metric {
	s.Refuse("", cmp.Or(endpoint.Check(spec.Endpoint), spec.Check()))
	return spec
}

func modelAt(e schemas.Endpoint) Model { return Model{Origin: Origin{From: e.Name()}} }

// Choosing gives a scope whose tests serve to choose a model. A gated run leaves them as they are.
func (s Scope) Choosing() Scope {
	s.trains = true
	return s
}

// testing gives a scope whose stages a new round repeats, if they ask a service.
func (s Scope) testing() Scope {
	s.isTest = !s.trains
	return s
}

// remember keeps what a run needs to know about the services that a stage asks.
func (s Scope) remember(user stage.Ref, services []models.Spec) {
	if len(services) == 0 {
		return
	}
	s.services[user.Key()] = services
	if s.isTest && !slices.Contains(s.Asking, user.Key()) {
		s.Asking = append(s.Asking, user.Key())
	}
	for _, spec := range services {
		if remote, is := spec.(models.EndpointSpec); is {
			s.rememberAccess(remote.Server())
		}
	}
}

// rememberAccess keeps what workers need of an endpoint beside its spec.
func (s Scope) rememberAccess(e schemas.Endpoint) {
	e.Requests = cmp.Or(e.Requests, schemas.DefaultRequests())
	if other, known := s.Access[e.Name()]; known && other != e.Access {
		s.Failf("", "%s is named twice, with another key_env, key_secret, requests or price: "+
			"give both the same, since they share their limits", e.Name())
	}
	s.Access[e.Name()] = e.Access
}

// ask is what one stage will want of one endpoint.
type ask struct {
	stage   string // its key
	role    string
	spec    models.EndpointSpec
	most    int             // requests
	queries []schemas.Query // if they are known before the run
}

// willAsk notes that, if the spec is an endpoint's.
func (s Scope) willAsk(user stage.Ref, role string, spec models.Spec, most int, queries []schemas.Query) {
	remote, is := spec.(models.EndpointSpec)
	same := func(other ask) bool { return other.stage == user.Key() && other.role == role }
	if is && !slices.ContainsFunc(s.asks, same) {
		s.asks = append(s.asks, ask{user.Key(), role, remote, most, queries})
	}
}

// willTest is willAsk for a stage that goes over a part once. known is true if the spec gets the part's own queries.
func (s Scope) willTest(user stage.Ref, role string, spec models.Spec, part Part, known bool) {
	if _, is := spec.(models.EndpointSpec); !is || s.Failed() {
		return
	}
	queries := schemas.Queries(schemas.Questions(part.Dialogues()...))
	most := len(queries)
	if !known {
		queries = nil
	}
	s.willAsk(user, role, spec, most, queries)
}

// willReward is willAsk for a stage that has so many rewrites rewarded.
func (s Scope) willReward(user stage.Ref, consumer Consumer, rewrites int) {
	s.willAsk(user, schemas.ConsumerInput, consumer.Spec, rewrites, nil)
	s.willAsk(user, schemas.JudgeRole, consumer.Metric, rewrites, nil)
}

func (p Part) turns() (count int) {
	for _, dialogue := range p.Dialogues() {
		count += len(dialogue)
	}
	return count
}

// Requests is the most that a stage will send. Where its queries are known, it leaves out those with a stored reply.
func (c *Chain) Requests(of schemas.Stage, root artifact.Root) (count int) {
	round := ""
	if c.Settings.Round.Fresh {
		round = of.Round
	}
	for _, a := range c.asks {
		if a.stage != of.Key {
			continue
		}
		if forecaster, can := a.spec.(endpoint.Forecaster); can && a.queries != nil {
			count += forecaster.Forecast(root.Requests(), round, a.queries)
		} else {
			count += a.most
		}
	}
	return count
}

// EndpointOf gives the one that a stage asks in a role, if it does.
func (c *Chain) EndpointOf(key, role string) (e schemas.Endpoint) {
	for _, a := range c.asks {
		if a.stage == key && a.role == role {
			e = a.spec.Server()
		}
	}
	return e
}

// CheckKeys refuses stages that would fail for want of an API key in this process.
func (c *Chain) CheckKeys(stages []schemas.Stage) error {
	for _, a := range c.asks {
		if !slices.ContainsFunc(stages, func(s schemas.Stage) bool { return s.Key == a.stage }) {
			continue
		}
		if _, err := endpoint.Connect(a.spec.Server(), ""); err != nil {
			return err
		}
	}
	return nil
}

// CheckRemote refuses stages whose services need a secret that a cloud service's workers cannot get.
func (c *Chain) CheckRemote(stages []schemas.Stage) error {
	for _, s := range stages {
		for _, spec := range c.services[s.Key] {
			remote, hasSecrets := spec.(interface{ CheckRemote() error })
			if !hasSecrets {
				continue
			}
			if err := remote.CheckRemote(); err != nil {
				return fmt.Errorf("%s: %w", s.Name, err)
			}
		}
	}
	return nil
}
