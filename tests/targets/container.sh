#!/bin/sh
# usage: container.sh DIR ENTER COMMAND...   Run inside new namespaces.
# Makes a root in memory that has the host's programs and DIR/app as /app, and enters it by chroot or pivot_root.
set -eu
root=$1/root
mkdir -p "$root"
mount -t tmpfs none "$root"
mkdir "$root/tmp" "$root/old"
for name in usr bin lib lib64; do
    mkdir "$root/$name"
    mount --rbind "/$name" "$root/$name"
done
cp -r --preserve=timestamps "$1/app" "$root/app"
enter=$2
shift 2
cd "$root"
if [ "$enter" = chroot ]; then
    exec /usr/sbin/chroot . env -C /app "$@"
fi
/usr/sbin/pivot_root . old
exec env -C /app "$@"
