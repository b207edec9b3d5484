// Package tiny writes real but tiny models with random weights, for tests.
package tiny

import (
	"maps"
	"path/filepath"
	"testing"

	"reask/internal/seeded"
	"reask/internal/store"
	"reask/models/encoder"
	"reask/models/gpt2"
	"reask/models/nn"
	"reask/models/tokenizer/tokenizertest"
	"reask/models/torch"
)

// Spec describes a model of two layers. The same Spec gives the same files.
type Spec struct {
	Type     string   // gpt2, roberta, bert or distilbert
	Words    []string // each becomes one token; any other text still has tokens
	Width    int      // 32 if zero; a multiple of 4
	Seed     uint64
	SpanHead bool // makes an encoder a ready reader
	// Gain multiplies the matrices. At their usual size, random layers change so
	// little that a mistake in one would hardly show.
	Gain float64
	// Noise is the deviation of what is added to biases and normalisation gains.
	// They start as zeros and ones, where leaving one out would not show.
	Noise float64
	// Stop makes a GPT-2 with Noise inclined to end its texts. With a Gain of 10
	// and a Noise of 0.3, a Stop of 1.2 gives samples of all lengths.
	Stop float64
}

// Folder writes the model into a temporary folder. Call it outside torch.Do.
func Folder(t testing.TB, spec Spec) string {
	t.Helper()
	dir := t.TempDir()
	if err := Write(dir, spec); err != nil {
		t.Fatal(err)
	}
	return dir
}

// Write makes dir a Hugging Face folder. Call it outside torch.Do.
func Write(dir string, spec Spec) error {
	if spec.Width == 0 {
		spec.Width = 32
	}
	if err := store.WriteJSON(filepath.Join(dir, nn.ConfigFile), struct{}{}); err != nil { // makes the folder
		return err
	}
	vocabulary, err := tokenizertest.Write(dir, spec.Type, spec.Words)
	if err != nil {
		return err
	}
	if err := store.WriteJSON(filepath.Join(dir, nn.ConfigFile), spec.config(vocabulary)); err != nil {
		return err
	}
	return torch.Do(func() error {
		weights := nn.Load("", torch.Reference, func(w *nn.Weights) {
			w.Initialising(spec.Seed, func() { err = spec.build(dir, w) })
		})
		defer weights.Free()
		if err != nil {
			return err
		}
		spec.adjust(weights)
		return weights.Save(dir)
	})
}

func (s Spec) adjust(w *nn.Weights) {
	named := map[string]*torch.Tensor{}
	for _, p := range w.Parameters {
		named[p.Name] = p.Value
		if len(p.Value.Shape()) == 1 {
			Jitter(p, s.Noise, s.Seed)
		} else if s.Gain != 0 {
			p.Value.ScaleBy(s.Gain)
		}
	}
	if s.Type == "gpt2" && s.Stop != 0 {
		// Every final state holds the last bias, so a token along it is always likely.
		named["transformer.wte.weight"].Select(0, -1).Set(named["transformer.ln_f.bias"].Scale(s.Stop))
	}
}

// Jitter adds normal noise of this deviation to a parameter. Call it inside torch.Do.
func Jitter(p *nn.Parameter, deviation float64, seed uint64) {
	noise, stream := make([]float32, p.Value.Len()), seeded.Stream(seed, "jitter", p.Name)
	for i := range noise {
		noise[i] = float32(deviation * stream.NormFloat64())
	}
	p.Value.Set(p.Value.Add(p.Value.Device().Floats(noise, p.Value.Shape()...)))
	p.Changed()
}

func (s Spec) config(vocabulary int) map[string]any {
	config := map[string]any{"model_type": s.Type, "vocab_size": vocabulary}
	switch s.Type {
	case "gpt2":
		maps.Copy(config, map[string]any{
			"n_embd": s.Width, "n_layer": 2, "n_head": 4, "n_positions": 256,
			"bos_token_id": vocabulary - 1, "eos_token_id": vocabulary - 1,
		})
		return config
	case "distilbert":
		maps.Copy(config, map[string]any{"dim": s.Width, "hidden_dim": 2 * s.Width, "n_layers": 2, "n_heads": 4})
	default:
		maps.Copy(config, map[string]any{
			"hidden_size": s.Width, "intermediate_size": 2 * s.Width, "num_hidden_layers": 2, "num_attention_heads": 4,
		})
	}
	config["max_position_embeddings"] = 130
	config["architectures"] = []string{"Model"}
	if s.SpanHead {
		config["architectures"] = []string{encoder.Config{ModelType: s.Type}.Class()}
	}
	return config
}

func (s Spec) build(dir string, w *nn.Weights) error {
	if s.Type == "gpt2" {
		config, err := gpt2.ReadConfig(dir)
		if err == nil {
			gpt2.New(config, w)
		}
		return err
	}
	config, err := encoder.ReadConfig(dir)
	if err != nil {
		return err
	}
	if encoder.New(config, w); s.SpanHead {
		w.Head("qa_outputs", nn.Normal, s.Width, 2)
	}
	return nil
}
