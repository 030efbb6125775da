#!/usr/bin/env bash
# Installs or upgrades modelrunner in a folder, with what it needs. Its data is elsewhere, in
# ~/.modelrunner, and is not touched. `modelrunner remote setup` runs this over ssh.
#
# Usage: setup.sh [--repo URL | --binary FILE] [--dir DIR]
#
# Without --repo or --binary, this script builds the checkout that it is in, or the repository that
# it was last given.
set -euo pipefail

scripts=$(cd "$(dirname "$0")" && pwd)
dir=${MODELRUNNER_DIR:-$HOME/modelrunner}
repo='' binary=''
PATH=$PATH:${XDG_CACHE_HOME:-$HOME/.cache}/modelrunner/bin:$HOME/.cargo/bin:$HOME/.local/bin

die() { printf 'modelrunner: %s\n' "$1" >&2; exit "${2:-1}"; }

while [ $# -gt 0 ]; do
  case $#:$1 in
    1:*) die "usage: setup.sh [--repo URL | --binary FILE] [--dir DIR]" 2 ;;
    *:--repo) repo=$2 ;;
    *:--binary) binary=$2 ;;
    *:--dir) dir=$2 ;;
    *) die "there is no option $1." 2 ;;
  esac
  shift 2
done
case $dir in \~ | \~/*) dir=$HOME${dir#\~} ;; /*) ;; *) dir=$PWD/$dir ;; esac
mkdir -p "$dir/bin" "$dir/scripts"

if [ -z "$binary" ]; then
  source=$dir/source
  if [ -z "$repo" ] && [ -f "$scripts/../Cargo.toml" ]; then
    source=$scripts/..
  else
    [ -n "$repo" ] || repo=$(git -C "$source" config --local modelrunner.repo 2>/dev/null) ||
      die "there is nothing here to install from. Give --repo URL." 2
    bash "$scripts/deps.sh" builder
    [ ! -d "$repo" ] || repo=$(cd "$repo" && pwd)
    git init --quiet "$source"
    git -C "$source" fetch --quiet -- "$repo" HEAD
    git -C "$source" checkout --quiet --detach FETCH_HEAD
    git -C "$source" config modelrunner.repo "$repo"
  fi
  CARGO_TARGET_DIR=$source/target make -C "$source" build
  binary=$source/target/release/modelrunner
fi

# The installed binary is replaced only once the new one is known to run.
install -m 755 "$binary" "$dir/bin/modelrunner.new"
"$dir/bin/modelrunner.new" --version || {
  rm -f "$dir/bin/modelrunner.new"
  die "that program does not run on this machine. Build one here with --repo URL."
}
bash "$scripts/deps.sh" postgres bubblewrap tmux
mv -f "$dir/bin/modelrunner.new" "$dir/bin/modelrunner"
if [ ! -f "$dir/Cargo.toml" ] && [ ! "$scripts" -ef "$dir/scripts" ]; then
  install -m 755 "$scripts"/{deps,server,setup}.sh "$dir/scripts/"
fi

"$dir/bin/modelrunner" doctor
echo "modelrunner is set up in $dir. Start the server, or restart it if it is running."
