#!/usr/bin/env bash
# Installs the missing dependencies, and announces each one first.
#
# Usage: deps.sh NEED...    (each is a `need_` function below)
#
# System packages are used where they can be installed without a password prompt, or with one at a
# terminal. Otherwise programs come from conda-forge into the user's cache folder.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/modelrunner
PATH=$PATH:$cache/bin
wasm=wasm32-unknown-unknown

say() { printf 'modelrunner: %s\n' "$*" >&2; }
die() { say "$*"; exit 1; }
has() { command -v "$1" >/dev/null; }

as_root() {
  if [ "$(id -u)" = 0 ]; then
    "$@"
  elif has sudo && { [ -t 0 ] || sudo -n true 2>/dev/null; }; then
    sudo "$@"
  else
    return 1
  fi
}

# within SECONDS COMMAND...: macOS has no `timeout`.
within() {
  local tenths=$(($1 * 10)) job
  shift
  "$@" &
  job=$!
  while kill -0 "$job" 2>/dev/null; do
    [ $((tenths--)) -gt 0 ] || kill "$job"
    sleep 0.1
  done
  wait "$job"
}

# from_system APT DNF PACMAN BREW: the package's name for each manager, or "-" where it has none.
from_system() {
  if has apt-get && [ "$1" != - ]; then
    as_root apt-get update -qq &&
      as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$1" >/dev/null
  elif has dnf && [ "$2" != - ]; then
    as_root dnf install -y -q "$2"
  elif has pacman && [ "$3" != - ]; then
    as_root pacman -S --noconfirm --needed "$3"
  elif has brew && [ "$4" != - ]; then
    brew install "$4"
  else
    return 1
  fi
}

# from_conda FOLDER PACKAGE...
from_conda() {
  local folder=$cache/$1 manager
  shift
  for manager in micromamba mamba conda; do
    if has "$manager"; then
      say "taking $* from conda-forge, into $folder"
      rm -rf "$folder"
      "$manager" create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge "$@" >/dev/null
      return
    fi
  done
  return 1
}

# program COMMAND APT DNF PACMAN BREW CONDA
program() {
  has "$1" && return
  say "installing $1"
  from_system "$2" "$3" "$4" "$5" && return
  if [ "$6" != - ] && from_conda "$6" "$6"; then
    mkdir -p "$cache/bin"
    ln -sf "$cache/$6/bin/$1" "$cache/bin/$1"
    return
  fi
  say "$1 could not be installed. Install the package \"$2\" and try again."
  return 1
}

has_postgres() {
  local initdb
  for initdb in "${MODELRUNNER_POSTGRES_BIN:-/nowhere}"/initdb "$(command -v initdb)" \
    /usr/lib/postgresql/*/bin/initdb /usr/pgsql-*/bin/initdb /usr/libexec/postgresql*/initdb \
    /opt/homebrew/opt/postgresql*/bin/initdb /usr/local/opt/postgresql*/bin/initdb \
    /Applications/Postgres.app/Contents/Versions/*/bin/initdb "$cache"/postgresql/bin/initdb; do
    [ -x "$initdb" ] && return
  done
  return 1
}

need_compiler() {
  has cargo || die "Rust 1.95 or later is needed. Install it with rustup: https://rustup.rs"
  # Without Apple's command line tools, macOS's `cc` only opens a dialog.
  [ "$(uname)" != Darwin ] || xcode-select --print-path >/dev/null 2>&1 ||
    die "Apple's command line tools are needed. Run: xcode-select --install"
  program cc build-essential gcc base-devel - -
}

need_wasm() {
  [ -d "$(rustc --print target-libdir --target $wasm)" ] && return
  [ -x "$cache/wasm-rust/bin/rustc" ] && [ -d "$cache/wasm-rust/lib/rustlib/$wasm" ] && return
  say "installing Rust's WebAssembly target"
  # Behind some firewalls rustup waits for ever.
  has rustup && within 90 rustup target add $wasm && return
  from_conda wasm-rust rust=1.96 rust-std-$wasm=1.96 && return
  say "there is no WebAssembly toolchain, so pages will not be live. Run: rustup target add $wasm"
}

need_postgres() {
  has_postgres && return
  say "installing Postgres"
  from_system postgresql postgresql-server postgresql postgresql@17 || from_conda postgresql postgresql || true
  has_postgres || [ -n "${MODELRUNNER_DATABASE_URL:-${DATABASE_URL:-}}" ] ||
    die "Postgres could not be installed. Install the package \"postgresql\", or set MODELRUNNER_DATABASE_URL."
}

need_bubblewrap() {
  # Bubblewrap is optional, because Landlock confines agents when it is missing.
  [ "$(uname)" != Linux ] || program bwrap bubblewrap bubblewrap bubblewrap - bubblewrap || true
}

need_tmux() {
  program tmux tmux tmux tmux tmux tmux
}

need_builder() {
  program git git git git git git
  program make make make make make make
}

# Installs the container's init and health check programs, and the tools that seats with a shell
# expect.
need_container() {
  [ -e /etc/ssl/certs/ca-certificates.crt ] || from_system ca-certificates - - -
  for name in tini curl git python3; do program "$name" "$name" - - - -; done
}

need_packager() {
  [ "$(uname)" != Linux ] || program dpkg-deb dpkg dpkg dpkg - -
}

need_test_tools() {
  [ "$(uname)" = Linux ] || { say "the end-to-end tests run only on Linux"; return; }
  program unshare util-linux util-linux util-linux - util-linux
  program curl curl curl curl - -
  program jq jq jq jq jq jq
  program ps procps procps-ng procps-ng - -
  need_tmux
  need_builder
  program ssh openssh-client openssh-clients openssh - -
  [ -x /usr/sbin/sshd ] || PATH=$PATH:/usr/sbin program sshd openssh-server openssh-server openssh - openssh
  program python3 python3 python3 python - -
  program searx-run searx - - - -
  PATH=$PATH:/usr/sbin program nginx nginx-light nginx nginx - nginx
  PATH=$PATH:/usr/sbin program pgbouncer pgbouncer pgbouncer pgbouncer - pgbouncer
  program pdftotext poppler-utils poppler-utils poppler poppler poppler
  need_browser
}

need_browser() {
  for name in "${CHROMIUM:-}" chromium-headless-shell chromium chromium-browser google-chrome; do
    has "$name" && return
  done
  say "installing Chromium"
  from_system chromium-headless-shell - - - || program chromium chromium chromium chromium - -
}

need_other_browsers() {
  program firefox-esr firefox-esr - - - -
  program geckodriver - - geckodriver - geckodriver
  program WebKitWebDriver webkit2gtk-driver - - - -
  program xvfb-run xvfb - - - -
  program xauth xauth - - - -
}

need_linters() {
  { cargo fmt --version && cargo clippy --version; } >/dev/null 2>&1 || rustup component add rustfmt clippy
  program shellcheck shellcheck ShellCheck shellcheck shellcheck shellcheck
  program actionlint - - actionlint actionlint actionlint
  program check-jsonschema - - check-jsonschema check-jsonschema check-jsonschema
}

# Installs Gitea, and the one file of GitHub's OpenAPI package that is needed: the rest is 400 MB.
need_code_hosts() {
  [ "$(uname)" = Linux ] || return 0
  program gitea - - gitea - gitea
  local description=$root/tests/node_modules/.github-openapi.json folder
  [ ! -s "$description" ] || return 0
  say "installing GitHub's OpenAPI description"
  folder=$(mktemp -d)
  (cd "$folder" && npm pack --silent @octokit/openapi@24.0.0 >/dev/null)
  tar -xzOf "$folder"/*.tgz package/generated/api.github.com.json >"$folder/description"
  mv "$folder/description" "$description"
  rm -r "$folder"
}

need_schemathesis() {
  [ -x "$cache/schemathesis/bin/schemathesis" ] && return
  say "installing Schemathesis into $cache/schemathesis"
  python3 -c 'import ensurepip' 2>/dev/null || from_system python3-venv python3 python python
  python3 -m venv "$cache/schemathesis"
  "$cache/schemathesis/bin/pip" install --quiet schemathesis==4.32.5
}

need_npm() {
  program node nodejs nodejs nodejs node nodejs
  program npm npm npm npm node nodejs
  program npx npm npm npm node nodejs
  local installed=$root/tests/node_modules/.installed-lock.json
  cmp -s "$root/tests/package-lock.json" "$installed" && return
  say "installing the pinned agent CLIs, Playwright and the linters into tests/node_modules"
  (cd "$root/tests" && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error)
  cp "$root/tests/package-lock.json" "$installed"
}

for need in "$@"; do
  "need_${need//-/_}"
done
