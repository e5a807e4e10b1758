"""Builds a model once, to run it against ONNX Runtime on several sets of inputs."""

import random

import numpy as np

from passbench.engine import run
from tests.engine.frontends.onnx.rewrites.test_compiled import built
from tests.models.graphs import Maker, outputs_of


def all_dynamic(opset=21):
    """A maker that names every axis which may be dynamic."""
    maker = Maker(random.Random(0), opset)
    maker.pick = lambda *choices: choices[-1]
    return maker


class Built:
    def __init__(self, g, outputs, folder):
        self.model, _ = g.model(outputs)
        self.trace, self.notes = built(self.model, folder)
        self.assert_matches(g.inputs)

    def assert_matches(self, inputs):
        actual = run(self.trace, inputs)
        for name, wanted in zip(actual, outputs_of(self.model, inputs), strict=True):
            how = {"err_msg": name, "strict": True}
            if wanted.dtype.kind == "f":
                tolerance = 1e-2 if wanted.dtype == np.float16 else 1e-4
                np.testing.assert_allclose(actual[name], wanted, tolerance, tolerance / 10, **how)
            else:
                np.testing.assert_array_equal(actual[name], wanted, **how)
