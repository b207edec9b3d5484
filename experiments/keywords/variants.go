package main

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"reask/internal/seeded"
	"reask/schemas"
)

// The public dialogues keep to one topic, and have short answers. An assistant's do neither, so the sets vary them.
func makeSets(dir string) ([]set, error) {
	s := &sources{dir: dir}
	corpus := s.corpus("retrieval/quac/corpus.jsonl.gz")
	quac := s.canard("canard/train.joinable.json", s.judgements("retrieval/quac/qrels/train.tsv.gz"))
	answers := answersAsPassages(slices.Concat(quac, s.canard("canard/dev.json", nil)))
	isOpen := func(d schemas.Dialogue) bool { return d[0].Domain == "wikipedia" } // other domains have other terms
	coqa := slices.DeleteFunc(s.dialogues("coqa/dev.rebuilt.json"), func(d schemas.Dialogue) bool { return !isOpen(d) })
	doqa := reading("doqa", s.dialogues("doqa/cooking.json"))
	sets := []set{s.doc2dial(), s.qrecc(), reading("coqa", coqa)}
	if s.err != nil {
		return nil, s.err
	}
	sets[2].corpus = slices.Concat(sets[2].corpus, corpus) // a hundred articles would be too easy to tell apart
	return append(sets,
		set{"quac", vary("quac", quac, 1), corpus},
		set{"quac-shifting", vary("shifting", quac, 3), corpus},
		set{"quac-long", vary("long", withLongAnswers(quac, corpus), 2), corpus},
		set{"answers", vary("answers", answers.dialogues, 3), answers.corpus},
		set{"doqa", vary("doqa", doqa.dialogues, 2), doqa.corpus},
		set{"doqa-long", vary("doqa-long", withLongAnswers(doqa.dialogues, doqa.corpus), 2), doqa.corpus},
	), nil
}

// answersAsPassages makes each answer a passage of its own, under its dialogue's title.
func answersAsPassages(dialogues []dialogue) (own set) {
	for _, d := range dialogues {
		d.turns = slices.Clone(d.turns)
		for i, t := range d.turns {
			d.turns[i].relevant = nil
			if t.answer != "" {
				id := fmt.Sprint(d.id, "-", i)
				d.turns[i].relevant = []string{id}
				own.corpus = append(own.corpus, schemas.Passage{ID: id, Title: d.title, Text: t.answer})
			}
		}
		own.dialogues = append(own.dialogues, d)
	}
	return own
}

// withLongAnswers has each answer be its whole passage. It leaves out the turns whose passage has been given already,
// since nobody asks for what they have just read.
func withLongAnswers(dialogues []dialogue, corpus []schemas.Passage) (long []dialogue) {
	texts := map[string]string{}
	for _, passage := range corpus {
		texts[passage.ID] = passage.Text
	}
	for _, d := range dialogues {
		var turns []turn
		given := map[string]bool{}
		for i, t := range d.turns {
			if len(t.relevant) > 0 && !given[t.relevant[0]] {
				t.answer, given[t.relevant[0]] = texts[t.relevant[0]], true
			} else if i > 0 {
				continue
			}
			turns = append(turns, t)
		}
		d.turns = turns
		long = append(long, d)
	}
	return long
}

// How often a dialogue or a question is varied in each way.
const (
	titledShare    = 0.15 // keeps its titles
	lowerCaseShare = 0.3  // has its questions in lower case
	rewrittenShare = 0.2  // is asked as people rewrote it, and so stands alone
)

// vary joins up to so many dialogues of one part into one, so that its topic shifts.
func vary(name string, dialogues []dialogue, mostTopics int) (varied []dialogue) {
	random := seeded.Stream(1, "vary", name)
	for _, part := range []string{schemas.TrainPart, schemas.ValidationPart} {
		rest := slices.DeleteFunc(slices.Clone(dialogues), func(d dialogue) bool { return d.part != part })
		random.Shuffle(len(rest), func(i, j int) { rest[i], rest[j] = rest[j], rest[i] })
		for len(rest) > 0 {
			topics := min(len(rest), 1+random.IntN(mostTopics))
			varied = append(varied, join(rest[:topics], random))
			rest = rest[topics:]
		}
	}
	return varied
}

// join asks the first question about each topic as people rewrote it, since nothing else would name the topic.
func join(topics []dialogue, random *rand.Rand) dialogue {
	joined := dialogue{id: topics[0].id, part: topics[0].part}
	if len(topics) == 1 && random.Float64() < titledShare {
		joined.title, joined.section = topics[0].title, topics[0].section
	}
	lowerCase := random.Float64() < lowerCaseShare
	for _, topic := range topics {
		for i, t := range topic.turns {
			if i == 0 && joined.title == "" || random.Float64() < rewrittenShare {
				t.question = cmp.Or(t.rewrite, t.question)
			}
			if lowerCase {
				t.question = strings.ToLower(t.question)
			}
			joined.turns = append(joined.turns, t)
		}
	}
	return joined
}
