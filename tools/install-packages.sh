#!/bin/sh
# Installs those Debian packages of the list in file $1 that are missing.
set -eu

if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian: install your system's equivalents of the packages in $1." >&2
    exit 0
fi

missing=
for package in $(cat "$1"); do
    dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing="$missing $package"
done
[ -n "$missing" ] || exit 0

as_root=
[ "$(id -u)" = 0 ] || as_root=sudo
$as_root apt-get update -qq
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends $missing
