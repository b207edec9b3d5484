package metrics

import (
	"hash/maphash"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
	"gonum.org/v1/gonum/stat"

	"reask/schemas"
)

// Copied reports whether a rewrite equals its question but for letter case and
// white space around or between the words.
func Copied(question, rewrite string) bool {
	return question == rewrite || folded(question) == folded(rewrite)
}

// CopyHash is the same for texts that are copies of each other, and almost surely for no others. It is never stored.
func CopyHash(text string) uint64 { return maphash.String(textSeed, folded(text)) }

// folded is the same for all the texts that are copies of each other.
func folded(text string) string {
	return strings.Map(func(r rune) rune {
		for unicode.SimpleFold(r) > r { // the cases of a letter form a ring, which this follows to the last
			r = unicode.SimpleFold(r)
		}
		return r
	}, strings.Join(fields(text), " "))
}

// longestEdited bounds a quadratic cost. No real question comes near it.
const longestEdited = 2000

// EditDistance counts the characters that a rewrite inserts, deletes or replaces.
// Like Copied, it ignores letter case and spacing.
func EditDistance(question, rewrite string) int {
	plain := func(text string) string {
		runes := []rune(lower(strings.Join(fields(text), " ")))
		return string(runes[:min(len(runes), longestEdited)])
	}
	return levenshtein.ComputeDistance(plain(question), plain(rewrite))
}

var pronouns = strings.Fields("he him his she her hers it its they them their theirs this that these those there")

// Kept is the share of a question's normalised words, other than pronouns, that a rewrite has too.
func Kept(question, rewrite string) float64 {
	words, rewritten := strings.Fields(Normalize(question)), strings.Fields(Normalize(rewrite))
	words = slices.DeleteFunc(words, func(word string) bool { return slices.Contains(pronouns, word) })
	all := len(words)
	lost := len(slices.DeleteFunc(words, func(word string) bool { return slices.Contains(rewritten, word) }))
	return 1 - float64(lost)/float64(max(all, 1))
}

// IsCopy is true of a row that was left as it is by choice, and not by a fallback.
func IsCopy(p schemas.Prediction) bool { return p.Fallback == "" && Copied(p.Question, p.Rewrite) }

// MeasureChanges averages over the rows.
func MeasureChanges(rows []schemas.Prediction) schemas.Changes {
	var all RewriteTally
	for _, row := range rows {
		all.Add(row)
	}
	return all.Changes()
}

// RewriteTally measures rewrites as they come, and keeps none of them.
type RewriteTally struct {
	rows, copies, distance int
	words, repeated        int
}

// Add takes in one more row.
func (t *RewriteTally) Add(row schemas.Prediction) {
	t.rows++
	if IsCopy(row) {
		t.copies++
	}
	if row.Rewrite != row.Question {
		t.distance += EditDistance(row.Question, row.Rewrite)
	}
	words := strings.Fields(Normalize(row.Rewrite))
	t.words += len(words)
	slices.Sort(words)
	t.repeated += len(words) - len(slices.Compact(words))
}

// Changes says how far the rewrites are from their questions.
func (t *RewriteTally) Changes() schemas.Changes {
	return schemas.Changes{
		CopyRate:     percent(float64(t.copies), t.rows),
		EditDistance: float64(t.distance) / float64(max(t.rows, 1)),
	}
}

// Wordiness says how long the rewrites are, and how much each repeats itself.
func (t *RewriteTally) Wordiness() schemas.Wordiness {
	return schemas.Wordiness{
		Words:      float64(t.words) / float64(max(t.rows, 1)),
		Repetition: percent(float64(t.repeated), t.words),
	}
}

// Correlation is Pearson's. It is nil where it says nothing: for under three
// points, or if either side is constant.
func Correlation(x, y []float64) *float64 {
	const rounding = 1e-9
	if len(x) < 3 || math.Min(stat.StdDev(x, nil), stat.StdDev(y, nil)) < rounding {
		return nil
	}
	return new(stat.Correlation(x, y, nil))
}
