#!/usr/bin/env bash
# Installs the system libraries that Passbench needs on Linux, and the Debian packages in the
# arguments. It fails if Python is too old.
set -euo pipefail

packages=(
  libegl1 libgl1 libglib2.0-0 libdbus-1-3 libfontconfig1 fonts-dejavu-core libxkbcommon-x11-0
  libxcb-cursor0 libxcb-icccm4 libxcb-image0 libxcb-keysyms1 libxcb-render-util0 libxcb-shape0
  libxcb-xinerama0 libvulkan1 mesa-vulkan-drivers
  binutils # The linker for kernels that need the system's maths library.
  "$@"
)

python=${PYTHON:-python3}
if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
  echo "Passbench needs Python 3.11 or later. Name one: PYTHON=python3.12" >&2
  exit 1
fi
"$python" -c 'import ensurepip' 2>/dev/null || packages+=(python3-venv)

if command -v apt-get >/dev/null; then
  # With what each provides, as newer releases have renamed some.
  present=$(dpkg-query -W -f '${db:Status-Status} ${Package} ${Provides} \n' | grep '^installed')
  missing=()
  for package in "${packages[@]}"; do
    [[ $present == *" $package"[\ ,]* ]] || missing+=("$package")
  done
  if [ ${#missing[@]} -gt 0 ]; then
    echo "Installing ${missing[*]}" >&2
    as_root=(env DEBIAN_FRONTEND=noninteractive)
    [ "$(id -u)" = 0 ] || as_root=(sudo "${as_root[@]}")
    "${as_root[@]}" apt-get update -qq >&2
    "${as_root[@]}" apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
    # The tests start servers of their own. The package would leave one listening on port 22.
    if [[ " ${missing[*]} " == *" openssh-server "* && -d /run/systemd/system ]]; then
      "${as_root[@]}" systemctl disable --now ssh.socket ssh.service >&2
    fi
  fi
elif [ "$(uname)" = Linux ] && [ ! -d .venv ]; then
  echo "There is no apt-get. If Qt or Vulkan fails, install the likes of: ${packages[*]}" >&2
fi
