package reader

import (
	"reask/models/nn"
	"reask/models/nn/encoder"
	"reask/models/torch"
	"reask/schemas"
)

// network is the encoder with its heads.
type network struct {
	encoder *encoder.Model
	span    nn.Linear // SQuAD's, so that a model tuned on it has a head start

	answerability *mlp       // with span heads, in training only
	coqa          *coqaHeads // with CoQA heads
}

// coqaHeads are those of Ju et al. 2019, "Technical report on Conversational Question Answering".
type coqaHeads struct {
	pooler                               nn.Linear
	rationale, attention, yesNo, unknown mlp
}

type mlp struct{ hidden, out nn.Linear }

func takeMLP(w *nn.Weights, name string, in, hidden, out int) mlp {
	name = nn.HeadPrefix + name
	return mlp{w.Linear(name+".hidden", in, hidden), w.Head(name+".out", nn.Normal, hidden, out)}
}

func (m mlp) forward(x *torch.Tensor) *torch.Tensor { return m.out.Forward(m.hidden.Forward(x).ReLU()) }

func (n *network) takeHeads(w *nn.Weights, heads string) {
	width := n.encoder.Width
	n.span = w.Head("qa_outputs", nn.Normal, width, 2)
	if heads == schemas.CoQAHeads {
		n.coqa = &coqaHeads{
			pooler:    w.Head(nn.HeadPrefix+"pooler", nn.Normal, width, width),
			rationale: takeMLP(w, "rationale", width, width, 1),
			attention: takeMLP(w, "attention", width, width, 1),
			yesNo:     takeMLP(w, "yes_no", 2*width, width, 2),
			unknown:   takeMLP(w, "unknown", 2*width, width, 1),
		}
	}
}

func (n *network) takeAnswerability(w *nn.Weights) {
	head := takeMLP(w, "answerability", n.encoder.Width, n.encoder.Width, 1)
	n.answerability = &head
}

// The columns of logits.classes.
const (
	yesClass = iota
	noClass
	unknownClass
	classCount
)

// logits are the heads' outputs for a batch of windows. Those of absent heads are nil.
type logits struct {
	start, end   *torch.Tensor // [windows, longest], nn.Masked on padding
	unanswerable *torch.Tensor // [windows]
	classes      *torch.Tensor // [windows, classCount]
	rationale    *torch.Tensor // [windows, longest], arbitrary on padding
}

// inRows has a row for each window: its start logits, its end logits, and then any of classes.
func (l logits) inRows() *torch.Tensor {
	if l.classes == nil {
		return torch.Cat(1, l.start, l.end)
	}
	return torch.Cat(1, l.start, l.end, l.classes)
}

func (n *network) forward(windows []window, dropout float64) (l logits) {
	inputs := make([]encoder.Input, len(windows))
	for i, w := range windows {
		inputs[i] = w.Input
	}
	encoded := n.encoder.Forward(inputs, dropout)
	h, grid := encoded.States, encoded.Grid // [tokens, width]

	ends := grid.Spread(n.span.Forward(h)) // [windows, longest, 2]
	l.start, l.end = ends.Select(2, 0).Add(encoded.Padding), ends.Select(2, 1).Add(encoded.Padding)

	if head := n.answerability; head != nil && torch.Recording() {
		first := grid.Spread(h).Select(1, 0).Dropout(dropout) // [windows, width]
		l.unanswerable = head.out.Forward(head.hidden.Forward(first).Tanh().Dropout(dropout)).Reshape(-1)
	}
	if heads := n.coqa; heads != nil {
		rationale := heads.rationale.forward(h) // [tokens, 1]
		gated := h.Mul(rationale.Sigmoid())
		scores := grid.Spread(heads.attention.forward(gated)).Select(2, 0) // [windows, longest]
		shares := scores.Add(encoded.Padding).Softmax().Reshape(grid.Rows, 1, -1)
		evidence := shares.MatMul(grid.Spread(gated)).Select(1, 0) // [windows, width]
		summary := torch.Cat(1, heads.pooler.Forward(grid.Spread(h).Select(1, 0)).Tanh(), evidence)
		l.classes = torch.Cat(1, heads.yesNo.forward(summary), heads.unknown.forward(summary))
		l.rationale = grid.Spread(rationale).Select(2, 0)
	}
	return l
}
