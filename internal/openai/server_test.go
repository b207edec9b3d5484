package openai

import (
	"bytes"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"reask/internal/openai/openaitest"
	"reask/internal/secret"
	"reask/internal/service"
	"reask/schemas"
)

const (
	keyVariable = "REASK_TEST_KEY"
	testKey     = "made-up/key-0123456789"
)

func withKey(t *testing.T, url, key string) Server {
	t.Setenv(keyVariable, key)
	return basics{url, "m", keyVariable}.server()
}

type basics struct{ url, model, keyEnv string }

func (b basics) server() Server {
	return Server{URL: b.url, Model: b.model, Auth: service.Auth{Key: secret.Source{Setting: "key", Env: b.keyEnv}}}
}

func TestCheck(t *testing.T) {
	for _, given := range []basics{
		{exampleURL, "m", ""},
		{"https://models.example/openai/deployments/d?api-version=2024-10-21", "m", "AZURE_OPENAI_API_KEY_FOR_TEAM_2"},
		{"http://vllm.serving.svc:8000/v1/", "m", "our_key"},
		{"http://192.0.2.1/v1", "m", ""},
	} {
		must(t, given.server().Check())
	}
	for given, want := range map[basics]string{
		{"localhost:8080/v1", "m", ""}:                         "http or https",
		{"http:///v1", "m", ""}:                                "http or https",
		{exampleURL + "#hidden", "m", ""}:                      "http or https",
		{"https://me:hidden@localhost/v1", "m", ""}:            "key_env",
		{exampleURL + "?api-version=1&key=hidden", "m", ""}:    "key_env",
		{exampleURL + "?key=hidden;", "m", ""}:                 "key_env",
		{exampleURL + "/chat/completions/", "m", ""}:           "ends before",
		{exampleURL, " ", ""}:                                  "needs a model",
		{exampleURL, "m", "sk-hidden"}:                         "name of an environment variable",
		{exampleURL, "m", "$hidden"}:                           "name of an environment variable",
		{exampleURL, "m", "gsk_hidden0123456789abcdef0123456"}: "name of an environment variable",
		{exampleURL, "m", "AIza_hidden_0123456789_Abcdef_012"}: "name of an environment variable",
		{"http://192.0.2.1/v1", "m", "KEY"}:                    "use https",
	} {
		err := given.server().Check()
		wantError(t, err, want)
		if strings.Contains(err.Error(), "hidden") {
			t.Errorf("a secret is repeated: %v", err)
		}
	}
}

func TestOpenRefusesWhatCannotWork(t *testing.T) {
	url := openaitest.NewServer(t, shout).URL
	for _, key := range []string{"", " \n", "Bearer " + testKey} {
		_, err := Open(withKey(t, url, key), service.Limits{}, service.Cache{})
		wantError(t, err, keyVariable, "set it to the")
	}
	for _, limits := range []service.Limits{
		{PerMinute: -1}, {PerMinute: math.NaN()}, {Parallel: -1}, {Retries: -1}, {Timeout: -1},
	} {
		_, err := Open(at(url), limits, service.Cache{})
		wantError(t, err, "must be")
	}
}

func TestOnlyTheNamedKeyIsSent(t *testing.T) {
	mock, other := openaitest.NewServer(t, shout), openaitest.NewServer(t, shout)
	t.Setenv("OPENAI_API_KEY", "ambient")
	t.Setenv("OPENAI_BASE_URL", other.URL)
	ask(t, open(t, at(mock.URL), service.Limits{}, service.Cache{}), questions("a"))
	ask(t, open(t, withKey(t, mock.URL, testKey+"\n"), service.Limits{}, service.Cache{}), questions("a"))
	wantReceived(t, other, 0)
	received := mock.Received()
	if received[0].Authorization != "" || received[1].Authorization != "Bearer "+testKey {
		t.Errorf("got %+v", received)
	}
}

func TestHeadersAreSettingsAndTheirSecretsComeFromVariables(t *testing.T) {
	const second = "gateway-token-0123456789"
	mock := openaitest.NewServer(t, func([]schemas.Message) string { return "It is " + second })
	mock.Imitate(openaitest.Ways{KeyHeader: "api-key"})
	mock.RequireKey(testKey)
	server := withKey(t, mock.URL, testKey)
	_, err := open(t, server, service.Limits{}, service.Cache{}).Ask(t.Context(), questions("a"))
	wantError(t, err, "key_header")

	t.Setenv("GATEWAY", "Bearer "+second)
	server.KeyHeader = "api-key"
	server.Headers = map[string]string{"X-Team": "search"}
	server.SecretHeaders = map[string]secret.Source{"Gateway-Auth": {Env: "GATEWAY"}}
	reply := ask(t, open(t, server, service.Limits{}, service.Cache{}), questions("a"))[0]
	sent := mock.Answered()[0].Header
	if sent.Get("Authorization") != "" || sent.Get("X-Team") != "search" ||
		sent.Get("Gateway-Auth") != "Bearer "+second || reply.Text != "It is ***" {
		t.Errorf("sent %v, and got %+v", sent, reply)
	}

	for want, mistaken := range map[string]service.Auth{
		"secret_headers": {Headers: map[string]string{"Api-Key": "hidden"}},
		"line break":     {Headers: map[string]string{"Team": "hidden\n"}},
		"add key_env":    {KeyHeader: "api-key"},
		"header's name":  {Key: server.Key, KeyHeader: "api-key: hidden"},
		"given twice":    {Key: server.Key, SecretHeaders: map[string]secret.Source{"authorization": {Env: "A"}}},
		"{env: ":         {SecretHeaders: map[string]secret.Source{"Auth": {}}},
	} {
		err := Server{URL: mock.URL, Model: "m", Auth: mistaken}.Check()
		if wantError(t, err, want); strings.Contains(err.Error(), "hidden") {
			t.Errorf("a secret is repeated: %v", err)
		}
	}
}

func TestVersionIsSent(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, r.URL.String(), http.StatusNotFound)
	}))
	defer server.Close()
	client := open(t, at(server.URL+"/d/?api-version=7"), service.Limits{}, service.Cache{})
	_, err := client.Ask(t.Context(), questions("a"))
	wantError(t, err, "/d/chat/completions?api-version=7")
}

func TestRedirectsAreNotFollowed(t *testing.T) {
	other := openaitest.NewServer(t, shout)
	server, _ := canned(t, http.StatusTemporaryRedirect, "", "Location", other.URL+"/chat/completions")
	client := open(t, withKey(t, server.URL, testKey), service.Limits{Retries: 3}, service.Cache{})
	_, err := client.Ask(t.Context(), questions("a"))
	wantError(t, err, "redirects")
	wantReceived(t, other, 0)
}

func TestKeyEntersNoErrorOrFile(t *testing.T) {
	mock := openaitest.NewServer(t, func([]schemas.Message) string { return "anything but " + testKey })
	cache := service.Cache{Dir: t.TempDir()}
	client := open(t, withKey(t, mock.URL, testKey), service.Limits{}, cache)
	ask(t, client, questions("a"))
	for path, content := range contents(t, cache.Dir) {
		if !bytes.Contains(content, []byte(`"anything but ***"`)) {
			t.Errorf("%s holds %s", path, content)
		}
	}
	reply := ask(t, open(t, withKey(t, mock.URL, "anything"), service.Limits{}, service.Cache{}), questions("a"))[0]
	if !strings.HasPrefix(reply.Text, "anything") {
		t.Errorf("a placeholder for a key changed the reply to %q", reply.Text)
	}

	mock.RequireKey("another")
	_, err := client.Ask(t.Context(), questions("b"))
	wantError(t, err, "Incorrect API key provided: ***.", keyVariable)

	for _, status := range []int{400, 401, 500} {
		// The second key lies across the place where a message is shortened.
		body := `{"detail":"` + strings.ReplaceAll(testKey, "/", `\\u002F`) + strings.Repeat(".", 375) + testKey + `"}`
		server, _ := canned(t, status, body)
		client := open(t, withKey(t, server.URL, testKey), service.Limits{}, service.Cache{})
		_, err := client.Ask(t.Context(), questions("a"))
		wantError(t, err, "***")
		if strings.Contains(err.Error(), "made-up") {
			t.Errorf("the key is in %v", err)
		}
	}
}
