// Package pipelinetest writes a made-up task, with tiny models for it, on which
// a whole experiment runs in seconds.
//
// A passage gives a colour, a city, a pet and a food. The dialogue's title names
// one of these topics, and its question is only "what is it ?". The reader never
// sees titles, so it can answer only once a rewriter has named the topic.
package pipelinetest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"

	"reask/internal/seeded"
	"reask/internal/store"
	"reask/models/modeltest/tiny"
)

const vague = "what is it ?"

var (
	topics = []string{"colour", "city", "pet", "food"}
	values = [][]string{
		{"red", "blue", "green", "pink", "grey", "gold"},
		{"rome", "oslo", "lima", "kyiv", "bern", "doha"},
		{"cat", "dog", "fish", "frog", "mouse", "duck"},
		{"rice", "soup", "bread", "cake", "corn", "plum"},
	}
)

type dialogue struct {
	ID      string `json:"id"`
	Title   string `json:"title"`
	Passage string `json:"passage"`
	Turns   []turn `json:"turns"`
}

type turn struct {
	Question string   `json:"question"`
	Answers  []string `json:"answers"`
	Rewrite  string   `json:"rewrite,omitempty"`
}

func explicit(topic int) string { return "what is the " + topics[topic] + " ?" }

// Write fills a folder with the untrained models reader/, rewriter/, llama/ and t5/, and with:
//
//	explicit.jsonl  teaches a reader to answer explicit questions, and to give up on vague ones
//	fluent.jsonl    teaches a rewriter to copy, or one time in four to name a topic at random
//	train.jsonl     vague questions, for rewards
//	test.jsonl      more of them, on other passages
//	corpus.jsonl    a passage about each topic, for a retriever, and some that only the vague question finds
//	qrels.tsv       judges the topic's passage relevant to each vague question
//
// So no file shows a rewriter which topic is right: only a reward can.
func Write(dir string, dialogues int) error {
	common := strings.Fields("what is it the Title Question Rewrite Q A")
	words := slices.Concat(slices.Concat(values...), topics, common)
	r := seeded.Stream(0, "task")
	seen := map[string]bool{}
	file := func(name string, count int, turns func(topic int, answers []string) []turn) error {
		return store.Write(filepath.Join(dir, name+".jsonl"), func(out io.Writer) error {
			for i := range count {
				topic := i % len(topics)
				passage, answers := newPassage(r, seen)
				record := dialogue{fmt.Sprint(name, i), topics[topic], passage, turns(topic, answers)}
				err := json.NewEncoder(out).Encode(record)
				if err != nil {
					return err
				}
			}
			return nil
		})
	}
	asked := func(topic int, answers []string) []turn {
		return []turn{{Question: vague, Answers: answers[topic:][:1]}}
	}

	return errors.Join(
		// From the usual small weights, attention takes hundreds of steps to find the topic.
		tiny.Write(filepath.Join(dir, "reader"), tiny.Spec{Type: "roberta", Words: words, Gain: 6}),
		tiny.Write(filepath.Join(dir, "rewriter"), tiny.Spec{Type: "gpt2", Words: words, Gain: 10}),
		tiny.Write(filepath.Join(dir, "llama"), tiny.Spec{Type: "llama", Words: words, Gain: 10}),
		tiny.Write(filepath.Join(dir, "t5"), tiny.Spec{
			Type: "t5-1.1", Words: append(slices.Clip(words), "?"), Gain: 10,
		}),
		file("explicit", dialogues, func(_ int, answers []string) []turn {
			turns := []turn{{Question: vague, Answers: []string{}}}
			for topic := range topics {
				turns = append(turns, turn{Question: explicit(topic), Answers: answers[topic:][:1]})
			}
			return turns
		}),
		file("fluent", 4*dialogues, func(topic int, answers []string) []turn {
			turns := asked(topic, answers)
			if turns[0].Rewrite = vague; r.IntN(4) == 0 {
				turns[0].Rewrite = explicit(r.IntN(len(topics)))
			}
			return turns
		}),
		file("train", dialogues, asked),
		file("test", 48, asked),
		writeSearch(dir, map[string]int{"train": dialogues, "test": 48}),
	)
}

// writeSearch takes the number of dialogues in each file.
func writeSearch(dir string, files map[string]int) error {
	var corpus []object
	for i, topic := range topics {
		corpus = append(corpus,
			object{"_id": topic, "title": topic, "text": strings.Join(values[i], " ")},
			object{"_id": fmt.Sprint("other", i), "text": "nobody knows what" + strings.Repeat(" happened", i)})
	}
	qrels := "query-id\tcorpus-id\tscore\n"
	for _, name := range slices.Sorted(maps.Keys(files)) {
		for i := range files[name] {
			qrels += fmt.Sprintf("%s%d#1\t%s\t1\n", name, i, topics[i%len(topics)])
		}
	}
	return errors.Join(
		store.Write(filepath.Join(dir, "corpus.jsonl"), func(out io.Writer) error {
			return store.EncodeLines(out, corpus)
		}),
		store.WriteBytes(filepath.Join(dir, "qrels.tsv"), []byte(qrels)),
	)
}

// newPassage lists one value of each topic in any order, and returns them by topic.
func newPassage(r *rand.Rand, seen map[string]bool) (passage string, answers []string) {
	for passage == "" || seen[passage] {
		answers = make([]string, len(topics))
		var words []string
		for _, topic := range r.Perm(len(topics)) {
			answers[topic] = values[topic][r.IntN(len(values[topic]))]
			words = append(words, answers[topic])
		}
		passage = strings.Join(words, " ")
	}
	seen[passage] = true
	return passage, answers
}

// EveryStage is an experiment file for Write's folder. It trains too briefly to learn much.
const EveryStage = `name: tiny
seed: 1
precision: fp32
data:
  explicit: {train: explicit.jsonl}
  fluent: {train: fluent.jsonl}
  vague: {train: train.jsonl, test: test.jsonl, validation: 0.2}
readers:
  base: {from: reader, data: explicit, train: {epochs: 2, learning_rate: 0.003}}
rewriters:
  supervised:
    from: rewriter
    method: supervised
    data: fluent
    prompt: {max_tokens: 32}
    decoding: {beams: 2, max_tokens: 8}
    train: {epochs: 2, learning_rate: 0.005}
  augmented: {from: supervised, method: best-of, data: vague, reward: base, candidates: 3, train: {epochs: 1}}
  ppo: {from: augmented, method: ppo, data: vague, reward: base, train: {learning_rate: 0.001}}
systems:
  end-to-end: {reader: base}
  pipeline: {reader: base, rewriter: supervised}
  augmented: {reader: base, rewriter: augmented}
  rl: {reader: base, rewriter: ppo}
baseline: end-to-end
`
