package reader

import (
	"math"
	"strings"
)

// spans is what a window's logits say of all the answers that it may give. Those start in its
// central stretch, have at most a number of tokens, and neither start nor end on a blank one.
type spans struct {
	best   stretch // of the passage's tokens; of equals, the one that starts and then ends first
	score  float32 // its start and end logit together; -Inf if there is no answer at all
	logSum float64 // the log of the summed exponentials of all answers' scores
}

// ending sums up some tokens as ends of an answer.
type ending struct {
	token int     // the first that has the highest logit
	logit float32 // of that
	sum   float64 // of the exponentials of all their logits, less the window's highest
}

func (a ending) join(later ending) ending {
	sum := a.sum + later.sum
	if later.logit > a.logit {
		a = later
	}
	a.sum = sum
	return a
}

// searchSpans takes time in proportion to the window, whatever the longest answer.
func (w window) searchSpans(passage string, starts, ends []float32, longest int) spans {
	never := float32(math.Inf(-1))
	highestStart, highestEnd := never, never
	for token := w.central.start; token < w.shown.end; token++ {
		highestStart = max(highestStart, starts[w.position(token)])
		highestEnd = max(highestEnd, ends[w.position(token)])
	}
	endings := make([]ending, w.shown.end-w.central.start)
	for i := range endings {
		token := w.central.start + i
		endings[i] = ending{token: token, logit: never}
		if !w.blank(passage, token) {
			logit := ends[w.position(token)]
			endings[i] = ending{token, logit, math.Exp(float64(logit) - float64(highestEnd))}
		}
	}

	found, sum := spans{score: never}, 0.0
	for i, end := range joinRuns(endings, longest)[:w.central.len()] {
		first := w.central.start + i
		if endings[i].logit == never {
			continue // it is blank
		}
		start := starts[w.position(first)]
		sum += math.Exp(float64(start)-float64(highestStart)) * end.sum
		if start+end.logit > found.score {
			found.best, found.score = stretch{first, end.token + 1}, start+end.logit
		}
	}
	found.logSum = math.Inf(-1)
	if sum > 0 {
		found.logSum = float64(highestStart) + float64(highestEnd) + math.Log(sum)
	}
	return found
}

// joinRuns joins each ending with those after it, up to this many in all. With the list cut into blocks of
// that length, a run is the tail of one block and the head of the next (van Herk 1992). Unlike a running
// sum this subtracts nothing, so a large term that has left the run leaves no rounding behind.
func joinRuns(endings []ending, length int) []ending {
	heads := make([]ending, len(endings)) // from the start of its block to each
	for i, e := range endings {
		heads[i] = e
		if i%length != 0 {
			heads[i] = heads[i-1].join(e)
		}
	}
	runs := make([]ending, len(endings))
	var tail ending // from each to the end of its block
	for i := len(endings) - 1; i >= 0; i-- {
		if (i+1)%length == 0 || i == len(endings)-1 {
			tail = endings[i]
		} else {
			tail = endings[i].join(tail)
		}
		runs[i] = tail
		if last := min(i+length, len(endings)) - 1; last/length != i/length {
			runs[i] = tail.join(heads[last])
		}
	}
	return runs
}

// mayGive reports whether these tokens of the passage, which are shown and few enough, are one of the window's answers.
func (w window) mayGive(passage string, tokens stretch) bool {
	central := w.central.start <= tokens.start && tokens.start < w.central.end
	return central && tokens.len() > 0 && !w.blank(passage, tokens.start) && !w.blank(passage, tokens.end-1)
}

func (w window) blank(passage string, token int) bool {
	return strings.TrimSpace(passage[w.passage[token].Start:w.passage[token].End]) == ""
}
