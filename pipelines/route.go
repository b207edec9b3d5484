package pipelines

import (
	"slices"

	"reask/internal/source"
	"reask/internal/store"
	"reask/models/exported"
	"reask/models/rewriter/keywords"
	"reask/schemas"
	"reask/transforms"
)

// routerKeys train a router. From is the rewriter that it sends turns to.
type routerKeys struct {
	From   string        `yaml:"from"`
	Method string        `yaml:"method" oneof:"route" marks:"kind"`
	Data   string        `yaml:"data,omitempty"`
	Reward string        `yaml:"reward,omitempty"`
	Route  schemas.Route `yaml:"route"`
}

func (k *routerKeys) Build(e Entry) transforms.Rewriter {
	if e.Has("route.skip") {
		if e.Has("route.loss") {
			e.Failf("route", "loss and skip each set the threshold: remove one")
		}
		k.Route.Loss = 0
		e.omit("route.loss")
	}
	inner, name := k.behind(e)
	consumer, data := e.b.reward(e.Scope, &k.Reward, &k.Data)
	return e.b.addRouter(transforms.Route(e.Scope, k.Route, inner, consumer, data), name)
}

// behind returns the rewriter that the router sends turns to, and its name.
func (k *routerKeys) behind(e Entry) (transforms.Rewriter, string) {
	if name := e.b.rewriters.start(e); name != "" {
		if e.b.file.Rewriters.Under(name).Has("perturb") {
			e.Failf("from", "%s is a perturbation, which is not meant to help: name a rewriter", name)
		}
		if e.b.router(name) != nil {
			e.Failf("from", "%s has a router itself: name the rewriter behind it", name)
		}
		return e.Rewriter("from", name), name
	}
	if isKeywords(e) {
		start := startKeywords(e, e.Named(e.name+"/rewriter"), &k.From)
		return start, start.Name
	}
	e.b.rewriters.findOutside(e, k.From)
	network := transforms.LoadRewriter(e.Named(e.name+"/rewriter"), k.From)
	k.From = network.Model.From
	return network, network.Name
}

// isExported reports whether an entry starts from a folder that export wrote for a router, a service or a rule.
func isExported(e Entry) bool {
	from := e.Text("from")
	if from == "" || e.b.rewriters.start(e) != "" {
		return false
	}
	dir := source.Within(e.Folder("from"), from)
	return exported.HasRouter(dir) || exported.HasSpec(dir)
}

// exportedKeys name the key themselves, since whoever wrote the folder chose its endpoint's address.
type exportedKeys struct {
	From string `yaml:"from"`
	// KeyEnv and KeySecret name the key of an exported folder's service.
	KeyEnv    string `yaml:"key_env,omitempty"`
	KeySecret string `yaml:"key_secret,omitempty"`
}

func (k *exportedKeys) Build(e Entry) transforms.Rewriter {
	dir, err := store.Abs(source.Within(e.Folder("from"), k.From))
	e.Refuse("from", err)
	k.From = dir
	spec, err := exported.ReadSpec(dir)
	e.Refuse("from", err)
	spec, err = exported.WithKey(spec, k.KeyEnv, k.KeySecret)
	e.Refuse("key_env", err)
	if e.Failed() {
		return nil
	}
	if !exported.HasRouter(dir) {
		return transforms.Custom{Name: e.name, Spec: spec}
	}

	name := e.name + "/rewriter"
	var inner transforms.Rewriter = transforms.Custom{Name: name, Spec: spec}
	if model := store.Join(dir, exported.ModelFolder); keywords.IsFolder(model) {
		inner = transforms.LoadKeywords(e.Named(name), model)
	} else if spec == nil {
		inner = transforms.LoadRewriter(e.Named(name), model)
	}
	return e.b.addRouter(transforms.LoadRouter(e.Scope, store.Join(dir, schemas.RouterFile), inner), name)
}

// addRouter has the results describe a router as the first seed trained it, in each system that has it.
func (b *builder) addRouter(routed transforms.Routed, of string) transforms.Rewriter {
	if b.router(routed.Name) != nil {
		return routed
	}
	b.Routers = append(b.Routers, Router{Routed: routed, Of: of})
	b.beside[routed.Name] = func(s transforms.Scope, name string, system schemas.System) {
		if system.Answers == schemas.OwnAnswers { // then each call changes the turns after it
			return
		}
		router := b.router(routed.Name)
		router.Tests = append(router.Tests, RouterTest{
			System: name,
			Never:  b.test(s, name+"/never", &system, nil),
			Always: b.test(s, name+"/always", &system, routed.Rewriter),
		})
	}
	return routed
}

func (b *builder) router(name string) *Router {
	if i := slices.IndexFunc(b.Routers, func(r Router) bool { return r.Name == name }); i >= 0 {
		return &b.Routers[i]
	}
	return nil
}
