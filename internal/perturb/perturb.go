// Package perturb changes texts in ways that leave their meaning alone.
package perturb

import (
	"math/rand/v2"
	"slices"
	"unicode"
)

// touchedShare is the share of a text's letters that Meaningless changes.
const touchedShare = 0.1

// Meaningless turns the case of a tenth of the letters, and at least one, chosen
// at random. It doubles those that have no other case, and all of them for a reader
// that ignores case and so would see no edit.
func Meaningless(text string, caseCounts bool, random *rand.Rand) string {
	runes := []rune(text)
	var letters []int
	for i, r := range runes {
		if unicode.IsLetter(r) {
			letters = append(letters, i)
		}
	}
	random.Shuffle(len(letters), func(i, j int) { letters[i], letters[j] = letters[j], letters[i] })
	touched := letters[:min(len(letters), max(1, int(touchedShare*float64(len(letters))+0.5)))]
	slices.Sort(touched)

	var edited []rune
	for i, r := range runes {
		switch _, found := slices.BinarySearch(touched, i); {
		case !found:
			edited = append(edited, r)
		case caseCounts && unicode.ToUpper(r) != r:
			edited = append(edited, unicode.ToUpper(r))
		case caseCounts && unicode.ToLower(r) != r:
			edited = append(edited, unicode.ToLower(r))
		default:
			edited = append(edited, r, r)
		}
	}
	return string(edited)
}
