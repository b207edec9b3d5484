package source

import (
	"slices"

	"reask/internal/modelfiles"
	"reask/models/nn/encoder"
	"reask/models/nn/pretrained"
	"reask/models/nn/tokenizer"
	"reask/models/nn/writer"
)

// Revision is to a model's files what a version is to a task: it rises when the same files come to
// give another output. It is 0 for a plain model, whose stages so keep their keys, and 1 for one
// with an adapter, or with its own end tokens, token layout or output layer.
//
// A hub model's weights are not at hand when keys are made, so only its other files count.
func (m Model) Revision() int {
	if m.has(modelfiles.AdapterConfig) || modelfiles.HasVocabulary(m.has) && !m.plain() {
		return 1
	}
	return 0
}

// plain is false also for a model that does not load, so that no cached stage hides the refusal.
func (m Model) plain() bool {
	network, err := writer.Read(m.Dir)
	if err == nil {
		return m.plainRewriter(network)
	}
	config, err := encoder.ReadConfig(m.Dir)
	if err != nil {
		return false
	}
	t, err := config.LoadTokenizer(m.Dir)
	return err == nil && config.UsualLayout(t)
}

func (m Model) plainRewriter(network writer.Network) bool {
	t, err := tokenizer.Load(m.Dir)
	if err != nil {
		return false
	}
	before, after := t.Single.Around()
	if network.HasEncoder && slices.Equal(after, []int{t.EOS}) {
		after = nil
	}
	network.AddEnd(t.EOS)
	if len(before)+len(after) > 0 || len(network.Tokens.Ends) > 1 || network.Overridden() {
		return false
	}
	if m.content == "" {
		return true
	}
	stored, err := pretrained.Open(m.Dir)
	if err != nil {
		return false
	}
	defer stored.Close()
	return !network.Contradicted(stored)
}
