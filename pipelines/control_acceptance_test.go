//go:build acceptance

package pipelines_test

import "testing"

func TestAcceptanceEveryMethodDoesSoWithOtherSeeds(t *testing.T) {
	runControl(t, control, 2)
	runControl(t, control, 3)
	runControl(t, searchControl, 2)
	runControl(t, preferenceControl, 2)
}

// Only adapters learn from the reward, through the model's chat template.
func TestAcceptanceEveryMethodDoesSoWithALlamaUnderLoRA(t *testing.T) {
	overrides := []string{
		"rewriters.supervised.from=llama",
		"rewriters.supervised.prompt={system: '', max_tokens: 64, template: '{history}{question}', title: '{title} '}",
		"rewriters.ppo={from: supervised, method: ppo, ppo: {beta: 0.05}, train: {epochs: 100, steps: 80, batch: 64}}",
		"rewriters.rloo={from: supervised, method: rloo, train: {epochs: 100, steps: 80}}",
		"rewriters.rloo.rloo={samples: 8, beta: 0.2}",
		"rewriters.best-of={from: supervised, method: best-of, candidates: 32, top_p: 1, train: {epochs: 10}}",
	}
	for _, name := range []string{"grpo", "grpo-placebo", "dpo", "dpo-placebo", "ppo", "rloo", "best-of"} {
		overrides = append(overrides,
			"rewriters."+name+".train.lora={rank: 8, alpha: 16}",
			"rewriters."+name+".train.learning_rate=0.003",
			"rewriters."+name+".train.validate_every=80",
			"systems."+name+"={retriever: words, rewriter: "+name+"}")
	}
	runControl(t, preferenceControl, 1, overrides...)
}

func TestAcceptanceEveryMethodDoesSoWithAT5(t *testing.T) {
	runControl(t, control, 1, "rewriters.supervised.from=t5",
		"rewriters.supervised.prompt.template='{history}{question}'", "rewriters.supervised.prompt.title='{title} '")
}
