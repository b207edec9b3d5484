package pipelines

import (
	"slices"

	"reask/internal/source"
	"reask/internal/store"
	"reask/models/endpoint"
	"reask/models/exported"
	"reask/pipelines/config"
	"reask/schemas"
	"reask/transforms"
)

// route follows an entry whose method is route. Its "from" is the rewriter that it sends turns to.
func (b *builder) route(s transforms.Scope, entry config.Entry[schemas.Rewriter]) (rewriterNode, schemas.Rewriter) {
	resolved := entry.Value
	for _, key := range entry.Keys() {
		if !slices.Contains([]string{"from", "method", "data", "reward", "route"}, key) {
			s.Failf(key, "a router has none: give it to the rewriter in an entry of its own, and name that in from")
		}
	}
	if entry.Has("route.skip") {
		if entry.Has("route.loss") {
			s.Failf("route", "loss and skip each set the threshold: remove one")
		}
		resolved.Route.Loss = 0
		b.unresolved = append(b.unresolved, entry.Path("route.loss"))
	}

	var inner rewriterNode
	if startsFromEntry(b.file.Rewriters, entry.Name, resolved.From) {
		inner = b.rewriter(s, "from", resolved.From)
	} else {
		inner = b.startOf(s.Named(entry.Name+"/rewriter"), entry.Name, &resolved)
		inner.name = entry.Name + "/rewriter"
	}
	if inner.perturbation != nil {
		s.Failf("from", "%s is a perturbation, which is not meant to help: name a rewriter", inner.name)
	}
	consumer := b.reward(s, &resolved)
	data := b.chooseData(s, &resolved.Data, consumer.CheckReward)
	routed := transforms.Route(s, *resolved.Route, inner.rewriter(), consumer, data)
	return b.addRouter(routed, inner.name), resolved
}

// isExportedRouter reports whether an entry starts from a folder that export wrote for a router.
func (b *builder) isExportedRouter(entry config.Entry[schemas.Rewriter]) bool {
	from := entry.Value.From
	outside := from != "" && !startsFromEntry(b.file.Rewriters, entry.Name, from)
	return outside && exported.HasRouter(source.Within(entry.Folder("from"), from))
}

// exportedRouter follows such an entry.
func (b *builder) exportedRouter(
	s transforms.Scope, entry config.Entry[schemas.Rewriter],
) (rewriterNode, schemas.Rewriter) {
	for _, key := range entry.Keys() {
		if key != "from" && key != "key_env" && key != "key_secret" {
			s.Failf(key, "an exported router is used as it is: remove it, or start from the folder %s in it",
				exported.ModelFolder)
		}
	}
	dir, err := store.Abs(source.Within(entry.Folder("from"), entry.Value.From))
	s.Refuse("from", err)
	spec, err := exported.ReadSpec(dir)
	s.Refuse("from", err)
	resolved := schemas.Rewriter{From: dir}
	resolved.KeyEnv, resolved.KeySecret = entry.Value.KeyEnv, entry.Value.KeySecret
	spec, err = exported.WithKey(spec, resolved.KeyEnv)
	s.Refuse("key_env", err)

	name := entry.Name + "/rewriter"
	var inner transforms.Rewriter
	switch spec := spec.(type) {
	case nil:
		inner = transforms.LoadRewriter(s.Named(name), store.Join(dir, exported.ModelFolder))
	case endpoint.Rewriter:
		spec.Endpoint.KeySecret = resolved.KeySecret
		inner = transforms.EndpointRewriter(s.Named(name), spec)
	default:
		inner = transforms.Custom{Name: name, Spec: spec}
	}
	routed := transforms.LoadRouter(s, store.Join(dir, schemas.RouterFile), inner)
	return b.addRouter(routed, name), resolved
}

// addRouter has the results describe a router, as the first seed trained it.
func (b *builder) addRouter(routed transforms.Routed, of string) rewriterNode {
	if b.router(routed.Name) == nil {
		b.Routers = append(b.Routers, Router{Routed: routed, Of: of})
	}
	return rewriterNode{name: routed.Name, routed: &routed}
}

func (b *builder) router(name string) *Router {
	if i := slices.IndexFunc(b.Routers, func(r Router) bool { return r.Name == name }); i >= 0 {
		return &b.Routers[i]
	}
	return nil
}

// addRouterTest adds the scores that a system with a router lies between. There are none for one that feeds back
// its own answers, as each call then changes the turns after it.
func (b *builder) addRouterTest(s transforms.Scope, name string, system schemas.System, rewriter transforms.Rewriter) {
	routed, is := rewriter.(transforms.Routed)
	firstSeed := b.System(name) == nil
	if !is || !firstSeed || system.Answers == schemas.OwnAnswers || s.Failed() {
		return
	}
	router := b.router(routed.Name)
	router.Tests = append(router.Tests, RouterTest{
		System: name,
		Never:  b.test(s, name+"/never", &system, nil),
		Always: b.test(s, name+"/always", &system, routed.Rewriter),
	})
}
