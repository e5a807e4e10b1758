#!/usr/bin/env bash
# Installs what Passbench needs: system libraries, and a virtual environment in .venv.
# "setup.sh dev" adds the test tools. A second run has nothing to do, and takes no time.
set -euo pipefail
cd "$(dirname "$0")/.."

extras=all
packages=(
  libegl1 libgl1 libdbus-1-3 libfontconfig1 fonts-dejavu-core libxkbcommon-x11-0 libxcb-cursor0
  libxcb-icccm4 libxcb-image0 libxcb-keysyms1 libxcb-render-util0 libxcb-shape0 libxcb-xinerama0
  libvulkan1 mesa-vulkan-drivers
  binutils # The linker for kernels that need the system's maths library.
)
if [ "${1:-}" = dev ]; then
  extras=all,dev
  packages+=(xvfb xauth desktop-file-utils shared-mime-info)
fi

python=${PYTHON:-python3}
if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
  echo "Passbench needs Python 3.11 or later. Name one: PYTHON=python3.12" >&2
  exit 1
fi
"$python" -c 'import ensurepip' 2>/dev/null || packages+=(python3-venv)

if command -v apt-get >/dev/null; then
  missing=()
  for package in "${packages[@]}"; do
    dpkg-query -W -f '${Status}\n' "$package" 2>/dev/null | grep -q 'ok installed' ||
      missing+=("$package")
  done
  if [ ${#missing[@]} -gt 0 ]; then
    echo "Installing ${missing[*]}" >&2
    as_root=(env DEBIAN_FRONTEND=noninteractive)
    [ "$(id -u)" = 0 ] || as_root=(sudo "${as_root[@]}")
    "${as_root[@]}" apt-get update -qq >&2
    "${as_root[@]}" apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
  fi
elif [ ! -d .venv ]; then
  echo "There is no apt-get. If Qt or Vulkan fails, install the likes of: ${packages[*]}" >&2
fi

stamp=.venv/installed-$extras
if ! cmp -s pyproject.toml "$stamp"; then
  echo "Installing Python packages into .venv" >&2
  [ -x .venv/bin/pip ] || "$python" -m venv .venv
  .venv/bin/python -m pip install --quiet --editable ".[$extras]" >&2
  cp pyproject.toml "$stamp"
fi
