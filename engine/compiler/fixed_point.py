"""Runs IREE's passes to a fixed point."""

from collections.abc import Iterator
from contextlib import contextmanager

from iree.compiler import ir

from passbench.engine.compiler.diagnostics import StepFailed
from passbench.engine.compiler.mlir.program import as_mlir
from passbench.engine.compiler.program import Program
from passbench.engine.pipeline.steps import Step

_ROUND = "iree.fixedpoint.iteration"
_MODIFIED = "iree.fixedpoint.modified"


class IreeLoop:
    """IREE's loop pass does nothing, and reports nothing, when it is rebuilt from text.

    So we play its part: a pass sees the round's number on the module, and leaves a mark there if
    it made a change.
    """

    def __init__(self, step: Step) -> None:
        limit = dict(step.options).get("max-iterations", "")
        if not limit.isdecimal():
            raise StepFailed(f"max-iterations must be a whole number, not '{limit}'.")
        self.round = 0
        self._limit = int(limit)
        self._modified = True

    def next_round(self, program: Program) -> bool:
        if not self._modified:
            return False
        if self.round == self._limit:
            raise StepFailed(f"The loop reached no fixed point in {self._limit} rounds.")
        self.round, self._modified = self.round + 1, False
        return True

    @contextmanager
    def running(self, step: Step, program: Program) -> Iterator[Step]:
        """Run one pass in this block. The marks last no longer, so that no diff shows them."""
        module = as_mlir(program).module
        index = ir.IndexType.get(module.context)
        module.attributes[_ROUND] = ir.IntegerAttr.get(index, self.round - 1)
        yield step
        del module.attributes[_ROUND]
        if _MODIFIED in module.attributes:
            self._modified = True
            del module.attributes[_MODIFIED]
