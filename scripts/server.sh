#!/usr/bin/env bash
# Runs modelrunner's server inside tmux, on loopback. `modelrunner remote` sends this over ssh.
#
# Usage: server.sh start | stop | restart | status | attach | logs [N] | run COMMAND...
#
# MODELRUNNER_PORT (7420), MODELRUNNER_SESSION (modelrunner), MODELRUNNER_DIR (~/modelrunner)
set -euo pipefail

port=${MODELRUNNER_PORT:-7420}
session=${MODELRUNNER_SESSION:-modelrunner}
dir=${MODELRUNNER_DIR:-$HOME/modelrunner}
case $dir in \~ | \~/*) dir=$HOME${dir#\~} ;; /*) ;; *) dir=$PWD/$dir ;; esac
binary=$dir/bin/modelrunner
log=$dir/$session.log
PATH=$PATH:${XDG_CACHE_HOME:-$HOME/.cache}/modelrunner/bin:$HOME/.local/bin

die() { printf 'modelrunner: %s\n' "$1" >&2; exit "${2:-1}"; }

# Prints the id, or else the format $2, of each pane in the session that meets the tmux condition
# $1.
panes() {
  local id='#{pane_id}'
  tmux list-panes -s -t "=$session:" -F "#{?$1,${2:-$id},}" 2>/dev/null | grep . || true
}

of_server() { panes '#{?pane_dead,0,#{@modelrunner_port}}' "$1"; }

is_ready() (
  exec 2>/dev/null 3<>"/dev/tcp/127.0.0.1/$1"
  printf 'GET /ready HTTP/1.0\r\nHost: localhost\r\n\r\n' >&3
  read -r -t 5 _ status _ <&3 && [ "$status" = 200 ]
)

# window NAME PRELUDE ARGUMENT...: runs modelrunner in a new window, and prints its pane's id. The
# arguments and the environment go through a private file, because tmux would alter both.
window() {
  local name=$1 prelude=$2 job place=(new-session -s "$session")
  shift 2
  [ -x "$binary" ] || die "there is no $binary. Run setup first."
  # Seats with tools can read a command's working folder, so it must not be the folder with the log.
  mkdir -p "$dir/work"
  job=$(mktemp "${TMPDIR:-/tmp}/modelrunner.XXXXXX")
  {
    printf 'rm -f %q\n' "$job"
    (unset TERM TMUX TMUX_PANE && export -p)
    printf 'cd %q\n%s\nexec' "$dir/work" "$prelude"
    printf ' %q' "$binary" "$@"
  } >"$job"
  ! tmux has-session -t "=$session" 2>/dev/null || place=(new-window -t "=$session:")
  tmux "${place[@]}" -d -P -F '#{pane_id}' -n "$name" bash "$job"
}

start() {
  [ -z "$(of_server 1)" ] || { status; return; }
  ! (exec 2>/dev/null 3<>"/dev/tcp/127.0.0.1/$port") || die "port $port is in use. Choose another."
  local pane
  pane=$(window server "$(printf 'exec > >(umask 077 && exec tee -ia %q) 2>&1' "$log")" serve --bind 127.0.0.1 --port "$port")
  tmux set-option -p -t "$pane" @modelrunner_port "$port" 2>/dev/null || true
  for _ in $(seq 600); do
    [ -n "$(of_server 1)" ] || break
    ! is_ready "$port" || { status; return; }
    sleep 0.2
  done
  logs 10 >&2
  die "the server did not become healthy."
}

# Stops the server. The window of a running command is left open, because it has turns in flight.
stop() {
  local pid pane
  pid=$(of_server '#{pane_pid}')
  [ -z "$pid" ] || kill "$pid"
  for _ in $(seq 300); do
    [ -n "$(of_server 1)" ] || break
    sleep 0.2
  done
  [ -z "$(of_server 1)" ] || die "the server has not ended after a minute. Attach to see why."
  for pane in $(panes pane_dead); do tmux kill-pane -t "$pane"; done
  echo "The server is stopped."
  [ -z "$(panes pane_id)" ] || echo "Commands are still running in the tmux session $session."
}

status() {
  local serving
  serving=$(of_server '#{@modelrunner_port}')
  [ -n "$serving" ] || { echo "The server is not running."; return 1; }
  is_ready "$serving" || { echo "The server runs on port $serving, but is not healthy. See its logs."; return 1; }
  echo "The server is running and healthy at http://127.0.0.1:$serving, in the tmux session $session."
}

logs() {
  [[ $1 =~ ^[0-9]+$ ]] || die "logs takes a number of lines." 2
  [ -f "$log" ] || die "there is no log at $log."
  tail -n "$1" "$log"
}

run() {
  [ $# -gt 0 ] || die "run needs a command, as in: run debate \"Tabs or spaces?\"" 2
  # shellcheck disable=SC2016
  window run 'tmux set-option -w -t "$TMUX_PANE" remain-on-exit on' "$@" >/dev/null
  echo "It runs in a new window of the tmux session $session. Attach to watch it."
}

attach() {
  tmux has-session -t "=$session" 2>/dev/null || die "there is no tmux session $session. Start the server first."
  exec tmux attach-session -t "=$session"
}

[[ $session =~ ^[A-Za-z0-9_][A-Za-z0-9_-]*$ ]] || die "a tmux session's name is letters, digits, - and _." 2
[[ $port =~ ^[1-9][0-9]{0,4}$ ]] || die "a port is a number from 1 to 65535." 2
command -v tmux >/dev/null || die "tmux is missing. Run setup first."
case ${1:-} in
  start | stop | status | attach) "$1" ;;
  restart)
    [ -n "${MODELRUNNER_PORT:-}" ] || port=$(of_server '#{@modelrunner_port}' | grep . || echo "$port")
    stop
    start
    ;;
  logs) logs "${2:-50}" ;;
  run) run "${@:2}" ;;
  *) die "usage: server.sh start | stop | restart | status | attach | logs [N] | run COMMAND..." 2 ;;
esac
