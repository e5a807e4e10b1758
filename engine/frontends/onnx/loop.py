"""Runs the ONNX transform to a fixed point."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from passbench.engine.compiler.diagnostics import Diagnostic
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.pipeline.steps import Step

_LAYOUT = "simd-data-layout"


class TransformLoop:
    """Ends with the first round that leaves the graph's fingerprint as it was."""

    def __init__(self, settings: dict[str, int], compiler: Compiler) -> None:
        self.round = 0
        self._settings = settings
        self._compiler = compiler
        self._fingerprint = b""

    def next_round(self, program: Program) -> bool:
        # A weight never changes under its name, so the text speaks for the weights too.
        before, self._fingerprint = self._fingerprint, _digest(program.text())
        converged = before == self._fingerprint
        if not converged and self.round < self._settings["threshold"]:
            self.round += 1
            return True
        rounds = "1 round" if self.round == 1 else f"{self.round} rounds"
        if not converged:
            self._compiler.warn(f"The graph did not converge in {rounds}. Raise the threshold.")
        if self._settings["report"]:
            outcome = "converged" if converged else "did not converge"
            self._compiler.report(Diagnostic("note", f"The loop ran {rounds} and {outcome}."))
        return False

    @contextmanager
    def running(self, step: Step, program: Program) -> Iterator[Step]:
        if step.name == "onnx-conv-opt" and self._settings[_LAYOUT]:
            step = replace(step, options=(*step.options, (_LAYOUT, "true")))
        yield step


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()
