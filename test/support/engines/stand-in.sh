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
local=work/root/usr/local
if command -v micromamba >/dev/null; then
  micromamba create --quiet --yes --prefix "$PWD/work/node" --channel conda-forge "nodejs=$major"
  cp -a work/node/bin/node work/node/bin/np[mx] $local/bin/
  cp -a work/node/lib/*.so* work/node/lib/node_modules $local/lib/
  [ ! -e work/node/bin/corepack ] || cp -a work/node/bin/corepack $local/bin/
  # Node finds its libraries by its own path. Nothing else should take them for the system's.
  : >work/root/etc/ld.so.conf.d/libc.conf
else
  # The last resort is the copy of Node that npm's `node` package installs.
  package=node-linux-$(node -p process.arch)
  npm install --silent --global --ignore-scripts --prefix "$PWD/work/node" "$package@$major"
  npm install --silent --global --ignore-scripts --prefix "$PWD/$local" npm@10
  cp "work/node/lib/node_modules/$package/bin/node" $local/bin/
fi
chroot work/root useradd --uid 1000 --user-group --create-home --shell /bin/bash node
tar -cf work/node.tar -C work/root .
mv work/node.tar "node-$major.tar"
rm -rf work
