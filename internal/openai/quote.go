package openai

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"reask/internal/secret"
)

const (
	omitted = "…"
	// A quotation is made of the beginning of what was said, which bounds the search for its words.
	searchedBytes, quotedRunes = 4000, 400
)

var (
	word      = regexp.MustCompile(`[\pL\pM\pN_]+`)
	omissions = regexp.MustCompile(omitted + `([^\pL\pN*]*` + omitted + `)+`)

	// serverWords are what complaints are made of. One of them alone gives nothing of a dialogue away.
	serverWords = strings.Fields(`a access an and are at be by does error exist failed for found has in invalid is it
		key limit model must no not of on or please rate request server that the this to too try was with you your`)
)

// quote makes one short line, for an error, of what a server said. Servers repeat keys and prompts, in whole, in part
// and with escapes. So the line lacks the secrets, and every word that may have come from the dialogue.
func quote(said string, secrets []string, dialogue string) string {
	said = secret.Blank(said, secrets...)
	said = said[:min(len(said), searchedBytes)]
	for decoded := secret.Unescape(said); decoded != said; decoded = secret.Unescape(said) {
		said = decoded
	}
	spoken := " " + strings.Join(word.FindAllString(strings.ToLower(dialogue), -1), " ") + " "
	words := word.FindAllString(strings.ToLower(said), -1)
	next := 0
	said = word.ReplaceAllStringFunc(said, func(found string) string {
		if next++; isEchoed(words, next-1, spoken) {
			return omitted
		}
		return found
	})
	said = strings.Join(strings.Fields(omissions.ReplaceAllString(said, omitted)), " ")
	return fmt.Sprintf("%.*s", quotedRunes, said)
}

// isEchoed reports whether one of a server's words may have come from the spoken ones, which spaces surround.
func isEchoed(words []string, i int, spoken string) bool {
	if i >= len(words) { // lower case can split a word differently
		return true
	}
	inPair := i > 0 && strings.Contains(spoken, " "+words[i-1]+" "+words[i]) ||
		i+1 < len(words) && strings.Contains(spoken, words[i]+" "+words[i+1]+" ")
	if inPair || slices.Contains(serverWords, words[i]) {
		return inPair
	}
	// A longer word counts as a part of another too, since a server may cut its echo anywhere.
	return strings.Contains(spoken, " "+words[i]+" ") || len(words[i]) > 3 && strings.Contains(spoken, words[i])
}
