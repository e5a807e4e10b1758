"""Loads onnx-ir without SymPy, which takes half a second of every build and which we never call."""

import importlib
import sys
from types import ModuleType
from typing import Any

# onnx-ir puts these into a table as it loads. It reads all others only when it needs them.
_FUNCTIONS = ("Max", "Min", "Mod", "floor", "sqrt")


class _Deferred(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name in _FUNCTIONS:
            return lambda *args: getattr(importlib.import_module("sympy"), name)(*args)
        if name.startswith("__"):
            raise AttributeError(name)
        if sys.modules.get("sympy") is self:
            del sys.modules["sympy"]
        return getattr(importlib.import_module("sympy"), name)


def load_onnx_ir() -> None:
    """SymPy still loads as soon as onnx-ir, or anything else, wants it."""
    deferred = sys.modules.setdefault("sympy", _Deferred("sympy"))
    try:
        importlib.import_module("onnx_ir")
    finally:
        if isinstance(deferred, _Deferred) and sys.modules.get("sympy") is deferred:
            del sys.modules["sympy"]
