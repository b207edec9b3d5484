//go:build acceptance

package tokenizer_test

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"reask/internal/modelfiles"
	"reask/models/nn/tokenizer/tokenizertest"
	"reask/models/rewriter/chat"
	"reask/schemas"
)

// These use the features of Llama 2's and TinyLlama's templates.
const (
	instructions = `{% if messages[0]['role'] == 'system' %}{% set rest = messages[1:] %}` +
		`{% set lead = messages[0]['content'] %}{% else %}{% set rest = messages %}{% set lead = false %}{% endif %}` +
		`{% for m in rest %}{% if (m['role'] == 'user') != (loop.index0 % 2 == 0) %}` +
		`{{ raise_exception('Take turns') }}{% endif %}{% if loop.index0 == 0 and lead != false %}` +
		`{% set said = '<<SYS>>\n' + lead + '\n<</SYS>>\n\n' + m['content'] %}{% else %}{% set said = m['content'] %}` +
		`{% endif %}{% if m['role'] == 'user' %}{{ bos_token + '[INST] ' + said.strip() + ' [/INST]' }}` +
		`{% else %}{{ ' '  + said.strip() + ' ' + eos_token }}{% endif %}{% endfor %}`
	lines = `{% for m in messages %}
  {% if m['role'] == 'user' %}
{{ '<|user|>
' + m['content'] + eos_token }}
  {% else %}{{ '<|' + m.role + '|>\n' + m['content'] | trim + eos_token }}
  {% endif %}
{% if loop.last and add_generation_prompt %}
{{ '<|assistant|>' }}
{% endif %}
{% endfor %}`
)

// published reads a model's template from the Jinja library's own tests.
func published(t *testing.T, file string) string {
	list := exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Dir}}", "github.com/ardanlabs/jinja")
	dir, err := list.Output()
	must(t, err)
	return read(t, filepath.Join(strings.TrimSpace(string(dir)), "testdata", "templates", file))
}

// conversations spell no special token, as transformers would take it for one.
func conversations(t *testing.T) (all [][]schemas.Message) {
	texts := slices.Concat(awkwardTexts(t), multilingualTexts, randomTexts(300),
		[]string{"{{ 1 }}", "<think>\nhm\n</think>\n\nso", "a <", "\n\n1", "\u00a0 a\u0085"})
	texts = slices.DeleteFunc(texts, func(text string) bool {
		return strings.Contains(text, "s>") || strings.Contains(text, "<|")
	})
	for i, text := range texts {
		other := texts[(i+1)%len(texts)]
		messages := []schemas.Message{
			{Role: schemas.SystemRole, Content: other}, {Role: schemas.UserRole, Content: text},
			{Role: schemas.AssistantRole, Content: text}, {Role: schemas.UserRole, Content: other},
		}
		all = append(all, messages[i%2:])
	}
	return all
}

func TestParityOfChatPrompts(t *testing.T) {
	names, dirs := []string{smolLM}, []string{fetch(t, smolLM)}
	for variant, template := range map[string]string{
		"qwen":           published(t, "Qwen3-8B-Q8_0.jinja"),
		"llama3":         published(t, "Llama-3.2-1B-Instruct-GGUF.jinja"),
		"llama2":         lines,
		"llama2-legacy":  instructions,
		"llama2-generic": instructions,
	} {
		dir, _ := writeVariant(t, variant)
		write(t, filepath.Join(dir, modelfiles.ChatTemplate), template)
		names, dirs = append(names, variant), append(dirs, dir)
	}
	for _, modelType := range []string{"llama", "qwen2", "qwen3"} {
		dir := t.TempDir()
		_, err := tokenizertest.Write(dir, modelType, []string{"the", "keeper"})
		must(t, err)
		write(t, filepath.Join(dir, modelfiles.Config), `{"model_type": "`+modelType+`"}`)
		names, dirs = append(names, "tokenizertest-"+modelType), append(dirs, dir)
	}

	all := conversations(t)
	answers := ask(t, all, append([]string{"--chat"}, dirs...)...)
	for i, name := range names {
		var want []struct {
			Text string
			IDs  []int
		}
		must(t, answers.Decode(&want))
		t.Run(name, func(t *testing.T) {
			template, err := chat.Load(dirs[i], load(t, dirs[i]))
			must(t, err)
			for j, messages := range all {
				text, err := template.Text(messages)
				must(t, err)
				ids, err := template.IDs(messages)
				must(t, err)
				if text != want[j].Text || !slices.Equal(ids, want[j].IDs) {
					t.Fatalf("got %+q\n%v\nwant %+q\n%v", text, ids, want[j].Text, want[j].IDs)
				}
			}
		})
	}
}
