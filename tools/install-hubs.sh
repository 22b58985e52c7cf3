#!/bin/sh
# Installs the hub $1, home-assistant or zigbee2mqtt, into build/hubs/$1 for the tests in tests/hubs.
# Each needs a newer Python or Node than Debian 12 has, so those come from conda-forge.
set -eu

prefix=$(cd "$(dirname "$0")/.." && pwd)/build/hubs/$1
cmp -s "$0" "$prefix/installed" && exit 0
if ! command -v micromamba >/dev/null; then
    echo "Install micromamba: it provides the Python and the Node that the hubs need." >&2
    exit 1
fi

provide() {
    rm -rf "$prefix" # what an interrupted or older installation left
    micromamba create --quiet --yes --no-pyc --prefix "$prefix" --override-channels --channel conda-forge "$@"
    PATH=$prefix/bin:$PATH
}

case $1 in
home-assistant)
    provide python=3.14 uv
    uv pip install --quiet --python "$prefix/bin/python" homeassistant==2026.12.4 paho-mqtt==2.1.0 \
        aiohasupervisor==0.11.0
    ;;
zigbee2mqtt)
    provide nodejs=22
    # --global keeps its libraries in its own folder, where a converter's imports are looked for.
    npm install --global --prefix "$prefix" --ignore-scripts --no-audit --no-fund --no-update-notifier \
        --prefer-offline --loglevel error zigbee2mqtt@2.14.1
    ;;
*)
    echo "The hubs are home-assistant and zigbee2mqtt." >&2
    exit 2
    ;;
esac
cp "$0" "$prefix/installed"
