"""Runs the passes of the ONNX transform as steps."""

from collections.abc import Callable
from dataclasses import replace

from passbench.engine.pipeline.onnx_loop import settings_of
from passbench.engine.pipeline.steps import Step
from passbench.engine.rewrites import opsets, passes
from passbench.engine.rewrites.graph import Graph
from passbench.engine.steps.compiler import Compiler
from passbench.engine.steps.diagnostics import Findings, Rewrite, StepFailed
from passbench.engine.steps.onnx_program import OnnxProgram, as_onnx
from passbench.engine.steps.program import Program

_PASSES: dict[str, Callable[..., None]] = {
    "onnx-decompose": passes.decompose,
    "onnx-shape-inference": passes.infer_shapes,
    "onnx-canonicalize": passes.canonicalize,
    "onnx-conv-opt": passes.optimize_convolutions,
    "onnx-const-prop": passes.propagate_constants,
    "onnx-broadcast-dynamic-axes": passes.broadcast_dynamic_axes,
    "onnx-select-microkernels": passes.select_microkernels,
}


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


def run_pass(step: Step, program: Program, compiler: Compiler) -> Program:
    settings = {name.replace("-", "_"): value for name, value in settings_of(step).items()}
    return _rewritten(program, compiler, lambda graph: _PASSES[step.name](graph, **settings))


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
