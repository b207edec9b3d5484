package secret_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"reask/internal/secret"
	"reask/internal/secret/secrettest"
)

func version(name string) string { return "projects/p/secrets/" + name + "/versions/1" }

func TestEachSourceGivesItsOwnSecret(t *testing.T) {
	secrettest.Serve(t, map[string]string{version("a"): "first\n", version("b"): "second", version("void"): "\n"})
	t.Setenv("SET", " local\n")
	t.Setenv("UNSET", "")
	for source, want := range map[secret.Source]string{
		{}:                                    "",
		{Env: "SET", Version: version("a")}:   "local",
		{Env: "UNSET", Version: version("a")}: "first",
		{Env: "UNSET", Version: version("b")}: "second",
		{Version: version("b")}:               "second",
	} {
		if got, err := source.Read(); got != want || err != nil || os.Getenv("UNSET") != "" {
			t.Errorf("%#v gives %q and %v, want %q", source, got, err, want)
		}
	}
	for source, want := range map[secret.Source]string{
		{Env: "UNSET"}:                              "UNSET is unset",
		{Version: version("void")}:                  "is empty",
		{Version: version("absent")}:                "secretAccessor",
		{Setting: "key", Version: "hidden"}:         "key_secret takes",
		{Setting: "key", Env: "sk-hidden"}:          "key_env takes",
		{Env: "gsk_hidden0123456789abcdef0123456"}:  "env takes",
		{Env: "AIza_hidden_0123456789_Abcdef_0123"}: "env takes",
	} {
		_, err := source.Read()
		if said := fmt.Sprint(err); !strings.Contains(said, want) || strings.Contains(said, "hidden") {
			t.Errorf("%#v gives %v, want %q", source, err, want)
		}
	}
}

func TestOnlySecretManagerReachesWorkers(t *testing.T) {
	for source, refused := range map[secret.Source]bool{
		{}: false, {Env: "KEY"}: true, {Env: "KEY", Version: version("a")}: false,
	} {
		if err := source.CheckRemote(); (err != nil) != refused {
			t.Errorf("%#v gives %v", source, err)
		}
	}
}

func TestASecretIsBlankedInEverySpelling(t *testing.T) {
	const key = "ab/cd+ef=&0123456789"
	for _, spelling := range []string{
		key,
		`ab\/cd\u002Bef\u003d\u00260123456789`,
		`ab\\\/cd\\u002bef=&0123456789`,
		"ab%2fcd%2Bef%3D%260123456789",
		"ab&#x2F;cd&#43;ef=&amp;0123456789",
	} {
		if got := secret.Blank("Wrong: "+spelling+" or "+spelling, "", key); got != "Wrong: *** or ***" {
			t.Errorf("%s became %q", spelling, got)
		}
	}
	const innocent = `Anything costs 100%25 &amp; \u00e9.`
	if got := secret.BlankContent(innocent, key, "Anything"); got != innocent {
		t.Errorf("got %q", got)
	}
}

func FuzzBlank(f *testing.F) {
	f.Add(`\\u0041 %2F &amp;`, `\`)
	f.Fuzz(func(t *testing.T, before, after string) {
		const key = "sk/0123456789"
		if got := secret.Blank(before+` sk\/0123456789 `+after, key); strings.Contains(secret.Unescape(got), key) {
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
		if err := secret.OnlyPrivate("tcp", address, nil); errors.Is(err, secret.ErrPlain) == private {
			t.Errorf("%s gives %v", address, err)
		}
	}
}
