package reader

import (
	"math"
	"slices"
	"testing"

	"reask/models/modeltest/tiny"
	"reask/models/nn"
	"reask/models/nn/encoder"
	"reask/models/torch"
	"reask/schemas"
)

// near allows for fp32 sums taken in another order.
func near(a, b float64) bool { return math.Abs(a-b) <= 1e-4*(1+math.Abs(b)) }

func floats(t *torch.Tensor) (values []float64) {
	for _, value := range t.Floats() {
		values = append(values, float64(value))
	}
	return values
}

func each(xs []float64, f func(float64) float64) (ys []float64) {
	for _, x := range xs {
		ys = append(ys, f(x))
	}
	return ys
}

func sigmoid(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

func softmax(xs []float64) []float64 {
	sum := 0.0
	for _, x := range xs {
		sum += math.Exp(x)
	}
	return each(xs, func(x float64) float64 { return math.Exp(x) / sum })
}

func plainLinear(l nn.Linear, x []float64) []float64 {
	weight, y := l.Weight.Value.Floats(), floats(l.Bias.Value)
	for out := range y {
		for in := range x {
			y[out] += float64(weight[out*len(x)+in]) * x[in]
		}
	}
	return y
}

func plainMLP(m mlp, x []float64) []float64 {
	return plainLinear(m.out, each(plainLinear(m.hidden, x), func(x float64) float64 { return max(x, 0) }))
}

// plainLogits are the heads' outputs for one window, worked out token by token.
type plainLogits struct {
	start, end, rationale, classes []float64
	unanswerable                   float64
}

func plainForward(n network, w window) (l plainLogits) {
	states := floats(n.encoder.Forward([]encoder.Input{w.Input}, 0).States)
	h := slices.Collect(slices.Chunk(states, n.encoder.Width))
	for _, state := range h {
		ends := plainLinear(n.span, state)
		l.start, l.end = append(l.start, ends[0]), append(l.end, ends[1])
	}
	if n.coqa == nil {
		l.unanswerable = plainLinear(n.answerability.out, each(plainLinear(n.answerability.hidden, h[0]), math.Tanh))[0]
		return l
	}
	var gated [][]float64
	var attention []float64
	for i, state := range h {
		l.rationale = append(l.rationale, plainMLP(n.coqa.rationale, state)[0])
		gated = append(gated, each(state, func(x float64) float64 { return x * sigmoid(l.rationale[i]) }))
		attention = append(attention, plainMLP(n.coqa.attention, gated[i])[0])
	}
	evidence := make([]float64, n.encoder.Width)
	for i, share := range softmax(attention) {
		for d := range evidence {
			evidence[d] += share * gated[i][d]
		}
	}
	summary := slices.Concat(each(plainLinear(n.coqa.pooler, h[0]), math.Tanh), evidence)
	l.classes = slices.Concat(plainMLP(n.coqa.yesNo, summary), plainMLP(n.coqa.unknown, summary))
	return l
}

func plainLoss(l plainLogits, w window, t target) float64 {
	ce := func(logits []float64, right int) float64 { return -math.Log(softmax(logits)[right]) }
	bce := func(logit float64, truth bool) float64 {
		if truth {
			return -math.Log(sigmoid(logit))
		}
		return -math.Log(1 - sigmoid(logit))
	}
	if l.classes == nil {
		if t.kind == unknownAnswer {
			return (ce(l.start, 0) + ce(l.end, 0) + bce(l.unanswerable, true)) / 3
		}
		return (ce(l.start, t.span.start) + ce(l.end, t.span.end-1) + bce(l.unanswerable, false)) / 3
	}
	first, last := 3+t.span.start, 3+t.span.end-1
	if class := slices.Index([]kind{yesAnswer, noAnswer, unknownAnswer}, t.kind); class >= 0 {
		first, last = class, class
	}
	rationale := 0.0
	for i := w.Second; i < w.len()-1; i++ {
		rationale += bce(l.rationale[i], t.rationale.start <= i && i < t.rationale.end) / float64(w.len()-1-w.Second)
	}
	return (ce(slices.Concat(l.classes, l.start), first)+ce(slices.Concat(l.classes, l.end), last))/2 + 5*rationale
}

func TestCoQAHeadsMatchAPlainLoop(t *testing.T) {
	untrained(t, "roberta", narrow(schemas.CoQAHeads), func(r *Reader) error {
		windows := r.windows(schemas.Queries(quiz(schemas.CoQA, 5, 1))) // of several lengths, so most are padded
		l := r.network.forward(windows, 0)
		for i, w := range windows {
			want := plainForward(r.network, w)
			row := func(t *torch.Tensor) []float64 { return floats(t.Select(0, i))[:w.len()] }
			got := slices.Concat(row(l.start), row(l.end), row(l.rationale), floats(l.classes.Select(0, i)))
			all := slices.Concat(want.start, want.end, want.rationale, want.classes)
			if !slices.EqualFunc(got, all, near) {
				t.Errorf("window %d:\ngot  %v\nwant %v", i, got, all)
			}
		}
		return nil
	})
}

// learnOnce gives the loss of a batch, and its gradient for all parameters in a row.
func learnOnce(
	t *testing.T, r *Reader, batch []schemas.Question, training schemas.Training,
) (loss float64, gradient []float64) {
	for _, p := range r.Parameters {
		p.Value.Trainable()
	}
	update := tiny.Gather(training.BatchTokens, func(figures []float32) { loss = float64(figures[0]) })
	if err := (learner{r, training}).Learn(t.Context(), batch, nil, update); err != nil {
		t.Error(err)
	}
	for _, p := range r.Parameters {
		if p.Value.Grad() == nil {
			t.Errorf("%s has no gradient", p.Name)
			continue
		}
		gradient = append(gradient, floats(p.Value.Grad())...)
		p.Value.Grad().Fill(0)
	}
	return loss, gradient
}

func TestLossesMatchAPlainLoop(t *testing.T) {
	eachHeads(t, func(t *testing.T, heads string, format schemas.Format) {
		untrained(t, "roberta", narrow(heads), func(r *Reader) error {
			questions := quiz(format, 24, 1)
			windows, want, kinds := r.windows(schemas.Queries(questions)), 0.0, map[kind]bool{}
			for _, w := range windows {
				target := targetOf(w, labelOf(questions[w.question].Turn), heads)
				want += plainLoss(plainForward(r.network, w), w, target) / float64(len(windows))
				kinds[target.kind] = true
			}
			if all := map[string]int{schemas.SpanHeads: 2, schemas.CoQAHeads: 4}[heads]; len(kinds) != all {
				t.Errorf("the questions cover only the kinds %v", kinds)
			}
			if got, _ := learnOnce(t, r, questions, schemas.Training{BatchTokens: 2048}); !near(got, want) {
				t.Errorf("got %v, want %v", got, want)
			}
			return nil
		})
	})
}

func TestLossAndGradientDoNotDependOnPaddingOrBatching(t *testing.T) {
	eachHeads(t, func(t *testing.T, heads string, format schemas.Format) {
		untrained(t, "bert", narrow(heads), func(r *Reader) error {
			questions := append(quiz(format, 8, 2), schemas.Question{Turn: turnOf(format, "", format.NoAnswer(), "")})
			want, wantGradient := learnOnce(t, r, questions, schemas.Training{BatchTokens: 1}) // each window alone
			for _, tokens := range []int{70, 4096} {
				got, gradient := learnOnce(t, r, questions, schemas.Training{BatchTokens: tokens})
				if same := slices.EqualFunc(gradient, wantGradient, near); !near(got, want) || !same {
					t.Errorf("in parts of %d tokens: loss %v, want %v; same gradient: %v", tokens, got, want, same)
				}
			}
			return nil
		})
	})
}
