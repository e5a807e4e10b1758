"""What the compiler has to say about a step."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Diagnostic:
    """`location` is MLIR's own. `line` counts from 1 in the IR that went into the step."""

    severity: str
    message: str
    detail: str = ""
    location: str = ""
    line: int | None = None


@dataclass(frozen=True)
class Lowering:
    """Where `count` ops of one kind went on a route through TOSA, and why."""

    op: str
    destination: str
    count: int
    reason: str


class StepFailed(Exception):
    """A step did not succeed. The message may be empty if the compiler has reported why."""


class BadOptions(StepFailed):
    """MLIR's parser has refused a pass's options."""

    def __init__(self, error: ValueError) -> None:
        super().__init__(f"Bad options: {' '.join(str(error).split())}")


class NotPortable(StepFailed):
    """The IR cannot cross between IREE and the wheel that would run the step."""
