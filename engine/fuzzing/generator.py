"""What a format gives the fuzzer."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from passbench.engine.fuzzing.programs import Node, Program
from passbench.engine.model.arrays import Array

if TYPE_CHECKING:
    from passbench.engine.fuzzing.draft import Draft, Value
    from passbench.engine.fuzzing.layers import Layers


class Rejected(Exception):
    """The framework does not take this call, or its result would prove nothing."""


class Generator(Protocol):
    """A generator need not know what is valid: the framework runs each call that it draws."""

    # NumPy's names. The more often one is listed, the more often it is drawn.
    dtypes: Sequence[str]
    # The framework's export assumes that a dynamic size is at least this.
    least_size: int

    def ops(self) -> Sequence[str]:
        """From the framework's own list, in an order that does not change."""

    def draw(self, draft: "Draft", op: str, x: "Value") -> "list[Value]":
        """Adds a call of the op on `x` to the draft, with other arguments at random."""

    def layers(self, draft: "Draft") -> "Layers":
        """The ops that real networks are made of, in this framework."""

    def evaluate(self, node: Node, values: Mapping[str, Any]) -> list[Array]:
        """The results that are tensors, by the framework itself. Any exception is a refusal."""

    def can_write(self, program: Program) -> bool:
        """Whether the framework exports it, for the sizes of all its runs."""

    def write(self, programs: Sequence[Program], path: Path) -> None:
        """One model, with their inputs and outputs in order. Layers are named after `case_name`."""
