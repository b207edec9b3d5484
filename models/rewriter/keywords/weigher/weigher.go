// Package weigher is the network of package keywords on libtorch, where it is trained, and where an encoder can
// read the conversation for it. A model is loaded, trained and freed inside torch.Do.
package weigher

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"reask/internal/parallel"
	"reask/models/nn"
	"reask/models/rewriter/keywords"
	"reask/models/torch"
	"reask/schemas"
)

const width = keywords.Width

// Model is a keywords model as tensors. A frozen one is safe for concurrent use.
type Model struct {
	*nn.Weights
	Settings keywords.Settings

	network keywords.Network[*nn.Parameter]
	reader  *reader // nil without an encoder
}

// Encoder names an encoder's folder on this machine, and how much of it is used.
type Encoder struct {
	Dir string
	schemas.Encoding
}

// New puts a model on a device. The encoder is nil for none. It may be the model's own, or a new one, which changes
// no weight until it is trained. The caller must Free the model.
func New(from *keywords.Model, encoder *Encoder, backend torch.Backend) (*Model, error) {
	m := &Model{Settings: from.Settings}
	dir := ""
	if encoder != nil {
		var err error
		if m.reader, err = newReader(*encoder); err != nil {
			return nil, fmt.Errorf("%s: %w", encoder.Dir, err)
		}
		dir, m.Settings.Encoding = encoder.Dir, &m.reader.Encoding
	}
	words := len(from.Common)
	m.Weights = nn.Load(dir, backend, func(w *nn.Weights) {
		stored := from.Network.Slots(words)
		for i, slot := range m.network.Slots(words) {
			value := w.Device.Floats(*stored[i].Matrix, slot.Rows, width).Retain()
			*slot.Matrix = &nn.Parameter{Name: slot.Name, Value: value}
			w.Parameters = append(w.Parameters, *slot.Matrix)
		}
		if m.reader != nil {
			m.reader.take(w, from.Encoding == nil)
		}
	})
	return m, nil
}

// Load is New for the model in a folder.
func Load(dir string, backend torch.Backend) (*Model, error) {
	from, err := keywords.Load(dir)
	if err != nil {
		return nil, err
	}
	return New(from, OwnEncoder(from, dir), backend)
}

// OwnEncoder returns the encoder of the model in a folder, or nil if it has none.
func OwnEncoder(m *keywords.Model, dir string) *Encoder {
	if m.Encoding == nil {
		return nil
	}
	return &Encoder{dir, *m.Encoding}
}

// Save writes the model as a folder.
func (m *Model) Save(dir string) error {
	err := errors.Join(m.Weights.Save(dir), m.Settings.Save(dir))
	if err == nil && m.reader != nil {
		err = m.reader.save(dir)
	}
	return err
}

// example is a conversation that is ready for the network. It has at least one term.
type example struct {
	keywords.Input
	reading reading
	place   int // among the conversations that it came with
}

func (e example) terms() int { return len(e.Word) }

// cost is what an example takes of a budget of tokens.
func (e example) cost() int { return cmp.Or(len(e.reading.IDs), 1+e.terms()/16) }

// prepare leaves out the conversations that have no term.
func (m *Model) prepare(conversations []*keywords.Conversation) []example {
	examples := make([]example, len(conversations))
	parallel.Each(len(examples), func(i int) {
		examples[i] = example{Input: m.Settings.Describe(conversations[i]), place: i}
		if m.reader != nil {
			examples[i].reading = m.reader.read(conversations[i])
		}
	})
	return slices.DeleteFunc(examples, func(e example) bool { return e.terms() == 0 })
}

// Weigh is a keywords.Weigher.
func (m *Model) Weigh(ctx context.Context, conversations []*keywords.Conversation) ([][]float32, error) {
	weights, examples := make([][]float32, len(conversations)), m.prepare(conversations)
	if len(examples) == 0 {
		return weights, nil
	}
	split := func(tokens int) [][]example { return nn.Batches(examples, example.cost, tokens) }
	batches, values, err := nn.Read(ctx, m.Weights, split, func(batch []example) *torch.Tensor {
		return m.forward(batch, 0)
	})
	if err != nil {
		return nil, err
	}
	for _, e := range slices.Concat(batches...) {
		weights[e.place], values = values[:e.terms()], values[e.terms():]
	}
	return weights, nil
}

// forward gives the weights of all examples' terms, one after another. It is the twin of that in package keywords.
func (m *Model) forward(batch []example, dropout float64) *torch.Tensor {
	n, device, in := &m.network, m.Device, pack(batch, len(m.Settings.Common))
	rows := func(matrix *torch.Tensor, indices []int) *torch.Tensor { return matrix.Rows(device.Ints(indices)) }

	question := device.Floats(in.Question, len(batch), keywords.QuestionFeatures).MatMul(n.Question.Value)
	asked := device.Floats(in.asked, len(batch), len(in.asked)/len(batch)).Dropout(dropout)
	question = question.Add(asked.MatMul(n.Asked.Value)) // [examples, width]

	first := device.Floats(in.Terms, len(in.Word), keywords.TermFeatures).MatMul(n.Term.Value) // [terms, width]
	words := rows(n.Word.Value, in.Word).Add(rows(n.Before.Value, in.Before)).Add(rows(n.After.Value, in.After))
	first = first.Add(words).Add(rows(question, in.owners))
	if m.reader != nil {
		first = first.Add(m.reader.forward(batch, in.owners, dropout))
	}
	first = first.ReLU().Dropout(dropout)

	second := first.MatMul(n.Second.Value).Add(n.SecondBias.Value).ReLU()

	grid := nn.NewGrid(device, in.sizes)
	pooled := grid.Spread(second).Add(grid.Padding.Reshape(grid.Rows, grid.Columns, 1)).MaxOver(1)
	shared := pooled.MatMul(n.Pooled.Value).Add(n.ThirdBias.Value) // [examples, width]
	third := second.MatMul(n.Own.Value).Add(rows(shared, in.owners))
	third = third.Add(rows(second, in.Previous).MatMul(n.Previous.Value))
	third = third.Add(rows(second, in.Next).MatMul(n.Next.Value)).ReLU()

	return third.MatMul(n.Out.Value.Reshape(width)).Offset(keywords.Offset).Softplus()
}

// packed is the inputs of a batch, one after another.
type packed struct {
	keywords.Input
	asked  []float32 // [examples, 1 + common words]: how often the question has each
	owners []int     // for each term, its example
	sizes  []int     // for each example, its terms
}

func pack(batch []example, words int) packed {
	p := packed{asked: make([]float32, len(batch)*(1+words))}
	for _, e := range batch {
		p.sizes = append(p.sizes, e.terms())
	}
	p.Terms = make([]float32, 0, len(batch)*slices.Max(p.sizes)*keywords.TermFeatures)
	for i, e := range batch {
		start := len(p.Word)
		p.Terms = append(p.Terms, e.Terms...)
		p.Question = append(p.Question, e.Question...)
		p.Word = append(p.Word, e.Word...)
		p.Before = append(p.Before, e.Before...)
		p.After = append(p.After, e.After...)
		for term := range e.terms() {
			p.Previous = append(p.Previous, start+e.Previous[term])
			p.Next = append(p.Next, start+e.Next[term])
			p.owners = append(p.owners, i)
		}
		for _, word := range e.Asked {
			p.asked[i*(1+words)+word]++
		}
	}
	return p
}
