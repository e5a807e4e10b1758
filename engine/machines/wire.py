"""The messages between this computer and its agent on another machine.

The two may have other releases of Python and NumPy. An answer can name only the classes below, so
a far machine cannot run code here.
"""

import io
import pickle
from typing import Any

import ml_dtypes  # noqa: F401  It teaches NumPy the names of its types.
import numpy as np

from passbench.engine.machines.needs import Code, Import, Misfit
from passbench.engine.machines.outcomes import Outcome
from passbench.engine.machines.readings import GpuLoad, KernelRecord, Profile, Turn, WarmUp
from passbench.engine.model.arrays import Array
from passbench.engine.targets.devices import Device, Survey

_CLASSES = (Code, Import, Misfit, Outcome, GpuLoad, KernelRecord, Profile, Turn, WarmUp)


def encoded(message: object) -> bytes:
    stream = io.BytesIO()
    _Writer(stream, protocol=5).dump(message)
    return stream.getvalue()


def decoded(data: bytes) -> Any:
    return _Reader(io.BytesIO(data)).load()


def _array(dtype: str, shape: tuple[int, ...], data: bytes) -> Array:
    return np.frombuffer(data, np.dtype(dtype)).reshape(shape).copy()


def _same(value: object) -> object:
    return value


class _Writer(pickle.Pickler):
    def reducer_override(self, value: object) -> Any:
        if isinstance(value, np.ndarray):
            return _array, (value.dtype.name, value.shape, value.tobytes())
        if isinstance(value, np.generic):
            return _same, (value.item(),)
        return NotImplemented


class _Reader(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> object:
        allowed: tuple[Any, ...] = (*_CLASSES, Device, Survey, _array, _same)
        for each in allowed:
            if (each.__module__, each.__name__) == (module, name):
                return each
        raise pickle.UnpicklingError(f"{module}.{name} has no place in a message")
