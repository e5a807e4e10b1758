"""The optional libraries, and how to get them."""

import importlib.util
import shlex
import shutil
import sys
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from passbench.engine.errors import InputError

# NVIDIA's wheel has no module, only programs.
PTXAS = "ptxas"
# By the name of the module. pyproject.toml has the same requirements as extras.
REQUIREMENTS = {
    "torch": "torch==2.13.0",
    "transformers": "transformers<6,>=5",
    "huggingface_hub": "huggingface_hub>=1",
    "tokenizers": "tokenizers>=0.22",
    "soundfile": "soundfile>=0.12",
    "scipy": "scipy>=1.11",
    "jaxlib": "jaxlib<0.11,>=0.10",
    "jax": "jax<0.11,>=0.10",
    "ai_edge_litert": "ai-edge-litert>=2",
    "tosa_converter_for_tflite": "tosa-converter-for-tflite>=2026.2",
    "rattler": "py-rattler>=0.30",
    PTXAS: "nvidia-cuda-nvcc>=13",
}


def installed(module: str) -> bool:
    if module == PTXAS:
        return ptxas() is not None
    return importlib.util.find_spec(module) is not None


def ptxas() -> Path | None:
    """That of NVIDIA's wheel, or else of a CUDA toolkit."""
    with suppress(metadata.PackageNotFoundError):
        for file in metadata.files("nvidia-cuda-nvcc") or ():
            if file.stem == PTXAS:
                return Path(file.locate())
    found = shutil.which(PTXAS)
    return Path(found) if found else None


def install_command(module: str) -> str:
    if sys.platform == "win32":
        # For cmd, which knows only double quotes. The window's pythonw.exe would print nothing.
        python = Path(sys.executable).with_name("python.exe")
        return f'"{python}" -m pip install "{REQUIREMENTS[module]}"'
    return shlex.join([sys.executable, "-m", "pip", "install", REQUIREMENTS[module]])


def why_not_installable(module: str) -> str:
    """Empty unless the markers in pyproject.toml leave it out here."""
    if module == PTXAS and sys.platform == "darwin":
        return "It has no wheel for macOS."
    if module != "tosa_converter_for_tflite":
        return ""
    if sys.platform == "darwin":
        return "It has no wheel for macOS."
    if sys.version_info >= (3, 14):
        return (
            "It has no wheel for Python 3.14 or later. Set Passbench up with Python 3.11 to 3.13."
        )
    return ""


def require(module: str, purpose: str) -> None:
    if not installed(module):
        remedy = why_not_installable(module) or f"Install it with: {install_command(module)}"
        raise InputError(f"{purpose} needs {module}. {remedy}")
