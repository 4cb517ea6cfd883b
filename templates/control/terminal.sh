# Runs a command, with a common terminal type in place of one that has no description here.
infocmp "$TERM" >/dev/null 2>&1 || export TERM=xterm-256color
if ! command -v -- "$1" >/dev/null && [ ! -e "$1" ]; then
  printf '%s: command not found in the sandbox\n' "$1" >&2
  exit 127
fi
exec "$@"
