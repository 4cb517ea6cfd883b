#!/bin/sh
# Usage: install.sh <folder>
# Puts the cluster's programs in <folder>/bin, once, and beside them two images as tar files.
set -eu
prefix=$1
[ -e "$prefix/installed" ] && exit
mkdir -p "$(dirname "$prefix")"
exec 9>"$prefix.lock"
flock 9
[ -e "$prefix/installed" ] && exit
rm -rf "$prefix" "$prefix.work"
mkdir -p "$prefix.work/pause/bin"
cd "$prefix.work"

micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge \
  kubernetes-server=1.34 kubernetes-node=1.34 kubernetes-client=1.34 etcd &
programs=$!

# Unpacked and not installed, since the package would start a registry for the whole machine.
apt-get -qq download docker-registry || { apt-get -qq update || true; apt-get -qq download docker-registry; }
dpkg-deb --extract docker-registry_*.deb registry

# What holds each pod's namespaces and reaps its orphans, in the form that `docker save` writes.
cp "$(command -v catatonit)" pause/bin/
tar -cf layer.tar -C pause .
cat >config.json <<JSON
{"architecture": "$(dpkg --print-architecture)", "os": "linux", "config": {"Entrypoint": ["/bin/catatonit", "-P"]},
 "rootfs": {"type": "layers", "diff_ids": ["sha256:$(sha256sum <layer.tar | cut -d' ' -f1)"]}}
JSON
echo '[{"Config": "config.json", "RepoTags": ["localhost/pause:1"], "Layers": ["layer.tar"]}]' >manifest.json
tar -cf pause.tar manifest.json config.json layer.tar

# The least that a sandbox runs on, from this machine's own files. It is pushed and pulled in a fifth of the time
# that the default image takes.
mkdir -p small/usr/bin small/usr/lib/git-core small/etc small/tmp
ln -s usr/bin small/bin
for name in node git sh env cat cp mv rm ls ln mkdir rmdir chmod chown touch hostname date mktemp sleep id head tail wc tr cut sed grep find tar stat \
  test true false echo printf uname dirname basename readlink sha256sum seq sort script stty tty ssh-keygen; do
  program=$(PATH=/usr/bin:$PATH command -v "$name")
  case $program in /*) ;; *) program=/usr/bin/$name ;; esac
  [ "$name" != node ] || program=$NODE
  cp -L "$program" "small/usr/bin/$name"
  ldd "$program" 2>/dev/null | grep -o '/[^ ]*' >>libraries || true
done
sort -u libraries | xargs cp -L --parents -t small
ln -s ../../bin/git small/usr/lib/git-core/git
echo 'root:x:0:0::/:/bin/sh' >small/etc/passwd
echo 'root:x:0:' >small/etc/group
chmod 1777 small/tmp
tar -cf small.tar -C small .

wait $programs
mv registry/usr/bin/docker-registry "$prefix/bin/"
mv pause.tar small.tar "$prefix/"
rm -rf "$prefix.work"
: >"$prefix/installed"
