#!/usr/bin/env bash
# Packs a built binary as an archive and, on Linux, as a .deb.
#
# Usage: dist.sh BINARY FOLDER
set -euo pipefail
umask 022

root=$(cd "$(dirname "$0")/.." && pwd)
binary=$1 out=$2
read -r _ version lacks < <("$binary" --version)
if [ -n "$lacks" ]; then
  echo "modelrunner: $binary is not packed, because it was built $lacks. Run: rustup target add wasm32-unknown-unknown" >&2
  exit 1
fi
name=modelrunner-$version-$(uname -s | tr '[:upper:]' '[:lower:]')-$(uname -m)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

# The staging folder is laid out like /usr, so the archive unpacks into any prefix.
tree=$stage/$name
mkdir -p "$out" "$tree"/bin "$tree"/share/{doc/modelrunner,man/man1,bash-completion/completions,zsh/vendor-completions,fish/vendor_completions.d}
install -m 755 "$binary" "$tree/bin/modelrunner"
cp -R "$root"/{LICENSE,README.md,CHANGELOG.md,docs} "$root"/style/fonts/*-LICENSE.txt "$tree/share/doc/modelrunner/"
"$binary" manual --man "$tree/share/man/man1"
"$binary" completions bash >"$tree/share/bash-completion/completions/modelrunner"
"$binary" completions zsh >"$tree/share/zsh/vendor-completions/_modelrunner"
"$binary" completions fish >"$tree/share/fish/vendor_completions.d/modelrunner.fish"
tar -C "$stage" --owner=0 --group=0 -czf "$out/$name.tar.gz" "$name"
echo "$out/$name.tar.gz"
[ "$(uname)" = Linux ] || exit 0

deb=$stage/deb
mkdir -p "$deb"/{DEBIAN,etc/default,lib/systemd/system}
mv "$tree" "$deb/usr"
gzip -9n "$deb"/usr/share/man/man1/*
mv "$deb"/usr/share/doc/modelrunner/{LICENSE,copyright}
install -m 644 "$root/packaging/modelrunner.service" "$deb/lib/systemd/system/"
install -m 600 "$root/packaging/modelrunner.default" "$deb/etc/default/modelrunner"
install -m 755 "$root"/packaging/{postinst,prerm} "$deb/DEBIAN/"
echo /etc/default/modelrunner >"$deb/DEBIAN/conffiles"
architecture=$(dpkg --print-architecture)
glibc=$(grep -aoE 'GLIBC_2\.[0-9]+' "$binary" | cut -d _ -f 2 | sort -V | tail -n 1)
sed -e "s/@VERSION@/$version/; s/@ARCHITECTURE@/$architecture/; s/@GLIBC@/$glibc/; s/@SIZE@/$(du -sk "$deb" | cut -f 1)/" \
  "$root/packaging/control" >"$deb/DEBIAN/control"
dpkg-deb --root-owner-group -Zgzip --build "$deb" "$out/modelrunner_${version}_$architecture.deb" >/dev/null
echo "$out/modelrunner_${version}_$architecture.deb"
