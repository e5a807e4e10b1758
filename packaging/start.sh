#!/usr/bin/env bash
# Sets up, then starts Passbench with the given arguments.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
"$root/packaging/setup.sh"
exec "$root/.venv/bin/passbench" "$@"
