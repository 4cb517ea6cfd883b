#!/bin/sh
# Usage: enter.sh <folder> <command>...
# Runs a command as the first process of new namespaces, on a machine of its own as far as Kubernetes can tell.
# When it ends, the kernel ends all that it started and drops its mounts and network, and the folder is deleted.
set -eu

if [ "$1" != inside ]; then
  # One cgroup below this process's own in each hierarchy, so that every pod's is in a tree that can be deleted.
  own=$(awk -F: -v name="$(basename "$1")" '{ sub("name=", "", $2); print $2 ":" $3 "/" name }' /proc/self/cgroup)
  groups=
  for entry in $own; do
    root=/sys/fs/cgroup/${entry%%:*}
    [ "${entry%%:*}" ] || [ ! -d /sys/fs/cgroup/unified ] || root=/sys/fs/cgroup/unified
    group=$root${entry#*:}
    mkdir "$group"
    [ "${entry%%:*}" != cpuset ] || for file in cpuset.cpus cpuset.mems; do cat "$group/../$file" >"$group/$file"; done
    groups="$groups $group"
  done
  (
    for group in $groups; do echo 0 >"$group/cgroup.procs"; done
    exec unshare --net --mount --pid --uts --ipc --cgroup --fork --kill-child --mount-proc sh "$0" inside "$@"
  ) || true
  find $groups -depth -type d -delete
  rm -rf "$1"
  exit
fi

folder=$2
shift 2
hostname node
for path in /run /var/log /var/lib; do mount -t tmpfs tmpfs $path; done

# Mounted again, each hierarchy starts at our own cgroup.
hierarchies=$(awk '$3 ~ /^cgroup2?$/ { print $2, $3, $4 }' /proc/mounts)
umount --recursive --lazy /sys
mount -t sysfs sysfs /sys
mount -t tmpfs tmpfs /sys/fs/cgroup
echo "$hierarchies" | while read -r path type options; do
  mkdir -p "$path"
  mount -t "$type" -o "$options" "$type" "$path"
done

# The kubelet insists on these values. It reads them from plain files, and the kernel keeps its own.
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
  kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
  file=$(mktemp -p /run)
  echo "${setting#*=}" >"$file"
  mount --bind "$file" "/proc/sys/${setting%=*}"
done

# The node's address is also that of the `kubernetes` service, which stands in for kube-proxy.
ip link set lo up
ip link add node type bridge
ip address add 10.96.0.1/32 dev node
ip link set node up
cd "$folder"
exec "$@"
