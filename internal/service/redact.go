package service

import (
	"fmt"
	"html"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	omitted = "…"
	// A quotation is made of the beginning of what was said, which bounds the search for its words.
	searchedBytes, quotedRunes = 4000, 400
)

var (
	word      = regexp.MustCompile(`[\pL\pM\pN_]+`)
	omissions = regexp.MustCompile(omitted + `([^\pL\pN*]*` + omitted + `)+`)

	// serverWords are what complaints are made of. One of them alone gives nothing private away.
	serverWords = strings.Fields(`a access an and are at be by does error exist failed for found has in invalid is it
		key limit model must no not of on or please rate request server that the this to too try was with you your`)
)

// Quote makes one short line, for an error, of what a server said. Servers repeat keys and requests, in whole, in part
// and with escapes. So the line lacks the secrets, and every word that may have come from the private text.
func (c *Client) Quote(said, private string) string {
	said = blank(said, c.secrets...)
	said = said[:min(len(said), searchedBytes)]
	for decoded := unescape(said); decoded != said; decoded = unescape(said) {
		said = decoded
	}
	spoken := " " + strings.Join(word.FindAllString(strings.ToLower(private), -1), " ") + " "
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

// blanked stands in the place of a secret.
const blanked = "***"

// blank removes secrets from what a server said, however JSON, HTML or a URL has spelled them.
// A text that holds no secret is returned as it is. Any other may come back with its escapes decoded.
func blank(text string, secrets ...string) string {
	for _, secret := range secrets {
		if secret == "" {
			continue
		}
		text = strings.ReplaceAll(text, secret, blanked)
		text = strings.ReplaceAll(text, url.QueryEscape(secret), blanked)
		// A gateway quotes its provider's JSON within its own, so escapes may lie within escapes.
		for last, decoded := text, unescape(text); decoded != last; last, decoded = decoded, unescape(decoded) {
			if strings.Contains(decoded, secret) {
				decoded = strings.ReplaceAll(decoded, secret, blanked)
				text = decoded
			}
		}
	}
	return text
}

var escape = regexp.MustCompile(`\\u[0-9a-fA-F]{4}|\\[\\/"'nrt]|%[2-7][0-9a-fA-F]|&#?\w{2,6};`)

// unescape decodes one layer of the escapes of JSON, HTML and URLs, wherever they stand in a text.
func unescape(text string) string {
	return escape.ReplaceAllStringFunc(text, func(found string) string {
		switch {
		case found[0] == '&':
			return html.UnescapeString(found)
		case found[0] == '%' || found[1] == 'u':
			code, _ := strconv.ParseUint(strings.TrimLeft(found, `%\u`), 16, 16) // the pattern has only such digits
			return string(rune(code))
		case strings.Contains("nrt", found[1:]):
			return " "
		}
		return found[1:]
	})
}

// placeholder matches what people give a server that takes any key, such as "none" or "anything".
var placeholder = regexp.MustCompile(`^(.{0,7}|[A-Za-z]{8,11})$`)

// Blank removes the client's secrets from the content of a reply, before that is used or stored.
// It leaves alone a secret that could be an ordinary word.
func (c *Client) Blank(content string) string {
	for _, secret := range c.secrets {
		if !placeholder.MatchString(secret) {
			content = blank(content, secret)
		}
	}
	return content
}
