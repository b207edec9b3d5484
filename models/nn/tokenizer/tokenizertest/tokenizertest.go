// Package tokenizertest writes tiny tokenizers for the tiny models of tests.
package tokenizertest

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"reask/models/nn/tokenizer"
	"reask/models/nn/tokenizer/internal/bytelevel"
)

// Write puts a tokenizer that both tokenizer.Load and transformers read into
// dir, and returns its size. The same arguments give the same files.
//
// Any text can be encoded, and each of the words is one token, with or without a
// space before it. A word that the model would always split, such as "don't" or
// "Q:", is an error. The model types are:
//
//	gpt2                       all 256 bytes; <|endoftext|> is the last id
//	llama, qwen2, qwen3        all 256 bytes; <|endoftext|> <|im_start|> <|im_end|> are 0 to 2; a ChatML template
//	roberta                    all 256 bytes; <s> <pad> </s> <unk> are 0 to 3, <mask> is last
//	xlm-roberta                visible ASCII; <s> <pad> </s> <unk> are 0 to 3, <mask> is last
//	bert, distilbert, electra  visible ASCII, cased; [PAD] [UNK] [CLS] [SEP] [MASK] are 0 to 4
//	deberta-v2                 visible ASCII; [PAD] [CLS] [SEP] [UNK] are 0 to 3, [MASK] is last
//	t5                         visible ASCII; <pad> </s> <unk> are 0 to 2
func Write(dir, modelType string, words []string) (size int, err error) {
	var files map[string]string
	switch modelType {
	case "gpt2":
		files = bpeFiles(nil, words, "<|endoftext|>")
	case "roberta":
		files = bpeFiles([]string{"<s>", "<pad>", "</s>", "<unk>"}, words, "<mask>")
	case "bert", "distilbert", "electra":
		files = wordPieceFiles(words)
	case "llama", "qwen2", "qwen3":
		files = chatFiles(words)
	case "t5":
		files = unigramFiles([]string{"<pad>", "</s>", "<unk>"}, words)
	case "xlm-roberta":
		files = unigramFiles([]string{"<s>", "<pad>", "</s>", "<unk>"}, words)
	case "deberta-v2":
		files = unigramFiles([]string{"[PAD]", "[CLS]", "[SEP]", "[UNK]"}, words)
	default:
		return 0, fmt.Errorf("no tiny tokenizer for %q: use one of %v",
			modelType, slices.Sorted(maps.Keys(settings)))
	}
	files["tokenizer_config.json"] = settings[modelType] + "\n"

	if err := os.MkdirAll(dir, 0o777); err != nil {
		return 0, err
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o666); err != nil {
			return 0, err
		}
	}
	written, err := tokenizer.Load(dir)
	if err != nil {
		return 0, err
	}
	for _, word := range words {
		ids := written.IDs(" " + word)
		if len(ids) != 1 || len(written.IDs(word)) != 1 || strings.TrimSpace(written.Decode(ids)) != word {
			return 0, fmt.Errorf("%q cannot be one token of %s: "+
				"give its letters, digits and punctuation as separate words", word, modelType)
		}
	}
	return written.Size(), nil
}

var settings = map[string]string{
	"t5":          `{"tokenizer_class": "T5Tokenizer", "extra_ids": 0}`,
	"llama":       chatSettings("GPT2Tokenizer"),
	"qwen2":       chatSettings("Qwen2Tokenizer"),
	"qwen3":       chatSettings("Qwen2Tokenizer"),
	"gpt2":        `{"tokenizer_class": "GPT2Tokenizer"}`,
	"xlm-roberta": `{"tokenizer_class": "XLMRobertaTokenizer"}`,
	"deberta-v2":  `{"tokenizer_class": "DebertaV2Tokenizer"}`,
	"electra":     `{"tokenizer_class": "BertTokenizer", "do_lower_case": false}`,
	"roberta":     `{"tokenizer_class": "RobertaTokenizer"}`,
	"bert":        `{"tokenizer_class": "BertTokenizer", "do_lower_case": false}`,
	"distilbert":  `{"tokenizer_class": "DistilBertTokenizer", "do_lower_case": false}`,
}

func bpeFiles(first, words []string, last string) map[string]string {
	ids, merges := learnBPE(first, words)
	ids[last] = len(ids)
	return map[string]string{
		"vocab.json": toJSON(ids) + "\n",
		"merges.txt": strings.Join(append([]string{"#version: 0.2"}, merges...), "\n") + "\n",
	}
}

func toJSON(value any) string {
	text, _ := json.Marshal(value) // strings and numbers cannot fail
	return string(text)
}

func learnBPE(first, words []string) (ids map[string]int, merges []string) {
	ids, merges = map[string]int{}, []string{}
	add := func(piece string) {
		if _, ok := ids[piece]; !ok {
			ids[piece] = len(ids)
		}
	}
	for _, special := range first {
		add(special)
	}
	for b := range 256 {
		add(bytelevel.Letter(byte(b)))
	}

	// Each word is taken as far as the merges so far go, then given those it
	// lacks. They rank last, so they cannot break up an earlier word.
	ranks := map[string]int{}
	for _, word := range words {
		for _, form := range []string{word, " " + word} {
			var pieces []string
			for _, b := range []byte(form) {
				pieces = append(pieces, bytelevel.Letter(b))
			}
			for len(pieces) > 1 {
				at, known := firstMerge(pieces, ranks)
				if merge := pieces[at] + " " + pieces[at+1]; !known {
					ranks[merge] = len(merges)
					merges = append(merges, merge)
				}
				pieces = slices.Replace(pieces, at, at+2, pieces[at]+pieces[at+1])
				add(pieces[at])
			}
		}
	}
	return ids, merges
}

// firstMerge finds the neighbours with the lowest rank, or else the first two.
func firstMerge(pieces []string, ranks map[string]int) (at int, known bool) {
	lowest := len(ranks)
	for i := range len(pieces) - 1 {
		if rank, ok := ranks[pieces[i]+" "+pieces[i+1]]; ok && rank < lowest {
			at, lowest = i, rank
		}
	}
	return at, lowest < len(ranks)
}

func wordPieceFiles(words []string) map[string]string {
	pieces := []string{"[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"}
	for r := '!'; r <= '~'; r++ {
		pieces = append(pieces, string(r))
	}
	for _, r := range "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz" {
		pieces = append(pieces, "##"+string(r))
	}
	for _, word := range words {
		if !slices.Contains(pieces, word) {
			pieces = append(pieces, word)
		}
	}
	return map[string]string{"vocab.txt": strings.Join(pieces, "\n") + "\n"}
}

// unigramFiles gives all pieces one score, so the fewest win. The last of the specials is the unknown token.
func unigramFiles(specials, words []string) map[string]string {
	pieces := append(slices.Clone(specials), "▁")
	for r := '!'; r <= '~'; r++ {
		pieces = append(pieces, string(r))
	}
	for _, word := range words {
		if !slices.Contains(pieces, "▁"+word) {
			pieces = append(pieces, "▁"+word)
		}
	}
	var scored [][2]any
	for _, piece := range pieces {
		score := -1
		if piece == "[UNK]" {
			score = 0 // by which transformers finds DeBERTa's unknown token
		}
		scored = append(scored, [2]any{piece, score})
	}
	const layout = `{"version": "1.0", "added_tokens": [], "model": {"type": "Unigram", "unk_id": %d, "vocab": %s}}`
	return map[string]string{"tokenizer.json": fmt.Sprintf(layout+"\n", len(specials)-1, toJSON(scored))}
}
