package splits_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"reask/schemas"
)

func ids(dialogues []schemas.Dialogue) []string {
	var list []string
	for _, dialogue := range dialogues {
		list = append(list, dialogue[0].DialogueID)
	}
	return list
}

// numbered makes dialogues whose ids sort in file order.
func numbered(n int, passage func(i int) int) []schemas.Dialogue {
	dialogues := make([]schemas.Dialogue, n)
	for i := range dialogues {
		dialogues[i] = schemas.Dialogue{
			{DialogueID: fmt.Sprintf("%04d", i), Format: schemas.QuAC, Passage: fmt.Sprint("Passage ", passage(i))},
		}
	}
	return dialogues
}

func distinct(i int) int { return i }

func canardDialogue(id, title, section string) schemas.Dialogue {
	return schemas.Dialogue{{DialogueID: id, Format: schemas.CANARD, Title: title, Section: section}}
}

func TestHoldOutProperties(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		passages, share := 1+random.IntN(20), random.Float64()
		dialogues := numbered(random.IntN(40), func(int) int { return random.IntN(passages) })
		kept, held := holdOut(dialogues, share, seed)

		equal(t, "both sides together", slices.Sorted(slices.Values(append(ids(kept), ids(held)...))), ids(dialogues))
		equal(t, "shared passages", overlap(kept, held), nil)
		equal(t, "file order", slices.IsSorted(ids(kept)) && slices.IsSorted(ids(held)), true)
		several := slices.ContainsFunc(
			dialogues,
			func(d schemas.Dialogue) bool { return d[0].Passage != dialogues[0][0].Passage },
		)
		equal(t, "some are held", len(held) > 0, several)
		equal(t, "some are kept", len(kept) > 0, len(dialogues) > 0)

		random.Shuffle(len(dialogues), func(i, j int) { dialogues[i], dialogues[j] = dialogues[j], dialogues[i] })
		_, again := holdOut(dialogues, share, seed)
		equal(t, "held after shuffling", slices.Sorted(slices.Values(ids(again))), ids(held))
	}
}

func TestHoldOutFollowsShareAndSeed(t *testing.T) {
	dialogues := numbered(200, distinct)
	_, held := holdOut(dialogues, 0.05, 1)
	_, other := holdOut(dialogues, 0.05, 2)
	equal(t, "held", len(held), 10)
	equal(t, "the same with another seed", slices.Equal(ids(held), ids(other)), false)
}

func TestHoldOutKeepsCANARDTogether(t *testing.T) {
	// A chain: the first two by id, the next by section, the last by id again.
	chain := []string{"C_a_0", "C_a_1", "C_b_0", "C_b_1"}
	dialogues := []schemas.Dialogue{
		canardDialogue("C_a_0", "Tor", "Design"), canardDialogue("C_a_1", "Tor", "Use"),
		canardDialogue("C_c_0", "Mill", "Use"),
		canardDialogue("C_b_0", "Tor", "Use"), canardDialogue("C_b_1", "Tor", "Fall"),
	}
	for seed := range uint64(50) {
		kept, held := holdOut(dialogues, 0.5, seed)
		if !slices.Equal(ids(kept), chain) && !slices.Equal(ids(held), chain) {
			t.Fatalf("seed %d parts them into %q and %q", seed, ids(kept), ids(held))
		}
	}
}

func TestSampleIsNested(t *testing.T) {
	dialogues := numbered(30, distinct)
	var smaller []string
	for n := 1; n <= 30; n++ {
		sample := ids(sampleOf(dialogues, n, 1))
		lost := slices.ContainsFunc(smaller, func(id string) bool { return !slices.Contains(sample, id) })
		if len(sample) != n || lost || !slices.IsSorted(sample) {
			t.Fatalf("%d gives %q, after %q", n, sample, smaller)
		}
		smaller = sample
	}
	for _, n := range []int{-1, 0, 31} {
		equal(t, "all", sampleOf(dialogues, n, 1), dialogues)
	}
	equal(
		t,
		"the same with another seed",
		slices.Equal(ids(sampleOf(dialogues, 9, 1)), ids(sampleOf(dialogues, 9, 2))),
		false,
	)
}

func TestSampleIsIndependentOfHoldOut(t *testing.T) {
	dialogues := numbered(1000, distinct)
	for _, dialogue := range dialogues {
		dialogue[0].Format, dialogue[0].Passage = schemas.QReCC, "" // so that both rank by id
	}
	_, held := holdOut(dialogues, 0.5, 1)
	heldIDs := ids(held)
	both := slices.DeleteFunc(
		ids(sampleOf(dialogues, 500, 1)),
		func(id string) bool { return !slices.Contains(heldIDs, id) },
	)
	if len(both) < 218 || len(both) > 282 { // two independent halves share 250 ± 8
		t.Errorf("the halves share %d dialogues", len(both))
	}
}
