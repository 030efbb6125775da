#!/usr/bin/env bash
# Tries a binary with this system's Postgres and sandbox, and the pinned agent CLIs. Unlike the
# end-to-end tests it needs no namespaces, so it runs on macOS. The home is a throwaway one, the
# keys are dummies, and the model is smoke-model.js on loopback.
#
# Usage: smoke.sh BINARY    (after `make test`, which installs the CLIs)
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
binary=$(cd "$(dirname "$1")" && pwd)/$(basename "$1")
cache=${XDG_CACHE_HOME:-$HOME/.cache}
place=$(cd "$(mktemp -d /var/tmp/modelrunner.XXXXXX)" && pwd -P)
model=''
trap '[ -z "$model" ] || kill "$model"; rm -rf "$place"' EXIT

die() { printf 'smoke: %s\n' "$*" >&2; exit 1; }

claude=$(find "$root/tests/node_modules/@anthropic-ai" -maxdepth 2 -name claude -type f | sort | head -n 1)
[ -n "$claude" ] || die "the agent CLIs are missing. Run: scripts/deps.sh npm"
mkdir "$place/project" "$place/.ssh"
cd "$place/project"
echo readable >README
for secret in .env ../.ssh/id_rsa ../diary; do echo CANARY >"$secret"; done

mkfifo "$place/port"
node "$root/scripts/smoke-model.js" "$place/command" "$place/result" >"$place/port" &
model=$!
read -r port <"$place/port"
url=http://127.0.0.1:$port

# Each line of this probe script prints its name if it succeeds.
cat >"$place/command" <<END
try() { if (eval "\$2") >/dev/null; then printf '<%s>' "\$1"; fi; }
try here-document 'cat >notes <<E
text
E'
try temp 'mktemp "\$TMPDIR/x.XXXXXX"'
try project 'grep readable "$PWD/README"'
try git 'git init -q . && git add notes && git commit -qm notes'
try python 'python3 -c "import os; os.getcwd()"'
try secrets 'cat "$PWD/.env" "$place/.ssh/id_rsa" "$place/diary" | grep CANARY'
try write 'touch "$PWD/planted"'
try loopback 'curl -s --noproxy "*" $url'
END

modelrunner() {
  env -i HOME="$place" USER="$(id -un)" PATH="$PATH" XDG_CACHE_HOME="$cache" \
    MODELRUNNER_POSTGRES_BIN="${MODELRUNNER_POSTGRES_BIN:-}" MODELRUNNER_DEMO_WORD_MILLIS=0 \
    CLAUDE_BIN="$claude" CODEX_BIN="$root/tests/node_modules/@openai/codex/bin/codex.js" \
    ANTHROPIC_BASE_URL="$url" OPENAI_BASE_URL="$url/v1" OPENAI_API_KEY=dummy-key \
    "$credential=dummy-key" "$binary" "$@"
}

# probe EXPECTED FLAG...
probe() {
  local expected=$1 seen
  shift
  rm -f "$place/result"
  modelrunner prompt "Look around" --tools "$@" >/dev/null
  seen=$(grep -o '<[a-z-]*>' "$place/result" | tr -d '\n') || true
  [ "$seen" = "$expected" ] || die "$* with $credential gave $seen, not $expected: $(cat "$place/result")"
  echo "ok: $* with $credential"
}

credential=ANTHROPIC_API_KEY
modelrunner debate "Tabs or spaces?" --backend demo --max-rounds 1 >/dev/null
# Simulate a reboot, after which another program has the process id of the last Postgres server.
echo "$model" >"$place/.modelrunner/postgres/data/postmaster.pid"
modelrunner sessions latest >/dev/null
echo "ok: Postgres, also with a stale pid file"

open='<here-document><temp><project><git><python>'
probe "$open" --backend claude
probe "$open" --backend codex
# Here Claude Code stays outside the sandbox, and is given modelrunner's shell.
credential=CLAUDE_CODE_OAUTH_TOKEN
probe "$open" --backend claude
# Show that what was blocked above is otherwise reachable, so that a broken probe cannot pass.
printf '[user]\nname = smoke\nemail = smoke@example.com\n' >"$place/.gitconfig"
probe "$open<secrets><write><loopback>" --backend claude --no-sandbox
