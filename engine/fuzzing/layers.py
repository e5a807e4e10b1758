"""The ops that real networks are made of. Each format has its own way to write them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from passbench.engine.fuzzing.draft import Value


@dataclass(frozen=True)
class Sliding:
    """How a window moves along each spatial axis. The padding is the same at both ends."""

    strides: list[int]
    padding: list[int]
    dilations: list[int]


class Layers(Protocol):
    """Each adds nodes to a draft, or raises Rejected. Images have their channels first."""

    def matmul(self, a: Value, b: Value) -> Value: ...

    def convolve(self, x: Value, weights: Value, sliding: Sliding, groups: int) -> Value:
        """The weights are [features, a group's channels, *window]."""

    def convolve_transposed(self, x: Value, weights: Value, sliding: Sliding, groups: int) -> Value:
        """The weights are [channels, a group's features, *window]."""

    def pool(self, kind: str, x: Value, window: list[int], sliding: Sliding) -> Value:
        """`kind` is max or mean."""

    def unary(self, kind: str, x: Value) -> Value:
        """`kind` is relu, sigmoid, tanh, exp, sqrt or neg."""

    def binary(self, kind: str, a: Value, b: Value) -> Value:
        """`kind` is add, sub, mul, div or max."""

    def reduce(self, kind: str, x: Value, axis: int) -> Value:
        """`kind` is sum, mean or max. The axis stays, with a size of 1."""

    def softmax(self, x: Value, axis: int) -> Value: ...

    def transpose(self, x: Value, order: Sequence[int]) -> Value: ...

    def reshape(self, x: Value, shape: Sequence[int | None]) -> Value:
        """None keeps the size of the axis in that place, and -1 stands for what is left."""

    def concatenate(self, parts: Sequence[Value], axis: int) -> Value: ...

    def slice(self, x: Value, axis: int, start: int, stop: int) -> Value: ...

    def quantized(self, x: Value, scale: float, zero: int) -> Value:
        """Rounded to int8, and turned back into floats."""

    def dequantized(self, steps: Value, scale: float) -> Value:
        """Floats from a constant of int8."""
