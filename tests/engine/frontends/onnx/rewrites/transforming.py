"""Runs the transform's steps in this process, which is quick enough for many graphs."""

import tempfile
from pathlib import Path

import numpy as np
import onnx
from hypothesis import HealthCheck, settings

from passbench.engine.compiler.diagnostics import Findings
from passbench.engine.frontends.onnx.passes import transform_loop
from passbench.engine.frontends.onnx.program import as_onnx
from passbench.engine.frontends.onnx.reader import read
from passbench.engine.model.model import Source
from passbench.engine.pipeline.edits import EditedPipeline
from passbench.engine.pipeline.recipe import Edit, Recipe
from passbench.engine.pipeline.steps import Phase, Pipeline, with_ids
from passbench.engine.trace.runners import loop_of, run_step
from tests.models.graphs import outputs_of

LOOP = "import/onnx-op-transform"
CHANNELS_LAST = Edit(LOOP, options=(("simd-data-layout", "true"),))
AS_PRODUCTS = Edit(f"{LOOP}/onnx-conv-opt", options=(("pointwise", "true"), ("im2col", "true")))
REPEATABLE = settings(
    derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)


class Transform:
    """It also takes the steps' messages, for which a worker has its Compiler."""

    def __init__(self, model):
        self.findings, self.messages, self.fired, self.rounds = Findings(), [], {}, 0
        with tempfile.TemporaryDirectory() as folder:
            onnx.save(model, path := Path(folder, "model.onnx"))
            self.program = read(Source(str(path), "onnx", "", False), None)

    def warn(self, message):
        self.messages.append(message)

    def run(self, *edits):
        base = Pipeline((Phase("import", "", with_ids("import", [transform_loop(Recipe())])),), ())
        step = EditedPipeline(base, edits).pipeline.step(LOOP)
        loop = loop_of(step, self)
        while loop.next_round(self.program):
            for each in (each for each in step.body if each.enabled):
                with loop.running(each, self.program) as configured:
                    self.program = run_step(configured, self.program, self)
                self.program.text()
                for rewrite in self.findings.rewrites:
                    self.fired.setdefault(rewrite.name, []).extend(rewrite.nodes)
        self.rounds = loop.round
        return self

    @property
    def model(self):
        return as_onnx(self.program).with_weights()

    @property
    def ops(self):
        return [node.op_type for node in self.model.graph.node]

    def assert_gives(self, inputs, expected, steps=0):
        """Integers may be off by `steps`, where they were rounded from floats."""
        for actual, wanted in zip(outputs_of(self.model, inputs), expected, strict=True):
            assert (actual.dtype, actual.shape) == (wanted.dtype, wanted.shape)
            if wanted.dtype.kind != "f" and not steps:
                np.testing.assert_array_equal(actual, wanted)
            digits = (
                {2: 1e-2, 4: 1e-4, 8: 1e-10}[wanted.itemsize] if wanted.dtype.kind == "f" else 0
            )
            largest = np.abs(wanted[np.isfinite(wanted)].astype(float)).max(initial=1)
            np.testing.assert_allclose(
                actual.astype(float), wanted.astype(float), 0, digits * largest or steps
            )
