// Package splits divides dialogues into parts, draws samples of them, and finds the training dialogues
// that overlap with a test set.
package splits

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"reask/internal/datasets"
	"reask/internal/metrics"
	"reask/internal/spool"
	"reask/schemas"
)

// HoldOut sets about a share (0 to 1) of the dialogues aside. It never separates two dialogues that have the same
// passage. The choice depends on the seed and not on the order of the dialogues, and both sides keep that order. If all
// the dialogues belong together, all are kept. Otherwise neither side is empty.
func HoldOut(dialogues spool.Dialogues, share float64, seed uint64) (kept, held spool.Dialogues) {
	ranks := groupRanks(dialogues, seed)
	sizes := map[uint64]int{}
	for _, rank := range ranks {
		sizes[rank]++
	}
	groups := slices.Sorted(maps.Keys(sizes))
	wanted := max(1, int(math.Round(share*float64(len(dialogues)))))
	firstKept := 0
	for count := 0; count < wanted && firstKept < len(groups)-1; firstKept++ {
		count += sizes[groups[firstKept]]
	}
	for i, dialogue := range dialogues {
		if ranks[i] < groups[firstKept] {
			held = append(held, dialogue)
		} else {
			kept = append(kept, dialogue)
		}
	}
	return kept, held
}

// Sample draws n dialogues and keeps their order. With the same seed, a larger
// sample contains a smaller one. It returns them all if n is not positive.
func Sample(dialogues spool.Dialogues, n int, seed uint64) spool.Dialogues {
	if n <= 0 || n >= len(dialogues) {
		return dialogues
	}
	ranks, order := make([]uint64, len(dialogues)), make([]int, len(dialogues))
	for i, dialogue := range dialogues {
		ranks[i], order[i] = hashRank("sample", seed, dialogue.ID), i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(ranks[a], ranks[b]) })
	slices.Sort(order[:n])
	sample := make(spool.Dialogues, n)
	for i := range sample {
		sample[i] = dialogues[order[i]]
	}
	return sample
}

// groupRanks gives each dialogue the lowest rank among the keys of its group.
// Dialogues that share a key are one group, and so are those linked through others.
func groupRanks(dialogues spool.Dialogues, seed uint64) []uint64 {
	lower := map[uint64]uint64{} // a union-find forest, in which each rank points to a lower one
	root := func(rank uint64) uint64 {
		for {
			next, found := lower[rank]
			if !found {
				return rank
			}
			further, found := lower[next]
			if found {
				lower[rank] = further
			}
			rank = next
		}
	}
	ranks := make([]uint64, len(dialogues))
	for i, dialogue := range dialogues {
		keys := groupKeys(dialogue.Read())
		ranks[i] = hashRank("hold out", seed, keys[0])
		for _, key := range keys[1:] {
			a := root(ranks[i])
			b := root(hashRank("hold out", seed, key))
			if a != b {
				lower[max(a, b)] = min(a, b)
			}
		}
	}
	for i := range ranks {
		ranks[i] = root(ranks[i])
	}
	return ranks
}

// groupKeys lists what ties a dialogue to others, and is never empty.
func groupKeys(dialogue schemas.Dialogue) []string {
	key := contentKey(dialogue)
	if key != "" {
		return []string{key}
	}
	first := dialogue[0]
	id := first.DialogueID
	if first.Format != schemas.CANARD {
		return []string{"id " + id}
	}
	// QuAC's dialogues come in pairs, X_0 and X_1, about one article.
	if strings.HasSuffix(id, "_0") || strings.HasSuffix(id, "_1") {
		id = id[:len(id)-2]
	}
	section := sectionKey(first)
	if section != "" {
		return []string{"id " + id, section}
	}
	return []string{"id " + id}
}

// contentKey identifies a dialogue's passage, or without one all that was said in it. Passages that change
// from turn to turn were retrieved from a corpus that all dialogues share, so they identify nothing.
// It is empty in the formats that are matched by their ids or their topics.
func contentKey(dialogue schemas.Dialogue) string {
	first := dialogue[0]
	if first.Passage != "" && datasets.HasOnePassage(dialogue) {
		return "passage " + strings.Join(strings.Fields(first.Passage), " ")
	}
	if first.Format != schemas.Dialogues && first.Format != schemas.CAsT && !first.Format.IsLog() {
		return ""
	}
	said := []string{metrics.Normalize(first.Title)}
	for _, earlier := range first.Context {
		said = append(said, metrics.Normalize(earlier.Question), metrics.Normalize(earlier.Answer))
	}
	for _, turn := range dialogue {
		said = append(said, metrics.Normalize(turn.Question), metrics.Normalize(turn.Answer))
	}
	return fmt.Sprintf("said %q", said)
}

// sectionKey stands in for the passage that CANARD leaves out, or is empty.
func sectionKey(turn schemas.Turn) string {
	if turn.Title == "" || turn.Section == "" {
		return ""
	}
	return fmt.Sprintf("section %q %q", turn.Title, turn.Section)
}

// hashRank is a random number fixed by its arguments. Each purpose has its own
// order, or a sample of the kept dialogues would lean towards the nearly held.
func hashRank(purpose string, seed uint64, key string) uint64 {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s\x00%d\x00%s", purpose, seed, key))
	return binary.BigEndian.Uint64(sum[:])
}
