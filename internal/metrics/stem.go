package metrics

import "strings"

// stem is Porter's stemmer with the departures that NLTK makes by default,
// since rouge-score uses that one. The word is lower-case ASCII, and longer
// than three characters.
//
// The rules look at a stem's shape, its consonants and vowels written as c and
// v, and at its measure, the number of times that a consonant follows a vowel.
func stem(word string) string {
	if known, found := irregularStems[word]; found {
		return known
	}
	word = stripTense(stripPlural(word))
	if base, found := strings.CutSuffix(word, "y"); found && len(base) > 1 && hasShape(base, "c") {
		word = base + "i"
	}
	word = replaceSuffix(shortenCompound(word), derivedSuffixes, 1)
	return tidyEnding(stripResidue(word))
}

var irregularStems = map[string]string{
	"skies": "sky", "dying": "die", "lying": "lie", "tying": "tie",
	"news": "news", "howe": "howe", "proceed": "proceed", "exceed": "exceed", "succeed": "succeed",
	"inning": "inning", "innings": "inning", "outing": "outing", "outings": "outing",
	"canning": "canning", "cannings": "canning",
}

// The suffixes of Porter's steps 2, 3 and 4, with what replaces them.
var (
	compoundSuffixes = map[string]string{
		"ational": "ate", "ation": "ate", "ator": "ate", "tional": "tion",
		"enci": "ence", "anci": "ance", "izer": "ize", "ization": "ize",
		"bli": "ble", "biliti": "ble", "alism": "al", "aliti": "al",
		"entli": "ent", "eli": "e", "ousli": "ous", "ousness": "ous",
		"iveness": "ive", "iviti": "ive", "fulness": "ful", "fulli": "ful",
	}
	derivedSuffixes = map[string]string{
		"icate": "ic", "iciti": "ic", "ical": "ic", "alize": "al", "ative": "", "ful": "", "ness": "",
	}
	residualSuffixes = map[string]string{
		"al": "", "ance": "", "ence": "", "er": "", "ic": "", "able": "", "ible": "", "ant": "", "ement": "",
		"ment": "", "ent": "", "ou": "", "ism": "", "ate": "", "iti": "", "ous": "", "ive": "", "ize": "",
	}
)

// stripPlural is step 1a.
func stripPlural(word string) string {
	switch {
	case strings.HasSuffix(word, "sses"), strings.HasSuffix(word, "ies") && len(word) > 4:
		return word[:len(word)-2]
	case strings.HasSuffix(word, "ss"):
		return word
	}
	return strings.TrimSuffix(word, "s")
}

// stripTense is step 1b.
func stripTense(word string) string {
	if base, found := strings.CutSuffix(word, "ied"); found {
		if len(base) == 1 {
			return base + "ie"
		}
		return base + "i"
	}
	if base, found := strings.CutSuffix(word, "eed"); found {
		if measure(base) > 0 {
			return base + "ee"
		}
		return word
	}
	base, found := strings.CutSuffix(word, "ed")
	if !found {
		base, found = strings.CutSuffix(word, "ing")
	}
	if !found || !strings.Contains(shape(base), "v") {
		return word
	}

	last := len(base) - 1
	switch {
	case endsInAny(base, "at", "bl", "iz"):
		return base + "e"
	case last > 0 && base[last] == base[last-1] && hasShape(base, "c"):
		if endsInAny(base, "l", "s", "z") {
			return base
		}
		return base[:last]
	case isShort(base):
		return base + "e"
	}
	return base
}

// shortenCompound is step 2.
func shortenCompound(word string) string {
	if base, found := strings.CutSuffix(word, "alli"); found && measure(base) > 0 {
		word = base + "al"
	}
	// The l counts towards the measure, so that "geology" goes as "archaeology" does.
	if base, found := strings.CutSuffix(word, "logi"); found && measure(base+"l") > 0 {
		return base + "log"
	}
	return replaceSuffix(word, compoundSuffixes, 1)
}

// stripResidue is step 4.
func stripResidue(word string) string {
	if base, found := strings.CutSuffix(word, "ion"); found && measure(base) > 1 && endsInAny(base, "s", "t") {
		return base
	}
	return replaceSuffix(word, residualSuffixes, 2)
}

// tidyEnding is step 5.
func tidyEnding(word string) string {
	if base, found := strings.CutSuffix(word, "e"); found && measure(base) > 0 && !isShort(base) {
		word = base
	}
	if strings.HasSuffix(word, "ll") && measure(word) > 1 {
		return word[:len(word)-1]
	}
	return word
}

// replaceSuffix replaces the longest suffix that the table has, if what comes
// before it has at least the given measure. Shorter suffixes get no turn.
func replaceSuffix(word string, table map[string]string, minMeasure int) string {
	for start := range len(word) {
		if replacement, found := table[word[start:]]; found {
			if measure(word[:start]) < minMeasure {
				return word
			}
			return word[:start] + replacement
		}
	}
	return word
}

// isShort reports whether a stem is one short syllable, like "hop" or "us".
func isShort(base string) bool {
	return shape(base) == "vc" || measure(base) == 1 && hasShape(base, "cvc") && !endsInAny(base, "w", "x", "y")
}

// shape writes c for a consonant and v for a vowel. A y after a consonant is a vowel.
func shape(word string) string {
	kinds := make([]byte, len(word))
	for i := range kinds {
		kinds[i] = 'c'
		if strings.IndexByte("aeiou", word[i]) >= 0 || word[i] == 'y' && i > 0 && kinds[i-1] == 'c' {
			kinds[i] = 'v'
		}
	}
	return string(kinds)
}

func measure(word string) int { return strings.Count(shape(word), "vc") }

func hasShape(word, ending string) bool { return strings.HasSuffix(shape(word), ending) }

func endsInAny(word string, endings ...string) bool {
	for _, ending := range endings {
		if strings.HasSuffix(word, ending) {
			return true
		}
	}
	return false
}
