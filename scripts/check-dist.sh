#!/usr/bin/env bash
# Installs the archive, the .deb and the last commit. Each then runs the tutorial's `ask` and `review`,
# and a live debate in Chromium, as an ordinary user who cannot see the checkout.
#
# Usage: check-dist.sh FOLDER    (where dist.sh wrote)
set -euo pipefail
cd "$(dirname "$0")/.."

[ "$(uname)" = Linux ] || { echo "This needs Linux. Elsewhere, try the binary with scripts/smoke.sh." >&2; exit 1; }
place=$(mktemp -d "${TMPDIR:-/tmp}/modelrunner.XXXXXX")
trap 'rm -rf "$place"' EXIT
mkdir "$place/archive"
tar -C "$place/archive" --strip-components 1 -xzf "$1"/*.tar.gz
dpkg-deb --extract "$1"/*.deb "$place/deb"
cargo install --locked --git "file://$PWD" --root "$place/cargo" --target-dir target modelrunner

for prefix in archive deb/usr cargo; do
  echo "== $prefix"
  MODELRUNNER_TEST_BINARY=$place/$prefix/bin/modelrunner \
    cargo test --locked --release --workspace --test e2e with_the_checkout_gone -- --include-ignored
done
