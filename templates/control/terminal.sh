# Runs a command, with a common terminal type in place of one that has no description here.
infocmp "$TERM" >/dev/null 2>&1 || export TERM=xterm-256color
exec "$@"
