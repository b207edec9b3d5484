package weigher

import (
	"context"
	"slices"
	"strconv"

	"reask/internal/parallel"
	"reask/internal/ranking"
	"reask/models"
	"reask/models/nn"
	"reask/models/retriever/bm25"
	"reask/models/rewriter/keywords"
	"reask/models/torch"
	"reask/models/train"
	"reask/models/train/reward"
	"reask/schemas"
)

// smallNetworkFactor is how many times an encoder's learning rate the small network takes beside it.
const smallNetworkFactor = 10

// Set is a data set to learn from. Its questions have judgements.
type Set struct {
	Train, Validation []schemas.Question
	Index             *bm25.Index   // through which it is trained
	Reward            reward.Reward // by which it is validated
}

// Usage gives the words of some data sets, for keywords.Model.Extended.
func Usage(sets []Set) []keywords.Usage {
	return parallel.Map(sets, func(set Set) keywords.Usage {
		usage := keywords.Usage{Shares: set.Index.Shares()}
		for i, q := range set.Train {
			if i+1 == len(set.Train) || set.Train[i+1].DialogueID != q.DialogueID {
				usage.Dialogues = append(usage.Dialogues, keywords.Read(q.Query()))
			}
		}
		return usage
	})
}

// Relevant returns the numbers of a turn's relevant passages in an index.
func Relevant(index *bm25.Index, turn schemas.Turn) (passages []uint32) {
	for _, id := range ranking.Relevant(turn.Judgements) {
		passages = append(passages, index.Passages(id)...)
	}
	slices.Sort(passages)
	return slices.Compact(passages)
}

// Teaches reports whether a question has a term to weigh, and a relevant passage in the index to find with it.
func Teaches(index *bm25.Index, q schemas.Question) bool {
	hasTerms := func(query schemas.Query) bool { return len(keywords.Read(query).Terms) > 0 }
	alone := schemas.Query{Question: q.Question} // which is quicker to read, and mostly enough
	return len(Relevant(index, q.Turn)) > 0 && (hasTerms(alone) || hasTerms(q.Query()))
}

// Train learns the weights that bring the relevant passages up in BM25's ranking. The sets give the job's questions,
// and every training question must pass Teaches. Each validation tries the forms, and a checkpoint remembers the one
// that scored best. Its score is the mean over the sets. The model that training began with competes too.
func (m *Model) Train(ctx context.Context, job train.Job, sets []Set, forms []string) ([]schemas.Step, error) {
	l := &learner{Model: m, sets: sets, forms: forms, dropout: job.Settings.Dropout}
	job.Train, job.Validation, job.StartCompetes = nil, nil, true
	for i := range sets {
		for _, q := range sets[i].Train {
			q.ID = strconv.Itoa(len(job.Train)) // since two sets may have the same ids
			job.Train = append(job.Train, q)
			l.indexes = append(l.indexes, sets[i].Index)
		}
		job.Validation = append(job.Validation, sets[i].Validation...)
	}
	if m.reader != nil {
		for _, slot := range m.network.Slots(0) {
			(*slot.Matrix).RateFactor = smallNetworkFactor
		}
	}
	return train.Run(ctx, job, m.Weights, l)
}

type learner struct {
	*Model
	sets    []Set
	indexes []*bm25.Index // by the number that is a training question's id
	forms   []string
	dropout float64
}

// Learn implements train.Learner.
func (l *learner) Learn(_ context.Context, batch []schemas.Question, _ *schemas.Step, update train.Update) error {
	conversations := parallel.Map(schemas.Queries(batch), keywords.Read)
	examples := l.prepare(conversations)
	search := func(e example, weights []float32) (float64, []float32) {
		number, _ := strconv.Atoi(batch[e.place].ID)
		index := l.indexes[number]
		return index.Loss(conversations[e.place].Stems(), weights, Relevant(index, batch[e.place].Turn))
	}
	_, err := update(func(tokens int) *torch.Tensor {
		return train.Accumulate(nn.Batches(examples, example.cost, tokens), func(part []example) *torch.Tensor {
			return throughSearch(l.forward(part, l.dropout), part, search).Scale(1 / float64(len(examples)))
		})
	})
	return err
}

// throughSearch gives the sum of the examples' losses, as a tensor with their gradient for the weights.
// The search runs on the host, so this waits for the device once.
func throughSearch(
	weights *torch.Tensor, part []example, search func(example, []float32) (loss float64, gradient []float32),
) *torch.Tensor {
	values, starts := weights.Floats(), make([]int, len(part)+1)
	for i, e := range part {
		starts[i+1] = starts[i] + e.terms()
	}
	losses, gradients := make([]float32, len(part)), make([]float32, len(values))
	parallel.Each(len(part), func(i int) {
		loss, gradient := search(part[i], values[starts[i]:starts[i+1]])
		losses[i] = float32(loss)
		copy(gradients[starts[i]:], gradient)
	})
	device := weights.Device()
	slope := weights.Sub(weights.Detach()).Dot(device.Floats(gradients)) // whose value is 0
	return slope.Add(device.Floats(losses).Sum())
}

// Validate implements train.Learner.
func (l *learner) Validate(ctx context.Context, _ []schemas.Question, step *schemas.Step) error {
	scores := make([]float64, len(l.forms))
	for _, set := range l.sets {
		weights, err := l.Weigh(ctx, parallel.Map(schemas.Queries(set.Validation), keywords.Read))
		if err != nil {
			return err
		}
		weighed := func(context.Context, []*keywords.Conversation) ([][]float32, error) { return weights, nil }
		for i, form := range l.forms {
			rewriter, err := keywords.NewRewriter(models.LocalEnv(), &l.Settings, form, weighed)
			if err != nil {
				return err
			}
			var own schemas.Step
			if err := set.Reward.Validate(ctx, rewriter, set.Validation, &own); err != nil {
				return err
			}
			scores[i] += *own.ValidationScore / float64(len(l.sets))
		}
	}
	best := slices.Index(scores, slices.Max(scores))
	l.Settings.Form, step.ValidationScore = l.forms[best], &scores[best]
	return nil
}
