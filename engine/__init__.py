"""Passbench without its window. docs/python-api.md describes the public names."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from passbench.engine.api import *  # noqa: F403
else:
    # Every worker imports this package, and starts sooner without the parts that it never uses.
    def __getattr__(name: str) -> object:
        if name == "__all__" or not name.startswith("_"):
            api = importlib.import_module("passbench.engine.api")
            if name in ("__all__", *api.__all__):
                return getattr(api, name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
