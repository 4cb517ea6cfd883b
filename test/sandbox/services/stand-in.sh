#!/bin/sh
# Usage: stand-in.sh <cache folder>
# Makes <cache folder>/services.tar from Debian's Postgres and Redis, for machines that reach no image registry. Users,
# folders, owners and modes are those of the official images.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
cd "$1"
exec 9>services.lock
flock 9
[ -f services.tar ] && exit
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | head -n 1)
apt-config dump --format '%f "%v";%n' Acquire::Check-Valid-Until Acquire::Check-Date >services.conf
mmdebstrap --quiet --variant=essential --aptopt="$PWD/services.conf" --include=postgresql-15,redis-server \
  --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
  --dpkgopt='path-exclude=/usr/lib/*/libLLVM*' --dpkgopt='path-exclude=/usr/lib/postgresql/15/lib/bitcode/*' \
  --customize-hook="upload '$here/entrypoint.sh' /usr/local/bin/docker-entrypoint.sh" \
  --customize-hook='chroot "$1" sh -ec "
    chmod 755 /usr/local/bin/docker-entrypoint.sh
    rm -rf /var/lib/postgresql/15
    install -d -o postgres -g postgres -m 1777 /var/lib/postgresql/data
    install -d -o redis -g redis /data"' \
  bookworm services.new.tar ${mirror:+"$mirror"}
# mmdebstrap empties /run.
tar -rf services.new.tar --no-recursion --mode=3777 --transform='s|.*|./run/postgresql|' .
mv services.new.tar services.tar
