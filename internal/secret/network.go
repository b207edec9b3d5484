package secret

import (
	"errors"
	"net/netip"
	"net/url"
	"slices"
	"syscall"
)

// ErrPlain refuses to send a secret where anybody on the way could read it.
var ErrPlain = errors.New("a secret goes over plain http only to this machine or a private network: use https")

// clusterRanges are not routed on the internet, though they are not among the private ranges.
var clusterRanges = []netip.Prefix{
	netip.MustParsePrefix("100.64.0.0/10"),   // shared addresses, as in many clusters and VPNs
	netip.MustParsePrefix("34.118.224.0/20"), // the services of a GKE cluster
}

func isPrivate(host netip.Addr) bool {
	host = host.Unmap()
	inCluster := slices.ContainsFunc(clusterRanges, func(p netip.Prefix) bool { return p.Contains(host) })
	return host.IsLoopback() || host.IsUnspecified() || host.IsPrivate() || inCluster
}

// CheckURL returns ErrPlain for plain http to a public address. OnlyPrivate judges a host that is given by name.
func CheckURL(address *url.URL) error {
	host, err := netip.ParseAddr(address.Hostname())
	if err == nil && address.Scheme == "http" && !isPrivate(host) {
		return ErrPlain
	}
	return nil
}

// OnlyPrivate is the Control of a net.Dialer that carries a secret without TLS.
// It sees the address that a name has resolved to, before anything connects.
func OnlyPrivate(_, address string, _ syscall.RawConn) error {
	target, err := netip.ParseAddrPort(address)
	if err != nil || !isPrivate(target.Addr()) {
		return ErrPlain
	}
	return nil
}
