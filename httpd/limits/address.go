package limits

import (
	"bytes"
	"errors"
	"net/netip"
	"slices"
	"strings"
)

// Address is who a request counts against: an IPv4 address, or an IPv6 /64, which one machine can own whole.
type Address netip.Prefix

// Network is a range of addresses, written in CIDR form or as one address.
type Network netip.Prefix

// UnmarshalText implements encoding.TextUnmarshaler.
func (n *Network) UnmarshalText(text []byte) error {
	written := strings.TrimSpace(string(text))
	prefix, err := netip.ParsePrefix(written)
	if single, notSingle := netip.ParseAddr(written); notSingle == nil {
		prefix, err = single.Unmap().Prefix(single.Unmap().BitLen())
	}
	if err != nil {
		return errors.New("must be IP addresses or ranges, such as 127.0.0.1,10.0.0.0/8")
	}
	*n = Network(prefix)
	return nil
}

// AddressOf finds the client behind a peer. Each proxy adds its own peer to the end of
// X-Forwarded-For, so that is read backwards, and only while a trusted proxy is speaking.
func (c *Config) AddressOf(peer netip.Addr, forwardedFor [][]byte) Address {
	client := peer.Unmap().WithZone("")
	if c.trusts(client) {
		for _, hop := range slices.Backward(strings.Split(string(bytes.Join(forwardedFor, []byte(","))), ",")) {
			named := parseHop(strings.TrimSpace(hop))
			if !named.IsValid() || !c.trusts(client) {
				break
			}
			client = named.Unmap().WithZone("")
		}
	}
	return Address(netip.PrefixFrom(client, min(client.BitLen(), 64)).Masked())
}

// parseHop takes an address with or without a port, since proxies write both.
func parseHop(hop string) netip.Addr {
	if withPort, err := netip.ParseAddrPort(hop); err == nil {
		return withPort.Addr()
	}
	address, _ := netip.ParseAddr(hop)
	return address
}

func (c *Config) trusts(address netip.Addr) bool {
	return slices.ContainsFunc(c.TrustedProxies, func(n Network) bool { return netip.Prefix(n).Contains(address) })
}
