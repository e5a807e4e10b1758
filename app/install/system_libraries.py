"""The libraries that Qt and the runtime need from a Linux system, and why a window cannot open."""

import ctypes
import os
import sys

# By soname, the package that has it on Debian and Ubuntu.
_FOR_QT = {
    "libX11.so.6": "libx11-6",
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libdbus-1.so.3": "libdbus-1-3",
    "libfontconfig.so.1": "libfontconfig1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libxkbcommon.so.0": "libxkbcommon0",
}
_FOR_X11 = {
    "libX11-xcb.so.1": "libx11-xcb1",
    "libxcb.so.1": "libxcb1",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-image.so.0": "libxcb-image0",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-render-util.so.0": "libxcb-render-util0",
    "libxcb-shape.so.0": "libxcb-shape0",
}
_FOR_VULKAN = {"libvulkan.so.1": "libvulkan1"}


def missing_libraries() -> dict[str, str]:
    """Each one's soname, with its package."""
    return _missing(_FOR_QT | _FOR_X11 | _FOR_VULKAN)


def install_command(packages: dict[str, str]) -> str:
    return f"sudo apt-get install {' '.join(packages.values())}"


def window_obstacle() -> str:
    """Why Qt cannot start, or nothing. Qt itself would abort, and name no library."""
    platform = os.environ.get("QT_QPA_PLATFORM", "")
    on_x11 = platform.startswith("xcb") or not (platform or os.environ.get("WAYLAND_DISPLAY"))
    if missing := _missing(_FOR_QT | (_FOR_X11 if on_x11 else {})):
        return f"Qt needs {', '.join(missing)}. On Debian or Ubuntu: {install_command(missing)}"
    if sys.platform == "linux" and on_x11 and not os.environ.get("DISPLAY"):
        return "There is no display. Set DISPLAY, or use one of the commands in 'passbench --help'."
    return ""


def _missing(libraries: dict[str, str]) -> dict[str, str]:
    is_linux = sys.platform == "linux"
    if not is_linux:
        return {}
    missing: dict[str, str] = {}
    for soname, package in libraries.items():
        try:
            ctypes.CDLL(soname)
        except OSError as error:
            # The loader names the library that it lacks, which may be one that this one needs.
            lacking = str(error).partition(":")[0]
            missing |= {lacking: libraries[lacking]} if lacking in libraries else {soname: package}
    return missing
