package reader

import (
	"math"
	"slices"
	"strings"
	"testing"

	"reask/models/modeltest/tiny"
	"reask/models/torch"
	"reask/schemas"
)

func plainKL(teacher, student []float64) (sum float64) {
	for i, p := range teacher {
		sum += p * math.Log(p/student[i])
	}
	return sum
}

// plainConsistency compares one window's two readings token by token.
func plainConsistency(t twins, original, rewritten plainLogits, temperature float64) float64 {
	over := func(w window, classes, logits []float64, temperature float64) []float64 {
		passage := logits[w.Second : w.len()-1] // less the query and the special tokens
		return softmax(each(slices.Concat(classes, passage), func(x float64) float64 { return x / temperature }))
	}
	sum := plainKL(
		over(t.rewritten, rewritten.classes, rewritten.start, temperature),
		over(t.original, original.classes, original.start, 1),
	) + plainKL(
		over(t.rewritten, rewritten.classes, rewritten.end, temperature),
		over(t.original, original.classes, original.end, 1),
	)
	if original.classes == nil {
		p, q := sigmoid(rewritten.unanswerable), sigmoid(original.unanswerable)
		sum += plainKL([]float64{p, 1 - p}, []float64{q, 1 - q})
	}
	return sum
}

// rewrittenQuiz has rewrites that are shorter than their questions, as long, and longer.
func rewrittenQuiz(format schemas.Format) ([]schemas.Question, map[string]schemas.Query) {
	questions, rewritten := quiz(format, 12, 1), map[string]schemas.Query{}
	for i, q := range questions {
		questions[i].Question += " so"
		q.Question += strings.Repeat(" big", i%5)
		rewritten[q.ID] = q.Query()
	}
	return questions, rewritten
}

func TestEXCORDMatchesAPlainLoop(t *testing.T) {
	eachHeads(t, func(t *testing.T, heads string, format schemas.Format) {
		untrained(t, "roberta", narrow(heads), func(r *Reader) error {
			questions, rewritten := rewrittenQuiz(format)
			for _, p := range r.Parameters {
				p.Value.Trainable()
			}
			for _, s := range []schemas.EXCORD{
				schemas.DefaultEXCORD(),
				{RewriteWeight: 0.3, ConsistencyWeight: 7, Temperature: 0.6},
			} {
				c := consistent{learner{r, schemas.Training{}}, s, rewritten}
				want := plainEXCORD(t, r, c.twins(questions), questions, heads, s)
				err := c.Learn(t.Context(), questions, nil, tiny.Gather(100, func(figures []float32) {
					if got := float64(figures[0]); !near(got, want) {
						t.Errorf("%+v: got %v, want %v", s, got, want)
					}
				}))
				if err != nil {
					return err
				}
			}
			return nil
		})
	})
}

// plainEXCORD is the mean loss of the twins, each computed alone.
func plainEXCORD(
	t *testing.T, r *Reader, all []twins, questions []schemas.Question, heads string, s schemas.EXCORD,
) float64 {
	t.Helper()
	want, divergence := 0.0, 0.0
	for _, pair := range all {
		o, w := pair.original, pair.rewritten
		if !slices.Equal(o.IDs[o.Second:], w.IDs[w.Second:]) {
			t.Errorf("twins show other stretches of the passage: %v and %v", o.shown, w.shown)
		}
		original, rewrite := plainForward(r.network, o), plainForward(r.network, w)
		label := labelOf(questions[o.question].Turn)
		kl := plainConsistency(pair, original, rewrite, s.Temperature)
		want += plainLoss(original, o, targetOf(o, label, heads)) +
			s.RewriteWeight*plainLoss(rewrite, w, targetOf(w, label, heads)) + s.ConsistencyWeight*kl
		divergence += kl
	}
	want /= float64(len(all))
	if divergence/float64(len(all)) < 0.002*want/s.ConsistencyWeight {
		t.Errorf("a divergence of %v is too small to show in a loss of %v", divergence, want)
	}
	return want
}

func TestEXCORDsTeacherGetsNoGradientFromConsistency(t *testing.T) {
	untrained(t, "roberta", narrow(schemas.SpanHeads), func(r *Reader) error {
		questions, rewritten := rewrittenQuiz(schemas.QuAC)
		c := consistent{learner{r, schemas.Training{}}, schemas.EXCORD{ConsistencyWeight: 1, Temperature: 1}, rewritten}
		pair := c.twins(questions[2:3])[0]
		torch.Record(func() {
			// The logits become leaves, so that each shows its own gradient.
			leaves := func(w window) reading {
				read := c.read([]window{w}, []label{{kind: unknownAnswer}})
				for _, logits := range []**torch.Tensor{&read.start, &read.end, &read.unanswerable} {
					*logits = (*logits).Detach()
					(*logits).Trainable()
				}
				return read
			}
			student, alone, teacher := leaves(pair.original), leaves(pair.original), leaves(pair.rewritten)
			excordLoss(student, teacher, c.settings).Backward()
			alone.loss().Backward()
			for _, logits := range []*torch.Tensor{teacher.start, teacher.end, teacher.unanswerable} {
				if gradient := floats(logits.Grad()); slices.Max(gradient) != 0 || slices.Min(gradient) != 0 {
					t.Errorf("the teacher has the gradient %v", gradient)
				}
			}
			// That of a divergence in the student's logits is its probabilities less the teacher's.
			passage := func(logits *torch.Tensor, w window) []float64 { return floats(logits)[w.Second : w.len()-1] }
			p, q := softmax(passage(teacher.start, pair.rewritten)), softmax(passage(student.start, pair.original))
			for i, got := range passage(student.start.Grad().Sub(alone.start.Grad()), pair.original) {
				if !near(got, q[i]-p[i]) {
					t.Errorf("token %d has the gradient %v, want %v", i, got, q[i]-p[i])
				}
			}
		})
		return nil
	})
}
