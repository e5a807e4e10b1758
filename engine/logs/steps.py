"""A step of a trace that was read from a log or a folder."""

from dataclasses import dataclass

from passbench.engine.compiler.diagnostics import Diagnostic
from passbench.engine.ir.text import IrSource
from passbench.engine.trace.results import State


@dataclass(frozen=True, slots=True)
class LoggedStep:
    """As a StepResult. Its IR may be that of only one op, which `scope` then names.

    `ops` are those of the whole program, if that is known. Equal IR after two steps has an equal
    `digest`. A log has no times.
    """

    step: str
    name: str
    state: State
    before: IrSource | None
    after: IrSource | None
    digest: bytes
    ops: dict[str, int]
    op_change: int = 0
    scope: str = ""
    options: str = ""
    phase: str = "log"
    round: int = 0
    seconds: float = 0.0
    diagnostics: tuple[Diagnostic, ...] = ()

    @property
    def error(self) -> str:
        return next((d.message for d in self.diagnostics if d.severity == "error"), "")
