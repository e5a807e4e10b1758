"""What a step takes and gives."""

from collections.abc import Callable
from typing import Any, Protocol

from passbench.engine.model.model import Source


class Program(Protocol):
    """A model at some point of the pipeline. Steps may change it in place."""

    def text(self) -> str:
        """The IR, with the weights left out."""

    def full_text(self) -> str:
        """The IR, complete enough to compile."""

    def op_counts(self) -> dict[str, int]:
        """The number of ops in each dialect."""

    def resumable_copy(self) -> "Program | None":
        """A copy that shares the weights, or None if no build could resume from one."""


# The second argument is the worker's Compiler.
Reader = Callable[[Source, Any], Program]
