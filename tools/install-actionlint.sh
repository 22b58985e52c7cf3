#!/bin/sh
# Links actionlint into the virtual environment $1. Debian 12 has no package of it, so it comes from conda-forge.
set -eu

venv=$(cd "$1" && pwd)
if [ -x "$venv/bin/actionlint" ] || command -v actionlint >/dev/null; then
    exit 0
fi
if ! command -v micromamba >/dev/null; then
    echo "Install actionlint or micromamba to check the example's workflow." >&2
    exit 0
fi
micromamba create --quiet --yes --prefix "$venv/actionlint" --override-channels --channel conda-forge actionlint=1.7.12
ln -sf ../actionlint/bin/actionlint "$venv/bin/actionlint"
