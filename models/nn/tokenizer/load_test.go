package tokenizer_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"reask/models/nn/tokenizer"
)

func TestLoadRefusesWhatItCannotFollow(t *testing.T) {
	for _, c := range []struct{ variant, file, old, new, want string }{
		{"gpt2-saved", "tokenizer.json", `"type":"BPE"`, `"type":"Unigram"`, "holds Unigram but the model uses BPE"},
		{"gpt2-saved", "tokenizer.json", `"type":"BPE"`, `"type":"WordLevel"`, "WordLevel model is not supported"},
		{"t5", "tokenizer_config.json", "T5Tokenizer", "PreTrainedTokenizerFast", "Unigram with the pre-tokenizer"},
		{"t5", "tokenizer.json", `"precompiled_charsmap":"`, `"precompiled_charsmap":"////`, "normalizer is damaged"},
		{
			"gpt2-saved", "tokenizer.json",
			`"pre_tokenizer":{"type":"ByteLevel"`, `"pre_tokenizer":{"type":"Metaspace"`, "pre-tokenizer Metaspace",
		},
		{"gpt2-saved", "tokenizer.json", `"normalizer":null`, `"normalizer":{"type":"NFD"}`, "normalizer NFD"},
		{"gpt2-saved", "tokenizer.json", `"use_regex":true`, `"use_regex":false`, "use_regex"},
		{"gpt2-saved", "tokenizer.json", `"dropout":null`, `"dropout":0.1`, "dropout"},
		{"gpt2-saved", "tokenizer.json", `"end_of_word_suffix":""`, `"end_of_word_suffix":"</w>"`, "suffix"},
		{"gpt2-saved", "tokenizer.json", `"model":{`, `"model":{{`, "tokenizer.json is damaged"},
		{
			"gpt2-saved", "tokenizer_config.json",
			"GPT2Tokenizer", "BertTokenizer", "holds BPE but the model uses WordPiece",
		},
		{
			"gpt2-saved", "tokenizer_config.json",
			"GPT2Tokenizer", "CodeGenTokenizer", `"CodeGenTokenizer" is not supported`,
		},
		{"roberta-saved", "tokenizer.json", "RobertaProcessing", "Sequence", "post-processor Sequence"},
		{"bert-overridden", "tokenizer.json", "BertPreTokenizer", "Whitespace", "pre-tokenizer Whitespace"},
		{
			"bert-overridden", "tokenizer.json",
			`"continuing_subword_prefix":"##"`, `"continuing_subword_prefix":"@@"`, `prefix "@@"`,
		},
		{"bert", "config.json", "bert", "xlnet", `"xlnet" is not supported`},
		{"bert", "config.json", "bert", "gpt2", "no tokenizer.json, vocab.json"},
		{"bert", "config.json", "model_type", "other", "gives a model_type"},
		{"llama3", "tokenizer.json", "{1,3}", "{1,2}", "Split with another pattern"},
		{"llama2-generic", "tokenizer.json", `"Prepend"`, `"NFKC"`, "normalizer NFKC Replace"},
		{"deberta", "tokenizer_config.json", `"do_lower_case":false`, `"do_lower_case":true`, "do_lower_case"},
		{"bert", "vocab.txt", "[UNK]", "[OOV]", "lacks the unknown token"},
		{"gpt2", "vocab.json", `"~":`, `"tilde":`, "without the byte 0x7e"},
		{"gpt2", "vocab.json", `"<s>":0`, `"<s>":-4`, "has the id -4"},
		{"gpt2", "merges.txt", "0.2\n", "0.2\nq z\n", `merge of "q" and "z"`},
		{"gpt2", "merges.txt", "0.2\n", "0.2\nqz\n", "merges.txt is damaged"},
	} {
		t.Run(c.want, func(t *testing.T) {
			dir, _ := writeVariant(t, c.variant)
			path := filepath.Join(dir, c.file)
			write(t, path, strings.ReplaceAll(read(t, path), c.old, c.new))
			_, err := tokenizer.Load(dir)
			if err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), dir) {
				t.Errorf("got %v, want the folder and %q", err, c.want)
			}
		})
	}
}

func TestLoadTakesWindowsLineEnds(t *testing.T) {
	for name, file := range map[string]string{"gpt2": "merges.txt", "bert": "vocab.txt"} {
		dir, v := writeVariant(t, name)
		path := filepath.Join(dir, file)
		write(t, path, strings.ReplaceAll(read(t, path), "\n", "\r\n"))
		v.check(t, load(t, dir), awkwardTexts(t))
	}
}

func TestCopyFollowsLinksAndLeavesTheModel(t *testing.T) {
	for _, name := range []string{"gpt2-older-files", "roberta-saved", "distilbert-cased"} {
		blobs, v := writeVariant(t, name)
		from, to := t.TempDir(), filepath.Join(t.TempDir(), "new")
		files, err := os.ReadDir(blobs)
		must(t, err)
		for _, file := range files {
			must(t, os.Symlink(filepath.Join(blobs, file.Name()), filepath.Join(from, file.Name())))
		}
		must(t, tokenizer.Copy(from, to))
		must(t, os.RemoveAll(blobs))

		config := filepath.Join(to, "config.json")
		if _, err := os.Lstat(config); err == nil {
			t.Errorf("%s: the model's config.json was copied", name)
		}
		if content, ok := v.Files["config.json"]; ok {
			write(t, config, string(content))
		}
		v.check(t, load(t, to), awkwardTexts(t))
	}
}

func TestCopyNeedsAVocabulary(t *testing.T) {
	err := tokenizer.Copy(t.TempDir(), t.TempDir())
	if err == nil || !strings.Contains(err.Error(), "save_pretrained") {
		t.Errorf("got %v", err)
	}
}
