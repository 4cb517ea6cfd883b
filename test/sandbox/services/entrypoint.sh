#!/bin/sh
# Needs what the official entrypoints need: as root it takes over the data folder and changes user, and Postgres is
# first set up on a server that has no TCP port.
set -eu
case $1 in
*postgres) owner=postgres folder=$PGDATA ;;
*redis-server) owner=redis folder=/data ;;
*) exec "$@" ;;
esac
if [ "$(id -u)" = 0 ]; then
  chmod 700 "$folder"
  chown -R "$owner" "$folder"
  exec setpriv --reuid "$owner" --regid "$owner" --clear-groups "$0" "$@"
fi
if [ "$owner" = postgres ] && [ ! -s "$PGDATA/PG_VERSION" ]; then
  : "${POSTGRES_PASSWORD:?must be set for a new database}"
  chmod 700 "$PGDATA"
  initdb --no-sync --auth=trust --username=postgres
  pg_ctl --wait --options="-c listen_addresses=''" start
  [ -z "${POSTGRES_DB-}" ] || createdb "$POSTGRES_DB"
  pg_ctl --wait --mode=fast stop
fi
exec "$@"
