package secret

import (
	"html"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

// Blanked stands in the place of a secret.
const Blanked = "***"

// Blank removes secrets from what a server said, however JSON, HTML or a URL has spelled them.
// A text that holds no secret is returned as it is. Any other may come back with its escapes decoded.
func Blank(text string, secrets ...string) string {
	for _, secret := range secrets {
		if secret == "" {
			continue
		}
		text = strings.ReplaceAll(text, secret, Blanked)
		text = strings.ReplaceAll(text, url.QueryEscape(secret), Blanked)
		// A gateway quotes its provider's JSON within its own, so escapes may lie within escapes.
		for last, decoded := text, Unescape(text); decoded != last; last, decoded = decoded, Unescape(decoded) {
			if strings.Contains(decoded, secret) {
				decoded = strings.ReplaceAll(decoded, secret, Blanked)
				text = decoded
			}
		}
	}
	return text
}

var escape = regexp.MustCompile(`\\u[0-9a-fA-F]{4}|\\[\\/"'nrt]|%[2-7][0-9a-fA-F]|&#?\w{2,6};`)

// Unescape decodes one layer of the escapes of JSON, HTML and URLs, wherever they stand in a text.
func Unescape(text string) string {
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

// BlankContent is Blank for a model's reply or a passage. It leaves alone a secret that could be an ordinary word.
func BlankContent(text string, secrets ...string) string {
	for _, secret := range secrets {
		if !placeholder.MatchString(secret) {
			text = Blank(text, secret)
		}
	}
	return text
}
