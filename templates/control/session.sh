# session.sh <name> [command…]: runs a command, or a shell, in a tmux session that outlives the terminal.
control=${0%/*}
name=$1
shift
if [ $# -eq 0 ]; then
  any=yes
  if command -v bash >/dev/null; then set -- bash --rcfile "$control/bashrc"; else set -- env ENV="$control/bashrc" sh; fi
fi
if ! command -v tmux >/dev/null; then
  echo 'agent-infra: tmux is not installed, so this ends when the terminal closes.' >&2
  exec "$@"
fi

tmux="tmux -u -L agent-infra -f $control/tmux.conf"
if [ -n "$any" ]; then
  left=$($tmux list-sessions -F '#{session_attached} #{session_name}' 2>/dev/null | sed -n "s/^0 \($name-[0-9]*\)\$/\1/p" | head -n 1)
  name=${left:-$name-$$}
fi
if $tmux has-session -t "=$name" 2>/dev/null; then exec $tmux attach-session -t "=$name"; fi

# A tmux server gives each session the environment of its first, and calls itself the terminal. It also reads a final
# semicolon in an argument as its own. So the environment and the command travel in a file, kept in memory.
start=$(mktemp /dev/shm/session.XXXXXX) || exit
export AGENT_INFRA_CWD="$PWD"
{
  echo 'rm -f "$0"; inner_term=$TERM'
  export -p
  printf '%s' 'cd "$AGENT_INFRA_CWD"; unset AGENT_INFRA_CWD; TERM=$inner_term; exec'
  for word; do printf " '%s'" "$(printf '%s' "$word" | sed "s/'/'\\\\''/g")"; done
} >"$start"
exec $tmux new-session -s "$name" sh "$start"
