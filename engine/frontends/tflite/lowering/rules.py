"""The table of our own lowerings. For workers."""

import functools
from collections.abc import Callable
from typing import Any

from passbench.engine.frontends.tflite.lowering.tensors import Layer
from passbench.engine.frontends.tflite.withheld import rule_for
from passbench.engine.passes.rewriting import Rules

Lower = Callable[[Layer], list[Any]]


class Lowerings:
    """Those of one pass. An instance is the decorator that adds one for some operators."""

    def __init__(self) -> None:
        self.rules = Rules("tosa.")
        self.names: set[str] = set()

    def __call__(self, *names: str) -> Callable[[Lower], Lower]:
        def add(lower: Lower) -> Lower:
            self.names.update(names)
            rule_for(self.rules, *names)(functools.wraps(lower)(lambda op: lower(Layer(op))))
            return lower

        return add


# Those that only move elements, which may be steps of any scale, and those that compute.
MOVES = Lowerings()
ARITHMETIC = Lowerings()
