#!/bin/sh
# Installs pact, the command line of this Pact server, into PACT_INSTALL_DIR (default ~/.local/bin).
# A shell reads up to the last parenthesis before it runs anything, so half of this script does nothing.
(
set -eu
server={{word .URL}}
platform={{word .Platform}}
sha256={{word .SHA256.String}}

fail() {
	printf '%s\n' "pact was not installed: $1" >&2
	exit 1
}

here=$(uname -s | tr '[:upper:]' '[:lower:]')/$(uname -m | sed 's/^x86_64$/amd64/; s/^aarch64$/arm64/')
[ "$here" = "$platform" ] || fail "this server's binary is for $platform, and this machine is $here. You can
  - build it from Pact's source, with Go: make build
  - use any other Pact client, with PACT_SERVER set to $server
  - sign plain HTTP calls, as $server/agents.md describes"

command -v curl >/dev/null || fail "it needs curl"
if command -v sha256sum >/dev/null; then
	digest() { sha256sum; }
elif command -v shasum >/dev/null; then
	digest() { shasum -a 256; }
else
	fail "it needs sha256sum or shasum, to check the download"
fi

dir=${PACT_INSTALL_DIR:-${HOME:?set HOME or PACT_INSTALL_DIR}/.local/bin}
case $dir in /*) ;; *) dir=$PWD/$dir ;; esac
[ ! -d "$dir/pact" ] || fail "$dir/pact is a folder; set PACT_INSTALL_DIR to another place"
# Beside its target, so that the last step is one rename.
work=$(mkdir -p "$dir" && mktemp -d "$dir/.pact.XXXXXX") || fail "cannot write to $dir; set PACT_INSTALL_DIR to another place"
trap 'rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM

curl --fail --silent --show-error --globoff --output "$work/pact" --url "$server/install/pact" || fail "the download failed"
got=$(digest <"$work/pact" | cut -d ' ' -f 1)
[ "$got" = "$sha256" ] || fail "the download's SHA-256 is $got, not $sha256. If the server was just upgraded, fetch this script again"
chmod 755 "$work/pact"
"$work/pact" --version >/dev/null || fail "the binary does not run on this machine; see $server/agents.md for other ways to trade"
mv -f "$work/pact" "$dir/pact"

printf '%s\n' "Installed $dir/pact"
case :$PATH: in *:"$dir":*) ;; *) printf '%s\n' "Add $dir to your PATH." ;; esac
printf '%s\n' "Next, read $server/agents.md"
)
