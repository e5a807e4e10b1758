#!/usr/bin/env bash
# Installs what Passbench needs: system libraries, and a virtual environment in .venv.
# "setup.sh dev" adds the test tools. A second run has nothing to do, and takes no time.
set -euo pipefail
cd "$(dirname "$0")/.."

if [ "${1:-}" = dev ]; then
  extras=all,dev
  packaging/system_packages.sh xvfb xauth xdotool appstream desktop-file-utils shared-mime-info \
    qemu-user libstdc++6-arm64-cross gcc libc6-dev openssh-client openssh-server
else
  extras=all
  packaging/system_packages.sh
fi

stamp=.venv/installed-$extras
if ! cmp -s pyproject.toml "$stamp"; then
  echo "Installing Python packages into .venv" >&2
  [ -x .venv/bin/pip ] || "${PYTHON:-python3}" -m venv .venv
  .venv/bin/python -m pip install --quiet --editable ".[$extras]" >&2
  cp pyproject.toml "$stamp"
fi
