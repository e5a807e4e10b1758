"""A software Vulkan device that reports subgroups of 32, as most GPUs have. Debian's has 8.

Only 16 of their threads run together: see OVERSTATED_SUBGROUPS in engine/targets/vulkan.py.
To give it to any command:

    env $(python -m tests.software_vulkan FOLDER) passbench fuzz --target vulkan -o faults
"""

import platform
import sys
from pathlib import Path

from passbench.engine.machines.remote.kits import Kit

_DRIVERS = "share/vulkan/icd.d"
# A subgroup is one vector of numbers of 32 bits.
_VECTOR_BITS = 32 * 32


def install_lavapipe(folder):
    """conda-forge's build of Mesa's driver. It gives the file that tells Vulkan's loader of it."""
    if not (folder / _DRIVERS).is_dir():
        Kit(platform.machine()).install(["mesa-lavapipe 26.*"], str(folder))
    (manifest,) = (folder / _DRIVERS).glob("lvp_icd*.json")
    return manifest


def with_wide_subgroups(manifest):
    """The environment's variables. Older loaders know only the second."""
    return {
        "VK_DRIVER_FILES": str(manifest),
        "VK_ICD_FILENAMES": str(manifest),
        "LP_NATIVE_VECTOR_WIDTH": str(_VECTOR_BITS),
    }


if __name__ == "__main__":
    for name, value in with_wide_subgroups(install_lavapipe(Path(sys.argv[1]).resolve())).items():
        print(f"{name}={value}")
