// Package tiny writes real but tiny models with random weights, for tests.
package tiny

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"reask/internal/seeded"
	"reask/internal/store"
	"reask/models/nn"
	"reask/models/nn/encoder"
	"reask/models/nn/tokenizer/tokenizertest"
	"reask/models/nn/writer"
	"reask/models/torch"
)

// Spec describes a model of two layers. The same Spec gives the same files.
type Spec struct {
	Type      string   // gpt2, llama, qwen2, qwen3, t5, t5-1.1, or an encoder's model_type
	Words     []string // each becomes one token; any other text still has tokens
	Width     int      // 32 if zero; a multiple of 4
	HeadWidth int      // of a T5; 6 if zero
	Seed      uint64
	SpanHead  bool     // makes an encoder a ready reader
	Labels    []string // make an encoder a classifier
	// Gain multiplies the matrices. At their usual size, random layers change so
	// little that a mistake in one would hardly show.
	Gain float64
	// Noise is the deviation of what is added to biases and normalisation gains.
	// They start as zeros and ones, where leaving one out would not show.
	Noise float64
	// Stop makes a GPT-2 with Noise inclined to end its texts. With a Gain of 10
	// and a Noise of 0.3, a Stop of 1.2 gives samples of all lengths. For a T5 it
	// scales the end token's row of the output layer.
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
	vocabulary, err := tokenizertest.Write(dir, spec.modelType(), spec.Words)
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
	if s.modelType() == "t5" && s.Stop != 0 {
		cmp.Or(named["lm_head.weight"], named["shared.weight"]).Select(0, 1).ScaleBy(s.Stop)
	}
}

func (s Spec) modelType() string { return strings.TrimSuffix(s.Type, "-1.1") }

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
	config := map[string]any{"model_type": s.modelType(), "vocab_size": vocabulary}
	if s.isLlama() {
		return s.llamaConfig(config)
	}
	switch s.Type {
	case "gpt2":
		maps.Copy(config, map[string]any{
			"n_embd": s.Width, "n_layer": 2, "n_head": 4, "n_positions": 256,
			"bos_token_id": vocabulary - 1, "eos_token_id": vocabulary - 1,
		})
		return config
	case "t5", "t5-1.1":
		// Its heads are not as wide as the model, and short texts reach all its buckets.
		maps.Copy(config, map[string]any{
			"d_model": s.Width, "d_ff": 2 * s.Width, "d_kv": cmp.Or(s.HeadWidth, 6),
			"num_heads": 4, "num_layers": 2, "decoder_start_token_id": 0,
			"relative_attention_num_buckets": 8, "relative_attention_max_distance": 20,
		})
		if s.Type == "t5-1.1" {
			config["feed_forward_proj"], config["tie_word_embeddings"] = "gated-gelu", false
		}
		return config
	case "distilbert":
		maps.Copy(config, map[string]any{"dim": s.Width, "hidden_dim": 2 * s.Width, "n_layers": 2, "n_heads": 4})
	default:
		maps.Copy(config, map[string]any{
			"hidden_size": s.Width, "intermediate_size": 2 * s.Width, "num_hidden_layers": 2, "num_attention_heads": 4,
		})
	}
	maps.Copy(config, s.ownEncoderKeys())
	config["max_position_embeddings"] = 130
	config["architectures"] = []string{"Model"}
	if s.SpanHead {
		config["architectures"] = []string{encoder.Config{ModelType: s.Type}.Class()}
	}
	if s.Labels != nil {
		config["architectures"] = []string{"ModelForSequenceClassification"}
		config["id2label"] = maps.Collect(slices.All(s.Labels))
	}
	return config
}

func (s Spec) ownEncoderKeys() map[string]any {
	switch s.Type {
	case "xlm-roberta":
		return map[string]any{"type_vocab_size": 1, "layer_norm_eps": 1e-5}
	case "electra":
		return map[string]any{"embedding_size": s.Width * 3 / 4}
	case "deberta-v2": // as version 3, but short texts reach all its buckets
		return map[string]any{
			"relative_attention": true, "position_biased_input": false, "pos_att_type": "p2c|c2p",
			"share_att_key": true, "norm_rel_ebd": "layer_norm", "position_buckets": 8, "max_relative_positions": 14,
		}
	}
	return nil
}

func (s Spec) build(dir string, w *nn.Weights) error {
	if s.Type == "gpt2" || s.modelType() == "t5" || s.isLlama() {
		network, err := writer.Read(dir)
		if err == nil {
			network.New(w)
		}
		return err
	}
	config, err := encoder.ReadConfig(dir)
	if err != nil {
		return err
	}
	encoder.New(config, w)
	if s.SpanHead {
		w.Head("qa_outputs", nn.Normal, s.Width, 2)
	}
	if s.Labels != nil {
		config.NewClassHead(w)
	}
	return nil
}
