package admin

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
)

// maxAddressBytes is the longest path that a socket address holds on both Linux and macOS.
const maxAddressBytes = 103

// listen binds in a private folder and then moves the socket into place.
// So it is never open to other users, and it replaces one that a killed server left.
func listen(path string) (net.Listener, error) {
	folder := path + ".new"
	if err := errors.Join(os.RemoveAll(folder), os.Mkdir(folder, 0o700)); err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	draft := filepath.Join(folder, "s")
	listener, err := byAddress(draft, func(address string) (*net.UnixListener, error) {
		return net.ListenUnix("unix", &net.UnixAddr{Name: address})
	})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false)
	if err := errors.Join(os.Chmod(draft, 0o600), os.Rename(draft, path)); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

func dial(ctx context.Context, path string) (net.Conn, error) {
	return byAddress(path, func(address string) (net.Conn, error) { return new(net.Dialer).DialContext(ctx, "unix", address) })
}

// byAddress gives use an address for path. One that is too long goes through a passing link to its folder.
func byAddress[T any](path string, use func(address string) (T, error)) (none T, err error) {
	if path, err = filepath.Abs(path); err != nil {
		return none, err
	}
	if len(path) <= maxAddressBytes {
		return use(path)
	}
	short, err := os.MkdirTemp("/tmp", "pact") // TMPDIR may be long itself
	if err != nil {
		return none, err
	}
	defer os.RemoveAll(short)
	link := filepath.Join(short, "d")
	if err := os.Symlink(filepath.Dir(path), link); err != nil {
		return none, err
	}
	return use(filepath.Join(link, filepath.Base(path)))
}
