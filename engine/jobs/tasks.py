"""Typed references to code that only a worker may load.

A task is any function that can be pickled by name. Most modules are light, and their functions are
handed to a worker as they are. One that imports a compiler or a framework is reached through its
package's `in_worker` module. Type checkers and import-linter see the real module there, and at run
time it gives references that import nothing until they are called.
"""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class _Reference:
    module: str
    name: str

    def __call__(self, *args: object, **keywords: object) -> Any:
        return self.load()(*args, **keywords)

    def load(self) -> Any:
        return getattr(importlib.import_module(self.module), self.name)


class _UnloadedModule:
    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, name: str) -> _Reference:
        if name.startswith("_"):
            raise AttributeError(name)
        return _Reference(self._name, name)


def import_now(task: object) -> None:
    """Import a task's module ahead of its call, where that call is timed."""
    if isinstance(task, _Reference):
        task.load()


def unloaded_modules(package: str) -> Callable[[str], object]:
    """The `__getattr__` of an `in_worker` module."""

    def module_named(name: str) -> object:
        if name.startswith("_"):
            raise AttributeError(name)
        return _UnloadedModule(f"{package}.{name}")

    return module_named
