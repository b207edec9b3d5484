package pipelines

import (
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
		if rewriter.given != nil {
			return b.errorf(path+".rewriter", "rewrites from elsewhere cannot be sampled: name a model")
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

func (p headroomPlan) result(root artifact.Root, seed uint64) (report.Headroom, error) {
	turns, err := artifact.Rows[schemas.Turn](root, p.split, p.part)
	if err != nil {
		return report.Headroom{}, err
	}
	samples, err := artifact.Rows[schemas.Candidate](root, p.samples, p.part)
	if err != nil {
		return report.Headroom{}, err
	}
	edits, err := artifact.Rows[schemas.Candidate](root, p.edits, p.part)
	first := transforms.Select{Candidates: p.Candidates}
	if err != nil {
		return report.Headroom{}, err
	}
	return report.Headroom{
		Name: p.name, Data: p.Data, Split: p.part, Reader: p.Reader, Rewriter: p.Rewriter,
		Headroom: metrics.MeasureHeadroom(turns, first.Competing(samples), first.Competing(edits), seed),
	}, nil
}
