package service

import (
	"errors"
	"strings"
	"testing"
)

func TestASecretIsblankedInEverySpelling(t *testing.T) {
	const key = "ab/cd+ef=&0123456789"
	for _, spelling := range []string{
		key,
		`ab\/cd\u002Bef\u003d\u00260123456789`,
		`ab\\\/cd\\u002bef=&0123456789`,
		"ab%2fcd%2Bef%3D%260123456789",
		"ab&#x2F;cd&#43;ef=&amp;0123456789",
	} {
		if got := blank("Wrong: "+spelling+" or "+spelling, "", key); got != "Wrong: *** or ***" {
			t.Errorf("%s became %q", spelling, got)
		}
	}
	const innocent = `Anything costs 100%25 &amp; \u00e9.`
	if got := (&Client{secrets: []string{key, "Anything"}}).Blank(innocent); got != innocent {
		t.Errorf("got %q", got)
	}
}

func FuzzBlank(f *testing.F) {
	f.Add(`\\u0041 %2F &amp;`, `\`)
	f.Fuzz(func(t *testing.T, before, after string) {
		const key = "sk/0123456789"
		if got := blank(before+` sk\/0123456789 `+after, key); strings.Contains(unescape(got), key) {
			t.Errorf("the key is in %q", got)
		}
	})
}

// The dialer's rule is called by itself, so nothing connects to these addresses.
func TestAPlainSecretStaysInPrivateNetworks(t *testing.T) {
	for address, private := range map[string]bool{
		"127.0.0.1:1": true, "[::1]:1": true, "10.1.2.3:1": true, "100.64.0.9:1": true, "[fd00::1]:1": true,
		"192.0.2.1:80": false, "[2001:db8::1]:80": false, "[::ffff:192.0.2.1]:80": false,
	} {
		if err := onlyPrivate("tcp", address, nil); errors.Is(err, errPlain) == private {
			t.Errorf("%s gives %v", address, err)
		}
	}
}
