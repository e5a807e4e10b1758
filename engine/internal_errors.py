"""Tells Passbench's own bugs from the failures of a model or a library, and logs them."""

import logging
import platform
import traceback
from contextlib import suppress
from importlib import metadata

from passbench.engine.errors import InternalError, ModelError, PassbenchError, storage_fault

# Each record of this logger has an InternalError as its message.
LOGGER = logging.getLogger("passbench.internal_errors")

_PACKAGES = (
    "passbench iree-base-compiler torch-mlir onnx onnxruntime torch jaxlib PySide6-Essentials"
)
# Native code has no frame of its own, and raises these as if its caller had.
_FROM_NATIVE_CODE = (RuntimeError, OSError, MemoryError)


def explained(error: Exception) -> PassbenchError:
    """For an exception that no code expected, in work that hands a model to other libraries."""
    if fault := storage_fault(error):
        return fault
    if _is_raised_by_us(error):
        return internal_error(error)
    return ModelError(f"{type(error).__name__}: {error}")


def internal_error(error: BaseException) -> InternalError:
    message = f"Internal error in Passbench: {type(error).__name__}: {error}"
    return InternalError(message, "".join(traceback.format_exception(error)))


def log_if_internal(error: PassbenchError) -> None:
    if isinstance(error, InternalError):
        LOGGER.error(error)


def report_of(error: InternalError) -> str:
    """The text for a bug report: the traceback, and the versions."""
    versions = [f"Python {platform.python_version()} on {platform.platform()}"]
    for name in _PACKAGES.split():
        with suppress(metadata.PackageNotFoundError):
            versions.append(f"{name} {metadata.version(name)}")
    return "\n".join((str(error), "", error.traceback, *versions, ""))


def _is_raised_by_us(error: Exception) -> bool:
    if type(error).__module__ != "builtins" or type(error) in _FROM_NATIVE_CODE:
        return False
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    return bool(frames) and frames[-1].f_globals.get("__name__", "").startswith("passbench.")
