"""What a step takes and gives."""

from typing import Protocol


class Program(Protocol):
    """A model at some point of the pipeline. Steps may change it in place."""

    def text(self) -> str:
        """The IR, with the weights left out."""

    def full_text(self) -> str:
        """The IR, complete enough to compile."""

    def op_counts(self) -> dict[str, int]:
        """The number of ops in each dialect."""
