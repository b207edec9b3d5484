package pipelines

import (
	"cmp"
	"context"
	"slices"

	"reask/internal/artifact"
	"reask/internal/metrics"
	"reask/internal/report"
	"reask/internal/store"
	"reask/schemas"
	"reask/transforms"
)

// robustnessPlan is an entry of robustness, with the keys of its evaluate stages.
type robustnessPlan struct {
	name string
	schemas.Robustness
	labelled  bool
	clean     string
	perturbed []string // for each of the Rewriters
}

func (b *builder) addRobustness(ctx context.Context) error {
	for _, name := range b.names("robustness") {
		plan, err := b.planRobustness(ctx, name)
		if err != nil {
			return err
		}
		b.robustness, b.Experiment.Robustness[name] = append(b.robustness, plan), plan.Robustness
	}
	for i, plan := range b.robustness {
		if path := "robustness." + plan.name + ".baseline"; plan.Baseline != "" {
			name, err := b.defined(path, "robustness", plan.Baseline)
			if err != nil {
				return err
			}
			if other := b.Experiment.Robustness[name]; other.Data != plan.Data || other.Split != plan.Split {
				return b.errorf(path, "%s is tested on other data, so their turns cannot be paired: name an entry on %s", name, plan.Data)
			}
			b.robustness[i].Baseline = name
		}
	}
	return nil
}

func (b *builder) planRobustness(ctx context.Context, name string) (plan robustnessPlan, err error) {
	path, entry := "robustness."+name, b.Experiment.Robustness[name]
	entry.Split = cmp.Or(entry.Split, transforms.TestPart)
	u, err := b.testing(ctx, path, entry.Reader, &entry.Data, entry.Split)
	if err != nil {
		return plan, err
	}
	if entry.Rewriters == nil {
		entry.Rewriters = slices.DeleteFunc(b.names("rewriters"), func(name string) bool { return b.rewriterOf[name].perturbation == nil })
	}
	if len(entry.Rewriters) == 0 {
		return plan, b.errorf(path, "there is no perturbation to test with: add one, as in rewriters: {upc: {perturb: upc}}")
	}
	clean, err := b.evaluate(name+"/unperturbed", u)
	if err != nil {
		return plan, err
	}
	plan = robustnessPlan{name: name, Robustness: entry, labelled: u.data.isLabelled(u.part), clean: clean.Stage}
	u.path = path + ".rewriters"
	for i, rewriter := range entry.Rewriters {
		if entry.Rewriters[i], err = b.defined(u.path, "rewriters", rewriter); err != nil {
			return plan, err
		}
		u.rewriter = b.rewriterOf[entry.Rewriters[i]]
		scores, err := b.evaluate(name+"/"+entry.Rewriters[i], u)
		if err != nil {
			return plan, err
		}
		plan.perturbed = append(plan.perturbed, scores.Stage)
	}
	return plan, nil
}

// robustnessResults adds Table 3 for the entries that are done, and offers their edits for Table 2.
func (g *Graph) robustnessResults(r *report.Results, root artifact.Root, done map[string]bool) error {
	edits := map[[2]string][]metrics.Edit{} // by entry and rewriter
	var plans []robustnessPlan
	for _, plan := range g.robustness {
		if slices.ContainsFunc(append(plan.perturbed, plan.clean), func(key string) bool { return !done[key] }) {
			continue
		}
		plans = append(plans, plan)
		clean, err := store.ReadTable[schemas.Score](store.Join(root.Stage(plan.clean), transforms.ScoresFile))
		if err != nil {
			return err
		}
		for i, key := range plan.perturbed {
			scores, err := store.ReadTable[schemas.Score](store.Join(root.Stage(key), transforms.ScoresFile))
			if err != nil {
				return err
			}
			edits[[2]string{plan.name, plan.Rewriters[i]}] = metrics.EditsOfScores(clean, scores)
		}
	}

	for _, plan := range plans {
		result := report.Robustness{Name: plan.name, Reader: plan.Reader, Data: plan.Data, Split: plan.Split, Baseline: plan.Baseline, Published: plan.Published}
		var all []metrics.Edit
		for _, name := range plan.Rewriters {
			own := edits[[2]string{plan.name, name}]
			result.Perturbations = append(result.Perturbations, report.Perturbation{
				Name: name, Sensitivity: metrics.MeasureSensitivity(own, edits[[2]string{plan.Baseline, name}], r.Seed),
			})
			all = append(all, metrics.Swings(own, name)...)
		}
		if r.Robustness = append(r.Robustness, result); !plan.labelled {
			r.AddSwings("perturbations of "+plan.name, all)
		}
	}
	return nil
}
