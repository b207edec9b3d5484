// Package thought separates what a reasoning model says from what it thought first.
package thought

import (
	"regexp"
	"strings"
)

var (
	opening = regexp.MustCompile(`(?i)^(<(think|thinking|thought|reasoning)>|\[THINK\])`)
	closing = regexp.MustCompile(`(?i)</(think|thinking|thought|reasoning)>|\[/THINK\]`)
)

// Strip returns the text that follows a leading thought, without the space around it. Some chat templates
// open the thought in the prompt, so a closing tag ends a thought even where no tag has opened one.
// closed is false for a thought that never ends, which leaves no text.
func Strip(message string) (text string, closed bool) {
	text = strings.TrimSpace(message)
	if end := closing.FindStringIndex(text); end != nil && !quotesTags(text[:end[0]]) {
		text = strings.TrimSpace(text[end[1]:])
		if opening.MatchString(text) {
			return Strip(text)
		}
	}
	if opening.MatchString(text) {
		return "", false
	}
	return text, true
}

var laterOpening = regexp.MustCompile(`(?is)^.+(<(think|thinking|thought|reasoning)>|\[THINK\])`)

// quotesTags reports whether the text before a closing tag speaks about such tags, as in
// "Wrap it in <think> and </think>". A real thought has its opening tag first, or has none.
func quotesTags(before string) bool {
	return !opening.MatchString(before) && laterOpening.MatchString(before)
}
