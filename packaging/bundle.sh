#!/usr/bin/env bash
# Builds a folder that runs on Linux with no Python installed, and an archive of it.
# Arguments go to bundle.py: see --help.
set -euo pipefail
here=$(dirname "$0")
"$here/system_packages.sh" patchelf
exec "${PYTHON:-python3}" "$here/bundle.py" "$@"
