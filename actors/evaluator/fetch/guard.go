package fetch

import (
	"context"
	"io"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"code.dny.dev/ssrf"
)

const (
	stepTimeout = 4 * time.Second // for a look-up, and for each address
	maxAttempts = 4
	// maxWireBytes ends a stream that is endless but decompresses to little.
	maxWireBytes = 2 * MaxBodyBytes
)

// Azure serves each machine its configuration from this public address.
var azurePlatform = netip.MustParsePrefix("168.63.129.16/32")

// guard opens connections to public addresses only. It dials the very address
// that it checked, so a name cannot change its meaning in between.
type guard struct {
	Options
	public *ssrf.Guardian
}

func newGuard(options Options) guard {
	if options.Resolve == nil {
		options.Resolve = func(ctx context.Context, host string) ([]netip.Addr, error) {
			return net.DefaultResolver.LookupNetIP(ctx, "ip", host)
		}
	}
	if options.Dial == nil {
		options.Dial = func(ctx context.Context, address netip.AddrPort) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", address.String())
		}
	}
	denied := append(ownAddresses(), azurePlatform)
	return guard{options, ssrf.New(ssrf.WithDeniedV4Prefixes(slices.Clip(denied)...), ssrf.WithDeniedV6Prefixes(slices.Clip(denied)...))}
}

// ownAddresses may be public, but a connection from here to them passes no firewall.
func ownAddresses() (own []netip.Prefix) {
	addresses, _ := net.InterfaceAddrs() // a confined process may not list them
	for _, address := range addresses {
		if prefix, err := netip.ParsePrefix(address.String()); err == nil {
			own = append(own, netip.PrefixFrom(prefix.Addr(), prefix.Addr().BitLen()))
		}
	}
	return own
}

func (g guard) connect(ctx context.Context, _, hostPort string) (net.Conn, error) {
	host, portText, err := net.SplitHostPort(hostPort)
	if err != nil {
		return nil, NotWeb
	}
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil {
		return nil, NotWeb
	}
	attempts := 0
	for _, address := range g.lookUp(ctx, host) {
		address = address.Unmap() // the resolver gives IPv4 addresses in either form
		if g.public.SafeAddr(address) != nil || attempts == maxAttempts {
			continue
		}
		attempts++
		step, cancel := context.WithTimeout(ctx, stepTimeout)
		conn, err := g.Dial(step, netip.AddrPortFrom(address, uint16(port)))
		cancel()
		if err == nil {
			return meteredConn{conn, io.LimitReader(conn, maxWireBytes)}, nil
		}
	}
	return nil, Unreachable
}

func (g guard) lookUp(ctx context.Context, host string) []netip.Addr {
	if literal, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{literal}
	}
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	addresses, _ := g.Resolve(ctx, host) // an unknown name must look like a private one
	return addresses
}

type meteredConn struct {
	net.Conn
	limited io.Reader
}

func (c meteredConn) Read(buffer []byte) (int, error) { return c.limited.Read(buffer) }
