//go:build acceptance

package llamacpp_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/cpuid/v2"

	"reask/internal/hub"
	"reask/internal/openai"
	"reask/internal/openai/llamacpp"
	"reask/internal/openai/openaitest"
	"reask/internal/secret"
	"reask/internal/service"
	"reask/schemas"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got %v, want an error with %q", err, part)
	}
}

func smolLM(t *testing.T) (dir string) {
	t.Helper()
	model, err := hub.Resolve(t.Context(), "HuggingFaceTB/SmolLM2-135M-Instruct")
	must(t, err)
	dir, err = hub.Fetch(t.Context(), model, nil)
	must(t, err)
	return dir
}

func serve(t *testing.T, kind string, args ...string) (url string) {
	t.Helper()
	gguf := filepath.Join(t.TempDir(), "model.gguf")
	must(t, llamacpp.Convert(smolLM(t), gguf, kind))
	small := []string{"--ctx-size", "256", "--parallel", "1", "--threads", "1"}
	url, stop, err := llamacpp.Start(gguf, append(small, args...)...)
	must(t, err)
	t.Cleanup(stop)
	return url
}

func ask(t *testing.T, server openai.Server, question string, maxTokens int) (openai.Reply, error) {
	t.Helper()
	client, err := openai.Open(server, service.Limits{}, service.Cache{})
	must(t, err)
	replies, err := client.Ask(t.Context(), []openai.Request{{
		Messages: []schemas.Message{{Role: schemas.UserRole, Content: question}},
		Body:     map[string]any{"temperature": 0, "max_tokens": maxTokens},
	}})
	if err != nil {
		return openai.Reply{}, err
	}
	return replies[0], nil
}

const capital = "What is the capital of France?"

// The mock and the real server meet the same checks.
func TestAcceptanceServerAndMockAgree(t *testing.T) {
	const key = "made-up-key-0123456789"
	mock := openaitest.NewServer(t, func([]schemas.Message) string { return "The capital of France is Paris." })
	mock.RequireKey(key)
	mock.Script(openaitest.None, openaitest.None, openaitest.TooLong)
	for name, url := range map[string]string{"mock": mock.URL, "llama.cpp": serve(t, "q8_0", "--api-key", key)} {
		t.Run(name, func(t *testing.T) {
			server := openai.Server{URL: url, Model: "any"}
			server.Key = secret.Source{Env: "REASK_TEST_KEY"}
			t.Setenv(server.Key.Env, key)
			checkEndings(t, server)

			t.Setenv(server.Key.Env, "another-key")
			_, err := ask(t, server, capital, 1)
			wantError(t, err, "refused the key (status 401")
			_, err = ask(t, openai.Server{URL: url, Model: "any"}, capital, 1)
			wantError(t, err, "wants a key")
		})
	}
}

func checkEndings(t *testing.T, server openai.Server) {
	reply, err := ask(t, server, capital, 100)
	must(t, err)
	if reply.Ending != openai.Finished || !strings.Contains(reply.Text, "Paris") || reply.PromptTokens == 0 {
		t.Errorf("got %+v", reply)
	}
	reply, err = ask(t, server, capital, 2)
	must(t, err)
	if reply.Ending != openai.CutOff || reply.Text != "The capital" || reply.CompletionTokens != 2 {
		t.Errorf("got %+v", reply)
	}
	reply, err = ask(t, server, strings.Repeat(capital, 100), 2)
	must(t, err)
	if reply.Ending != openai.TooLong {
		t.Errorf("got %+v", reply)
	}
}

const greedy = `
import json, sys, torch, transformers
folder, question = sys.argv[1:]
tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
messages = [{"role": "user", "content": question}]
prompt = tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_tensors="pt")
length = prompt["input_ids"].shape[1]
tokens = model.generate(**prompt, do_sample=False, max_new_tokens=12)[0, length:]
print(json.dumps({"text": tokenizer.decode(tokens, skip_special_tokens=True).strip(), "prompt_tokens": length}))
`

func TestParityOfConvertedModel(t *testing.T) {
	const question = "Who wrote “Emma” in 1815, and what's it about?"
	output, err := exec.Command("../../../bench/reference/python.sh", "-c", greedy, smolLM(t), question).Output()
	must(t, err)
	var want openai.Reply
	must(t, json.Unmarshal(output, &want))
	got, err := ask(t, openai.Server{URL: serve(t, "f32"), Model: "any"}, question, 12)
	must(t, err)
	if got.Text != want.Text || got.PromptTokens != want.PromptTokens {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

// These round the activations too, which can turn a close choice of token. So they get an easy question.
func TestAcceptanceHalfPrecision(t *testing.T) {
	for _, kind := range []string{"bf16", "f16"} {
		t.Run(kind, func(t *testing.T) {
			reply, err := ask(t, openai.Server{URL: serve(t, kind), Model: "any"}, capital, 7)
			must(t, err)
			if reply.Text != "The capital of France is Paris." {
				t.Errorf("got %+v", reply)
			}
		})
	}
}

func TestAcceptanceNativeBackend(t *testing.T) {
	gguf := filepath.Join(t.TempDir(), "model.gguf")
	must(t, llamacpp.Convert(smolLM(t), gguf, "q8_0"))
	log := filepath.Join(t.TempDir(), "log")
	url, stop, err := llamacpp.StartNative(gguf, "--ctx-size", "256", "--threads", "1", "--log-file", log)
	must(t, err)
	t.Cleanup(stop)
	reply, err := ask(t, openai.Server{URL: url, Model: "any"}, capital, 7)
	must(t, err)
	if reply.Text != "The capital of France is Paris." {
		t.Errorf("got %+v", reply)
	}
	output, err := os.ReadFile(log)
	must(t, err)
	if got := strings.Contains(string(output), "AVX2 = 1"); got != cpuid.CPU.Has(cpuid.AVX2) {
		t.Errorf("AVX2 is used: %v, by this log:\n%s", got, output)
	}
}

func TestAcceptanceMistakesAreExplained(t *testing.T) {
	absent := filepath.Join(t.TempDir(), "absent.gguf")
	wantError(t, llamacpp.Convert(t.TempDir(), absent, "q3"), "give one of f32")
	_, _, err := llamacpp.Start(absent)
	wantError(t, err, "absent.gguf")
}
