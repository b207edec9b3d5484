package transforms

import (
	"slices"

	"reask/internal/artifact"
	"reask/models"
	"reask/schemas"
	"reask/transforms/stage"
)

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
func (s Scope) remember(user stage.Ref, services []models.ServiceSpec) {
	if len(services) == 0 {
		return
	}
	s.services[user.Key()] = services
	if s.isTest && !slices.Contains(s.Asking, user.Key()) {
		s.Asking = append(s.Asking, user.Key())
	}
	for _, spec := range services {
		name, access := spec.Reach()
		if other, known := s.Access[name]; known && other != access {
			s.Failf("", "%s is named twice, with another key_env, key_secret, requests or price: "+
				"give both the same, since they share their limits", name)
		}
		s.Access[name] = access
	}
}

// ask is what one stage will want of one service.
type ask struct {
	stage   string // its key
	role    string
	spec    models.ServiceSpec
	most    int             // requests
	queries []schemas.Query // if they are known before the run
}

// willAsk notes what a stage will want of each service in a spec.
func (s Scope) willAsk(user stage.Ref, role string, spec models.Spec, most int, queries []schemas.Query) {
	if slices.ContainsFunc(s.asks, func(other ask) bool { return other.stage == user.Key() && other.role == role }) {
		return
	}
	for _, service := range models.TreeOf(spec).Services() {
		s.asks = append(s.asks, ask{user.Key(), role, service, most, queries})
	}
}

// willTest is willAsk for a stage that goes over a part once. known is true if the spec gets the part's own queries.
func (s Scope) willTest(user stage.Ref, role string, spec models.Spec, part Part, known bool) {
	if len(models.TreeOf(spec).Services()) == 0 || s.Failed() {
		return
	}
	var queries []schemas.Query
	if known {
		queries = schemas.Queries(schemas.Questions(part.Dialogues()...))
	}
	s.willAsk(user, role, spec, part.turns(), queries)
}

// willReward is willAsk for a stage that has so many rewrites rewarded.
func (s Scope) willReward(user stage.Ref, reward Reward, rewrites int) {
	s.willAsk(user, schemas.ConsumerInput, reward.Consumer.Spec, rewrites, nil)
	s.willAsk(user, schemas.JudgeRole, reward.Metric(), rewrites, nil)
}

// Requests is the most that a stage will send. Where its queries are known, it leaves out those with a stored reply.
func (c *Chain) Requests(of schemas.Stage, root artifact.Root) (count int) {
	env := models.Env{Cache: root.Requests()}
	if c.Settings.Round.Fresh {
		env.Round = of.Round
	}
	for _, a := range c.asks {
		if a.stage == of.Key && a.queries != nil {
			count += a.spec.Forecast(env, a.queries)
		} else if a.stage == of.Key {
			count += a.most
		}
	}
	return count
}

// PriceOf returns the price of the service that a stage asks in a role. It is zero if there is none.
func (c *Chain) PriceOf(key, role string) schemas.Price {
	for _, a := range c.asks {
		if _, access := a.spec.Reach(); a.stage == key && a.role == role && access.Price != (schemas.Price{}) {
			return access.Price
		}
	}
	return schemas.Price{}
}

// LacksPrice reports whether a stage asks a service in a role, and that service has no price.
func (c *Chain) LacksPrice(key, role string) bool {
	asks := slices.ContainsFunc(c.asks, func(a ask) bool { return a.stage == key && a.role == role })
	return asks && c.PriceOf(key, role) == schemas.Price{}
}

// CheckSecrets refuses stages that would fail for want of a secret: in this process, or with remote on the workers
// of a cloud service.
func (c *Chain) CheckSecrets(stages []schemas.Stage, remote bool) error {
	for _, s := range stages {
		for _, spec := range c.services[s.Key] {
			if err := spec.CheckSecrets(remote); err != nil {
				return err
			}
		}
	}
	return nil
}
