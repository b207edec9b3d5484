package secret_test

import (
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
