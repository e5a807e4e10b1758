"""The two loops that run passes to a fixed point: IREE's, and the ONNX transform."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from iree.compiler import ir

from passbench.engine.pipeline.onnx_loop import LAYOUT, settings_of
from passbench.engine.pipeline.steps import ONNX_LOOP, Step
from passbench.engine.steps.compiler import Compiler
from passbench.engine.steps.diagnostics import Diagnostic, StepFailed
from passbench.engine.steps.mlir_program import as_mlir
from passbench.engine.steps.program import Program

_ROUND = "iree.fixedpoint.iteration"
_MODIFIED = "iree.fixedpoint.modified"


class _IreeLoop:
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


class _OnnxLoop:
    """Ends with the first round that leaves the graph's fingerprint as it was."""

    def __init__(self, step: Step, compiler: Compiler) -> None:
        self.round = 0
        self._settings = settings_of(step)
        self._compiler = compiler
        self._fingerprint = b""

    def next_round(self, program: Program) -> bool:
        # A weight never changes under its name, so the text speaks for the weights too.
        before, self._fingerprint = self._fingerprint, _digest(program.text())
        converged = before == self._fingerprint
        if not converged and self.round < self._settings["threshold"]:
            self.round += 1
            return True
        rounds = f"{self.round} round{'s' * (self.round != 1)}"
        if not converged:
            self._compiler.warn(f"The graph did not converge in {rounds}. Raise the threshold.")
        if self._settings["report"]:
            outcome = "converged" if converged else "did not converge"
            self._compiler.report(Diagnostic("note", f"The loop ran {rounds} and {outcome}."))
        return False

    @contextmanager
    def running(self, step: Step, program: Program) -> Iterator[Step]:
        if step.name == "onnx-conv-opt" and self._settings[LAYOUT.name]:
            step = replace(step, options=(*step.options, (LAYOUT.name, "true")))
        yield step


Loop = _IreeLoop | _OnnxLoop


def loop_of(step: Step, compiler: Compiler) -> Loop:
    return _OnnxLoop(step, compiler) if step.name == ONNX_LOOP else _IreeLoop(step)


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()
