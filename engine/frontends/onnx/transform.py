"""Runs the passes of the ONNX transform as steps."""

from collections.abc import Callable
from dataclasses import replace

from passbench.engine.compiler.diagnostics import Findings, Rewrite, StepFailed
from passbench.engine.compiler.program import Program
from passbench.engine.compiler.session import Compiler
from passbench.engine.frontends.onnx.program import OnnxProgram, as_onnx
from passbench.engine.frontends.onnx.rewrites import opsets
from passbench.engine.frontends.onnx.rewrites.graph import Graph
from passbench.engine.pipeline.steps import Step


class RewrittenProgram:
    """A graph that stays in onnx-ir from pass to pass, and is printed only when it has changed."""

    def __init__(self, source: OnnxProgram) -> None:
        self.graph = Graph(source.model, source.weights)
        self._source = source
        self._printed = (self.graph.revision, source.text())

    def as_onnx(self) -> OnnxProgram:
        return self._source if not self.graph.revision else self._current()

    def _current(self) -> OnnxProgram:
        return replace(self._source, model=self.graph.to_proto())

    def text(self) -> str:
        if self._printed[0] != self.graph.revision:
            self._printed = (self.graph.revision, self._current().text())
        return self._printed[1]

    def full_text(self) -> str:
        return self.as_onnx().full_text()

    def op_counts(self) -> dict[str, int]:
        return self.graph.op_counts()

    def resumable_copy(self) -> None:
        """The graph also holds what its passes have learnt, which no copy would have."""


def run_pass(
    rewrite: Callable[..., None], settings: dict[str, int], program: Program, compiler: Compiler
) -> Program:
    keywords = {name.replace("-", "_"): value for name, value in settings.items()}
    return _rewritten(program, compiler, lambda graph: rewrite(graph, **keywords))


def raise_opset(step: Step, program: Program, compiler: Compiler) -> Program:
    version = dict(step.options)["version"]
    if not version.isdecimal():
        raise StepFailed(f"The version must be a whole number, not '{version}'.")

    def convert(graph: Graph) -> None:
        if obstacle := opsets.raise_opset(graph, int(version)):
            compiler.warn(f"The opset stays as it is, since ONNX cannot convert it: {obstacle}")

    return _rewritten(program, compiler, convert)


def _rewritten(program: Program, compiler: Compiler, change: Callable[[Graph], None]) -> Program:
    if not isinstance(program, RewrittenProgram):
        program = RewrittenProgram(as_onnx(program))
    graph = program.graph
    graph.fired.clear()
    change(graph)
    fired = (Rewrite(*about, tuple(nodes)) for about, nodes in graph.fired.items())
    compiler.findings = Findings(rewrites=tuple(fired))
    return program
