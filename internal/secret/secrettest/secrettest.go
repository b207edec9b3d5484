// Package secrettest is Secret Manager on loopback.
package secrettest

import (
	"encoding/json"
	"net/http"
	"os"
	"strings"
	"testing"

	"reask/internal/secret"
	"reask/internal/store/storetest"
)

// Serve makes these the only secrets until the test ends. They are given by the names of their versions.
func Serve(t *testing.T, versions map[string]string) {
	t.Helper()
	storetest.Bucket(t)
	t.Setenv(secret.ManagerVariable, os.Getenv("STORAGE_EMULATOR_HOST"))
	storetest.Intercept(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		version, accessed := strings.CutSuffix(strings.TrimPrefix(r.URL.Path, "/v1/"), ":access")
		value, found := versions[version]
		switch {
		case !accessed:
			next.ServeHTTP(w, r)
		case !found:
			http.NotFound(w, r)
		default:
			_ = json.NewEncoder(w).Encode(map[string]map[string][]byte{"payload": {"data": []byte(value)}})
		}
	})
}
