#!/bin/sh
# Usage: stand-in.sh <cache folder> <Node major>
# Makes <cache folder>/node-<major>.tar, a stand-in for the official slim Node image on machines that reach no image
# registry: a minimal bookworm with Node and npm under /usr/local and a `node` user, and without git or tmux.
set -eu
cd "$1"
major=$2
[ -f "node-$major.tar" ] && exit
exec 9>stand-in.lock
flock 9
[ -f "node-$major.tar" ] && exit
rm -rf work
mkdir -p work/root

if [ ! -f bookworm.tar ]; then
  # The mirror is the one that this machine's apt uses.
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | head -n 1)
  apt-config dump --format '%f "%v";%n' Acquire::Check-Valid-Until Acquire::Check-Date >work/apt.conf
  mmdebstrap --quiet --variant=minbase --aptopt="$PWD/work/apt.conf" \
    --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
    bookworm work/bookworm.tar ${mirror:+"$mirror"}
  mv work/bookworm.tar .
fi

tar -xf bookworm.tar -C work/root --exclude='./dev/*'
micromamba create --quiet --yes --prefix "$PWD/work/node" --channel conda-forge "nodejs=$major"
cp -a work/node/bin/node work/node/bin/np[mx] work/root/usr/local/bin/
cp -a work/node/lib/*.so* work/node/lib/node_modules work/root/usr/local/lib/
[ ! -e work/node/bin/corepack ] || cp -a work/node/bin/corepack work/root/usr/local/bin/
# Node finds its libraries by its own path. Nothing else should take them for the system's.
: >work/root/etc/ld.so.conf.d/libc.conf
chroot work/root useradd --uid 1000 --user-group --create-home --shell /bin/bash node
tar -cf work/node.tar -C work/root .
mv work/node.tar "node-$major.tar"
rm -rf work
