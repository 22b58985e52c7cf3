#!/bin/sh
# Installs ESPHome for tests/hubs. It needs a newer Python than Debian 12 has, so that comes from conda-forge.
set -eu

home=$(cd "$(dirname "$0")/.." && pwd)/build/hubs/esphome
esphome=2026.10.0
if [ -e "$home/installed-$esphome" ]; then
    exit 0
fi
if ! command -v micromamba >/dev/null; then
    echo "Install micromamba, which fetches the Python that ESPHome needs." >&2
    exit 1
fi
if [ ! -x "$home/bin/python" ]; then
    micromamba create --quiet --yes --prefix "$home" --override-channels --channel conda-forge python=3.14 pip
fi
"$home/bin/python" -m pip install --quiet --no-compile --root-user-action=ignore "esphome==$esphome" ninja
touch "$home/installed-$esphome"
