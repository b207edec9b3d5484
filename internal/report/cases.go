package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"

	"reask/internal/metrics"
	"reask/internal/ranking"
	"reask/schemas"
)

// These bound the size of a page.
const (
	casesShown   = 15 // wins, and as many losses, of each comparison
	turnsShown   = 12
	wordsShown   = 200
	passageShown = 3000 // characters
	hitsShown    = 3
	hitShown     = 160 // characters
)

// Case is a turn on which two systems differ.
type Case struct {
	Of            string // the comparison
	Metric        string
	Turn          schemas.Question
	Before, After schemas.Score
	Texts         map[string]string // of passages by their ids, as far as they are at hand
}

// Gain is by how much the score rose.
func (c Case) Gain() float64 { return c.After.Score - c.Before.Score }

// LargestChanges gives the places of a comparison's largest wins and losses, largest first.
// Both tables have a mark for each turn.
func LargestChanges(before, after []metrics.Mark) (kept []int) {
	gain := func(turn int) float64 { return after[turn].Score - before[turn].Score }
	var changed []int
	for turn := range after {
		if metrics.BothScored(before[turn], after[turn]) && math.Abs(gain(turn)) >= 1 {
			changed = append(changed, turn)
		}
	}
	slices.SortStableFunc(changed, func(a, b int) int { return cmp.Compare(math.Abs(gain(b)), math.Abs(gain(a))) })
	count := map[bool]int{}
	for _, turn := range changed {
		win := gain(turn) > 0
		if count[win] < casesShown {
			kept = append(kept, turn)
			count[win]++
		}
	}
	return kept
}

// History returns the turns just before the case's turn.
func (c Case) History() []schemas.Exchange {
	return c.Turn.History[max(0, len(c.Turn.History)-turnsShown):]
}

// IsSearch reports whether its outputs are rankings.
func (c Case) IsSearch() bool { return len(c.Turn.Judgements) > 0 }

// Move is what became of a relevant passage. A rank is from 1, and 0 if the passage was not among those found.
type Move struct {
	ID            string
	Before, After int
}

// Moved is the relevant passage that rose the most in a win, or fell the most in a loss.
func (c Case) Moved() (moved Move) {
	relevant := ranking.Relevant(c.Turn.Judgements)
	before := ranking.AsJudged(c.Before.Output().Ranked(), relevant)
	after := ranking.AsJudged(c.After.Output().Ranked(), relevant)
	nearness := func(rank int) float64 {
		if rank == 0 {
			return 0
		}
		return 1 / float64(rank)
	}
	largest := math.Inf(-1)
	for _, id := range relevant {
		move := Move{id, slices.Index(before, id) + 1, slices.Index(after, id) + 1}
		if size := (nearness(move.After) - nearness(move.Before)) * c.Gain(); size > largest {
			moved, largest = move, size
		}
	}
	return moved
}

// MovedPassage is the id of the passage that stands for what moved. Of a whole document, it is the passage that
// the better of the two searches put first.
func (c Case) MovedPassage() string {
	id, better := c.Moved().ID, c.After
	if c.Gain() < 0 {
		better = c.Before
	}
	for _, found := range better.Output().Ranked() {
		if found == id || ranking.DocumentOf(found) == id {
			return found
		}
	}
	return id
}

// Hit is a passage that a system found.
type Hit struct {
	ID, Text string
	Relevant bool
}

// Found returns the first passages of one side of the case.
func (c Case) Found(side schemas.Score) (hits []Hit) {
	ranked := side.Output().Ranked()
	for _, id := range ranked[:min(len(ranked), hitsShown)] {
		relevant := ranking.ReciprocalRank([]string{id}, c.Turn.Judgements) > 0
		hits = append(hits, Hit{id, shortened(c.Texts[id], hitShown), relevant})
	}
	return hits
}

// Shown lists the ids of the passages whose texts the page shows.
func (c Case) Shown() []string {
	ids := []string{c.MovedPassage()}
	for _, hit := range slices.Concat(c.Found(c.Before), c.Found(c.After)) {
		ids = append(ids, hit.ID)
	}
	return ids
}

// rank spells a rank of a Move.
func rank(place int) string {
	if place == 0 {
		return "not found"
	}
	return fmt.Sprint("rank ", place)
}

// Passage returns the beginning of the turn's passage.
func (c Case) Passage() string { return shortened(c.Turn.Passage, passageShown) }

// Stretch is some words of a rewrite, or of its question.
type Stretch struct {
	Text           string
	Added, Removed bool
}

// Changes marks the words in which an edited text differs from the original.
func Changes(original, edited string) (stretches []Stretch) {
	before, after := strings.Fields(original), strings.Fields(edited)
	if len(before)+len(after) > 2*wordsShown { // matching them is quadratic
		return []Stretch{{Text: shortened(edited, passageShown)}}
	}
	add := func(words []string, stretch Stretch) {
		if len(words) > 0 {
			stretch.Text = strings.Join(words, " ")
			stretches = append(stretches, stretch)
		}
	}
	// A query that repeats the question's words could also be matched with any later copy of them.
	if len(after) > len(before) && slices.Equal(before, after[:len(before)]) {
		add(before, Stretch{})
		add(after[len(before):], Stretch{Added: true})
		return stretches
	}
	done := 0
	for _, diff := range lcs.DiffLines(before, after) {
		add(before[done:diff.Start], Stretch{})
		add(before[diff.Start:diff.End], Stretch{Removed: true})
		add(after[diff.ReplStart:diff.ReplEnd], Stretch{Added: true})
		done = diff.End
	}
	add(before[done:], Stretch{})
	return stretches
}

func shortened(text string, longest int) string {
	if runes := []rune(text); len(runes) > longest {
		return string(runes[:longest-1]) + "…"
	}
	return text
}
