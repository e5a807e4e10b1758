"""The protocol between IREE's fixed-point loop and the passes in it.

The loop pass does nothing, and reports nothing, when it is rebuilt from text. So we play its
part: a pass sees the round's number on the module, and leaves a mark there if it made a change.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from iree.compiler import ir

from passbench.engine.steps.mlir_program import as_mlir
from passbench.engine.steps.program import Program

_ROUND = "iree.fixedpoint.iteration"
_MODIFIED = "iree.fixedpoint.modified"


class Round:
    def __init__(self, number: int) -> None:
        self.number = number
        self.modified = False

    @contextmanager
    def marking(self, program: Program) -> Iterator[None]:
        """Run one pass in this block. The marks last no longer, so that no diff shows them."""
        module = as_mlir(program).module
        index = ir.IndexType.get(module.context)
        module.attributes[_ROUND] = ir.IntegerAttr.get(index, self.number - 1)
        yield
        del module.attributes[_ROUND]
        if _MODIFIED in module.attributes:
            self.modified = True
            del module.attributes[_MODIFIED]
