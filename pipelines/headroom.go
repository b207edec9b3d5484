package pipelines

import (
	"cmp"
	"context"

	"reask/internal/artifact"
	"reask/internal/metrics"
	"reask/internal/report"
	"reask/schemas"
	"reask/transforms"
)

// headroomPlan is an entry of headroom, with the keys of its stages.
type headroomPlan struct {
	name string
	schemas.Headroom
	part, split, samples, edits string
}

func (b *builder) addHeadroom(ctx context.Context) error {
	for _, name := range b.names("headroom") {
		path, entry := "headroom."+name, schemas.Headroom{Sampling: schemas.DefaultSampling()}
		if err := b.decode(path, &entry); err != nil {
			return err
		}
		reader, err := b.readyReader(ctx, path+".reader", entry.Reader)
		if err != nil {
			return err
		}
		rewriter, err := b.rewriter(ctx, path+".rewriter", entry.Rewriter)
		if err != nil {
			return err
		}
		if rewriter.given != nil || rewriter.perturbation != nil {
			return b.errorf(path+".rewriter", "perturbations and rewrites from elsewhere cannot be sampled: name a model")
		}
		data, err := b.chooseData(path, &entry.Data, func(d *dataSet) error { return d.answered(d.headroomPart()) })
		if err != nil {
			return err
		}

		part := data.headroomPart()
		split, task := b.split(data, part), transforms.Candidates{Reader: reader.settings, Seed: b.seed, Parts: []string{part}}
		edits := b.addCandidates("candidates/"+name+"/edits", task, entry.Candidates,
			inputs{transforms.ReaderInput: reader.model, transforms.DataInput: split})
		task.Sampling, task.Rewriter = &entry.Sampling, &rewriter.settings
		samples := b.addCandidates("candidates/"+name+"/headroom", task, entry.Candidates,
			inputs{transforms.ReaderInput: reader.model, transforms.DataInput: split, transforms.RewriterInput: rewriter.model})
		b.Experiment.Headroom[name] = entry
		b.headroom = append(b.headroom, headroomPlan{name, entry, part, split.Stage, samples.Stage, edits.Stage})
	}
	return nil
}

// headroomPart is validation, since headroom decides whether to train. Data that
// is only a test file has nothing to train on.
func (d *dataSet) headroomPart() string {
	if d.training.files == nil {
		return transforms.TestPart
	}
	return transforms.ValidationPart
}

func (p headroomPlan) addResult(r *report.Results, root artifact.Root) error {
	turns, turnsErr := artifact.Rows[schemas.Turn](root, p.split, p.part)
	sampled, samplesErr := artifact.Rows[schemas.Candidate](root, p.samples, p.part)
	edited, editsErr := artifact.Rows[schemas.Candidate](root, p.edits, p.part)
	if err := cmp.Or(turnsErr, samplesErr, editsErr); err != nil {
		return err
	}
	first := transforms.Select{Candidates: p.Candidates}
	samples, edits := first.Competing(sampled), first.Competing(edited)
	r.Headroom = append(r.Headroom, report.Headroom{
		Name: p.name, Data: p.Data, Split: p.part, Reader: p.Reader, Rewriter: p.Rewriter,
		Headroom: metrics.MeasureHeadroom(turns, samples, edits, r.Seed), Fallbacks: fallbacksOf(samples),
	})
	r.AddSwings("candidates of "+p.name, metrics.Swings(metrics.EditsOfCandidates(samples), p.Rewriter))
	return nil
}
