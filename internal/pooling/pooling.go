// Package pooling has the rules for a pool: the first results of all systems for a turn, each graded once.
//
// A pool knows a passage by its id and its content. Two searches may number their passages alike, and a search may
// return other text under an id from one night to the next.
package pooling

import (
	"cmp"
	"slices"
	"strings"

	"reask/internal/ranking"
	"reask/internal/store"
	"reask/schemas"
)

// Top returns the hits of an output that enter a pool.
func Top(output schemas.Output) []schemas.Hit {
	hits := output.Hits
	if hits == nil { // the stored form has only ids
		for _, id := range output.Ranked() {
			hits = append(hits, schemas.Hit{ID: id})
		}
	}
	return slices.Clone(hits[:min(len(hits), schemas.PoolDepth)])
}

// ContentOf returns the digest by which a pool knows a text.
func ContentOf(text string) string { return store.DigestOf(text)[:16] }

// EntryOf returns a hit's entry in a pool, with the text to grade. corpus has the passages that are at hand, by id.
// The text is the corpus's if the hit has none, or has most of that text, so that all searches over one corpus share
// a grade. A hit that is a small chunk of its document is graded by itself.
func EntryOf(hit schemas.Hit, corpus map[string]schemas.Passage) (entry schemas.Pooled, text string, found bool) {
	text = hit.Text
	passage, inCorpus := corpus[hit.ID]
	isMost := 2*len(hit.Text) >= len(passage.Text) && strings.Contains(passage.Whole(), hit.Text)
	inCorpus = inCorpus && (hit.Text == "" || isMost)
	if inCorpus {
		text = passage.Whole()
	}
	entry = schemas.Pooled{Passage: hit.ID, Content: ContentOf(text), InCorpus: inCorpus, Grade: schemas.Ungraded}
	return entry, text, inCorpus || text != ""
}

func compare(a, b schemas.Pooled) int {
	return cmp.Or(cmp.Compare(a.Passage, b.Passage), cmp.Compare(a.Content, b.Content))
}

// Join returns one entry for each passage of some pools, sorted so that the order tells of no system.
// Where several pools have a passage, the first that has a grade for it wins.
func Join(pools ...[]schemas.Pooled) []schemas.Pooled {
	all := slices.Concat(pools...)
	lacksGrade := func(entry schemas.Pooled) int { return -min(entry.Grade, 0) }
	slices.SortStableFunc(all, func(a, b schemas.Pooled) int {
		return cmp.Or(compare(a, b), cmp.Compare(lacksGrade(a), lacksGrade(b)))
	})
	return slices.CompactFunc(all, schemas.Pooled.Is)
}

// Entries returns the pool's entry for each of an output's first hits. A hit that the pool lacks is Ungraded.
func Entries(pool []schemas.Pooled, output schemas.Output) []schemas.Pooled {
	var entries []schemas.Pooled
	for _, hit := range Top(output) {
		own, _, _ := EntryOf(hit, nil)
		place := slices.IndexFunc(pool, own.Is)
		if place < 0 {
			place = slices.IndexFunc(pool, func(entry schemas.Pooled) bool {
				return entry.Passage == hit.ID && entry.InCorpus
			})
		}
		if place >= 0 {
			own = pool[place]
		}
		entries = append(entries, own)
	}
	return entries
}

// Measures are the scores of one system on one turn, from 0 to 1. All are 0 if nothing relevant was found.
type Measures struct {
	NDCG   float64 // against the best order of the pool
	Recall float64 // of the pool's relevant passages
	MRR    float64
}

// Measure scores a system's first results by the grades that the pool has for them.
// It reports false if one of the results has no grade, since that is not known to be irrelevant.
func Measure(pool, results []schemas.Pooled) (Measures, bool) {
	name := func(entry schemas.Pooled) string { return entry.Passage + " " + entry.Content }
	var judgements []schemas.Judgement
	graded := map[string]bool{}
	for _, entry := range pool {
		graded[name(entry)] = entry.Grade != schemas.Ungraded
		if entry.IsRelevant() {
			judgements = append(judgements, schemas.Judgement{Passage: name(entry), Grade: 1})
		}
	}
	var ranked []string
	for _, entry := range results {
		if !graded[name(entry)] {
			return Measures{}, false
		}
		ranked = append(ranked, name(entry))
	}
	return Measures{
		NDCG:   ranking.NDCG(ranked, judgements, schemas.PoolDepth),
		Recall: ranking.Recall(ranked, judgements, schemas.PoolDepth),
		MRR:    ranking.ReciprocalRank(ranked, judgements),
	}, true
}
