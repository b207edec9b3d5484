package serve

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// guarded lets through only who may use the server.
func (s *service) guarded(next http.Handler) http.Handler {
	browsers := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case s.Token != "" && !hasToken(r, s.Token):
			w.Header().Set("WWW-Authenticate", "Bearer")
			refuse(w, http.StatusUnauthorized, "send the server's token, as in Authorization: Bearer TOKEN")
		case s.Token == "" && (!isLoopback(r.Host) || browsers.Check(r) != nil):
			// Any page in a browser on this machine can reach loopback, also under a name of its own.
			refuse(w, http.StatusForbidden, "without a token, this server takes no request from a web page "+
				"or for another host than localhost: start it with "+TokenVariable)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// hasToken compares hashes, so that its time shows neither the token nor its length.
func hasToken(r *http.Request, token string) bool {
	scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	got, want := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(token))
	return subtle.ConstantTimeCompare(got[:], want[:]) == 1 && strings.EqualFold(scheme, "Bearer")
}

func isLoopback(hostAndPort string) bool {
	host := (&url.URL{Host: hostAndPort}).Hostname()
	address, _ := netip.ParseAddr(host)
	return address.IsLoopback() || strings.EqualFold(host, "localhost")
}
