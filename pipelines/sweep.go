package pipelines

import (
	"fmt"
	"reflect"
	"slices"

	"reask/pipelines/config"
	"reask/schemas"
	"reask/transforms"
)

// choiceKeys are those of an entry that may have a sweep. By themselves they only choose among ways to use a network.
type choiceKeys struct {
	networkKeys `yaml:",inline"`
	// Data is the data set to train and validate on. Keywords take several.
	Data string `yaml:"data,omitempty"`
	// Reward is the reader or retriever that guides, rewards or chooses. By default it is the only one.
	Reward string `yaml:"reward,omitempty"`
	// Sweep lists values to try for the entry's other keys.
	Sweep schemas.Sweep `yaml:"sweep,omitempty"`
}

func (k *choiceKeys) Build(e Entry) transforms.Rewriter { return build(e, k) }

func (k *choiceKeys) choice() *choiceKeys { return k }

func (k *choiceKeys) network(e Entry) transforms.Network { return k.startNetwork(e, "") }

// startNetwork is start for an entry that cannot do without a network.
func (k *choiceKeys) startNetwork(e Entry, method string) transforms.Network {
	start := k.start(e, method)
	if start.given != nil {
		e.Failf("", "rewrites from elsewhere cannot be trained or swept: "+
			"start from a model, and name the rewrites in another entry")
	}
	if e.Failed() {
		return transforms.Network{}
	}
	return *start.network
}

// validate scores a variant by what its consumer makes of it.
func (k *choiceKeys) validate(e Entry, network transforms.Network) transforms.Scores {
	consumer := e.b.rewarding(e.Scope, &k.Reward)
	part := e.b.choosePart(e.Scope, &k.Data, consumer, schemas.ValidationPart)
	predictions := transforms.Predict(e.Scope, network, consumer, part)
	return transforms.Evaluate(e.Scope, transforms.MetricOf(consumer), predictions, part)
}

// build follows an entry that makes a network, with its sweep if it has one.
func build(e Entry, keys method) (network transforms.Network) {
	if e.Has("sweep") {
		network = sweep(e, keys)
		e.omit(network.Spec.Swept...)
	} else {
		network = keys.network(e)
		keys.choice().record(e, &network)
	}
	e.b.heirs[e.name] = heritage{network: &network}
	return network
}

// sweep builds a network for each combination of the listed values, and the stage that keeps the best.
func sweep(e Entry, keys method) transforms.Network {
	var variants []transforms.Variant
	sweep, lists := eachVariant(e, keys, func(own, validating Entry, variant method) string {
		network := variant.network(own)
		if !e.Failed() && !own.Refuse("", network.CheckPrompt()) {
			variant.choice().record(own, &network)
			scores := variant.validate(validating, network)
			variants = append(variants, transforms.Variant{Network: network, Scores: scores})
		}
		return variant.choice().From
	})
	keys.choice().Sweep = lists
	chosen := transforms.Choose(e.Scope, variants)
	if !e.Failed() {
		sweep.Choice, sweep.Scores = chosen.Model.Ref, variants[0].Scores
		e.b.Sweeps = append(e.b.Sweeps, sweep)
	}
	return chosen
}

// eachVariant has add build and score each combination of a sweep's values, and return its pinned "from".
// What a run records of the entry is its first combination, which goes into keys, beside the lists.
func eachVariant[Own any](
	e Entry, keys Own, add func(own, validating Entry, variant Own) (from string),
) (sweep Sweep, lists schemas.Sweep) {
	combinations, err := config.Variants(e.Place)
	e.Fail(err)
	sweep.Name = e.Name()
	var sources []string
	for i, combination := range combinations {
		name := fmt.Sprint(e.name, "/", i+1)
		own := Entry{e.At(combination).Named(name), combination.Place, e.name, e.b}
		variant, same := Rewriters.read(own).(Own)
		if !same || reflect.TypeOf(variant) != reflect.TypeOf(keys) {
			own.Failf("sweep", "its values must leave the entry a model of one kind that is trained or chosen")
			break
		}
		validating := own
		validating.Scope = own.Named(name + "/validation").Choosing()
		from := add(own, validating, variant)
		if e.Failed() {
			break
		}
		sweep.Variants = append(sweep.Variants, schemas.Variant{Name: name, Settings: combination.Settings})
		if i == 0 {
			reflect.ValueOf(keys).Elem().Set(reflect.ValueOf(variant).Elem())
			lists = combination.Lists
		}
		if !slices.Contains(sources, from) {
			sources = append(sources, from)
		}
	}
	if lists["from"] != nil {
		lists["from"] = sources // pinned
	}
	return sweep, lists
}
