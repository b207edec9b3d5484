package encoder

import (
	"reask/models/nn"
	"reask/models/torch"
)

// Types names the model types for a message.
const Types = "BERT, DistilBERT, RoBERTa, XLM-R, ELECTRA or DeBERTa-v3"

// Supports reports whether this package has the network of a model_type.
func Supports(modelType string) bool {
	_, known := families[modelType]
	return known
}

// family is what differs between the model types: mostly the names of their layers.
type family struct {
	class string // in transformers, before "ForQuestionAnswering"
	base  string // starts the names of the encoder's parameters
	block blockNames
	head  classLayers

	// likeRoBERTa numbers positions from after the padding token's id, and puts two separators between texts.
	likeRoBERTa bool
	segmented   bool // the pretrained model reads a second text as segment 1
}

type blockNames struct{ layer, query, key, value, out, attentionNorm, up, down, mlpNorm string }

// classLayers describe a ClassHead.
type classLayers struct {
	pool, out string
	activate  nn.Activation // nil if config.json names it
}

var families = map[string]family{
	"bert": {
		class: "Bert", base: "bert", block: bertBlock(""), segmented: true,
		head: classLayers{"bert.pooler.dense", "classifier", (*torch.Tensor).Tanh},
	},
	"distilbert": {
		class: "DistilBert", base: "distilbert", block: distilBERTBlock,
		head: classLayers{"pre_classifier", "classifier", (*torch.Tensor).ReLU},
	},
	"roberta":     robertaFamily("Roberta"),
	"xlm-roberta": robertaFamily("XLMRoberta"),
	"electra": {
		class: "Electra", base: "electra", block: bertBlock(""), segmented: true,
		head: classLayers{"classifier.dense", "classifier.out_proj", nn.Activations["gelu"]},
	},
	"deberta-v2": { // the type of DeBERTa-v3 too
		class: "DebertaV2", base: "deberta", block: bertBlock("_proj"),
		head: classLayers{pool: "pooler.dense", out: "classifier"},
	},
}

func (c Config) family() family { return families[c.ModelType] }

func robertaFamily(class string) family {
	return family{
		class: class, base: "roberta", block: bertBlock(""), likeRoBERTa: true,
		head: classLayers{"classifier.dense", "classifier.out_proj", (*torch.Tensor).Tanh},
	}
}

// bertBlock takes what follows "query", "key" and "value" in their names.
func bertBlock(suffix string) blockNames {
	return blockNames{
		layer:         "encoder.layer",
		query:         "attention.self.query" + suffix,
		key:           "attention.self.key" + suffix,
		value:         "attention.self.value" + suffix,
		out:           "attention.output.dense",
		attentionNorm: "attention.output.LayerNorm",
		up:            "intermediate.dense",
		down:          "output.dense",
		mlpNorm:       "output.LayerNorm",
	}
}

var distilBERTBlock = blockNames{
	layer:         "transformer.layer",
	query:         "attention.q_lin",
	key:           "attention.k_lin",
	value:         "attention.v_lin",
	out:           "attention.out_lin",
	attentionNorm: "sa_layer_norm",
	up:            "ffn.lin1",
	down:          "ffn.lin2",
	mlpNorm:       "output_layer_norm",
}
