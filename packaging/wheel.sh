#!/usr/bin/env bash
# Builds the wheel into the given folder, or else into dist. Further arguments go to "pip wheel".
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)

# From a copy: setuptools would add whatever an earlier build has left in build/.
copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
cp -R "$root"/{pyproject.toml,README.md,app,docs,engine,resources,ui} "$copy"
"${PYTHON:-python3}" -m pip wheel --quiet --no-deps --wheel-dir "${1:-$root/dist}" "${@:2}" "$copy"
