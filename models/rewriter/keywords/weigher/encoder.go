package weigher

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"reask/internal/store"
	"reask/models/nn"
	"reask/models/nn/encoder"
	"reask/models/nn/pretrained"
	"reask/models/nn/tokenizer"
	"reask/models/rewriter/keywords"
	"reask/models/torch"
	"reask/schemas"
)

// The words of a message that an encoder reads. Stored weights depend on them.
const (
	questionWords = 48
	recentWords   = 36 // of each message of the last exchange
	olderWords    = 20
)

// reader is an encoder that tells the network about each term.
type reader struct {
	schemas.Encoding
	dir       string
	config    encoder.Config
	tokenizer *tokenizer.Tokenizer

	encoder      *encoder.Model
	token, whole nn.Linear // map the state of a token, and that of the first token, to the network's first layer
}

// CheckEncoder refuses a folder whose model cannot read a conversation for keywords.
func CheckEncoder(dir string) error {
	_, err := readConfig(dir)
	return err
}

func readConfig(dir string) (encoder.Config, error) {
	config, err := encoder.ReadConfig(dir)
	if config.ModelType != "" && !encoder.Supports(config.ModelType) {
		return config, fmt.Errorf("the method ranking trains keywords, or a %s encoder, and this model is of type %q: "+
			"name one such as sentence-transformers/all-MiniLM-L6-v2", encoder.Types, config.ModelType)
	}
	if err == nil && pretrained.HasAdapter(dir) {
		err = errors.New("the encoder of keywords cannot have an adapter: merge it with peft")
	}
	return config, err
}

func newReader(from Encoder) (r *reader, err error) {
	r = &reader{Encoding: from.Encoding, dir: from.Dir}
	if r.config, err = readConfig(from.Dir); err != nil {
		return nil, err
	}
	r.Layers = min(r.Layers, r.config.Layers)
	r.Tokens = min(r.Tokens, r.config.MaxTokens())
	r.config.Layers = r.Layers
	r.tokenizer, err = r.config.LoadTokenizer(from.Dir)
	return r, err
}

// take builds the network. A new encoder's two maps start as zeros.
func (r *reader) take(w *nn.Weights, isNew bool) {
	r.encoder = encoder.New(r.config, w)
	// The table of tokens is not trained. Most of its rows would get no gradient, and updating them is slow.
	r.encoder.Tokens.Parameter = &nn.Parameter{Value: w.Keep(r.encoder.Tokens.Value.Detach())}
	takeMaps := func() {
		r.token = w.Head("keywords.token", nn.Zero, r.config.Width, width)
		r.whole = w.Head("keywords.whole", nn.Zero, r.config.Width, width)
	}
	if isNew {
		w.Initialising(0, takeMaps)
	} else {
		takeMaps()
	}
}

// save writes the files that the encoder has beside its weights. Its config.json names only the layers in use.
func (r *reader) save(dir string) error {
	var config map[string]json.RawMessage
	if err := store.ReadJSON(store.Join(r.dir, nn.ConfigFile), &config); err != nil {
		return err
	}
	for _, key := range []string{"num_hidden_layers", "n_layers"} { // the second is DistilBERT's
		if config[key] != nil {
			config[key] = json.RawMessage(fmt.Sprint(r.Layers))
		}
	}
	delete(config, "_name_or_path") // a path on somebody's machine
	return errors.Join(store.WriteJSON(store.Join(dir, nn.ConfigFile), config), tokenizer.Copy(r.dir, dir))
}

// reading is what the encoder reads of a conversation: the beginning of each message, newest first.
type reading struct {
	encoder.Input
	spans []span
}

// span says that a token lies within a mention of a term.
type span struct{ term, token int }

func (r *reader) read(c *keywords.Conversation) (in reading) {
	before, after := r.tokenizer.Single.Around()
	in.IDs = slices.Clone(before)
	for i, m := range c.Messages {
		room := r.Tokens - len(in.IDs) - len(after)
		if room < 1 {
			break
		}
		in.add(m, r.tokenizer, room)
		in.IDs = append(in.IDs, after...)
		if i == 0 {
			in.Second = len(in.IDs)
		}
	}
	if r.config.Segments > 1 { // the question is one segment, and all else the other
		in.Segments = make([]int, len(in.IDs))
		for i := in.Second; i < len(in.IDs); i++ {
			in.Segments[i] = 1
		}
	}
	return in
}

// add appends at most so many tokens of a message.
func (in *reading) add(m keywords.Message, t *tokenizer.Tokenizer, room int) {
	most := olderWords
	if m.Speaker == keywords.Asker {
		most = questionWords
	} else if m.Age == 1 {
		most = recentWords
	}
	words, text := m.Words, m.Text
	if len(words) > most {
		words, text = words[:most], text[:words[most-1].End]
	}
	tokens := t.Encode(text)
	for _, token := range tokens[:min(room, len(tokens))] {
		for i, word := range words {
			if m.Terms[i] != keywords.NoTerm && word.Start < token.End && token.Start < word.End {
				in.spans = append(in.spans, span{m.Terms[i], len(in.IDs)})
			}
		}
		in.IDs = append(in.IDs, token.ID)
	}
}

// forward gives what the encoder adds to each term's first layer: [terms, width]. That is a map of the mean state of
// the term's tokens, and a map of the first token's state. owners has each term's example.
func (r *reader) forward(batch []example, owners []int, dropout float64) *torch.Tensor {
	inputs, terms := make([]encoder.Input, len(batch)), 0
	for i, e := range batch {
		inputs[i], terms = e.reading.Input, max(terms, e.terms())
	}
	out := r.encoder.Forward(inputs, dropout)
	device := out.States.Device()

	shares := make([]float32, len(batch)*terms*out.Columns) // of each token in each term's mean
	var cells, firsts []int
	start := 0
	for i, e := range batch {
		counts := make([]float32, e.terms())
		for _, s := range e.reading.spans {
			counts[s.term]++
		}
		for _, s := range e.reading.spans {
			shares[(i*terms+s.term)*out.Columns+s.token] += 1 / counts[s.term]
		}
		for term := range e.terms() {
			cells = append(cells, i*terms+term)
		}
		firsts = append(firsts, start)
		start += len(e.reading.IDs)
	}
	tokens := out.Spread(r.token.Forward(out.States))                             // [examples, tokens, width]
	means := device.Floats(shares, len(batch), terms, out.Columns).MatMul(tokens) // [examples, terms, width]
	whole := r.whole.Forward(out.States.Rows(device.Ints(firsts)))                // [examples, width]
	return means.Reshape(-1, width).Rows(device.Ints(cells)).Add(whole.Rows(device.Ints(owners)))
}
