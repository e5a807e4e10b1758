"""A sample of the benchmark: in each format, the check catches faults that are planted in f32."""

import pytest

from passbench.engine import Recipe
from tests.benchmarks.planted_faults import NOTABLE, planted
from tests.models.fault_models import MODELS


@pytest.mark.claims
@pytest.mark.parametrize("format", ["ONNX", "PyTorch", "JAX", "TFLite"])
def test_faults_that_matter_are_caught(format, tmp_path):
    write, _ = MODELS[format, "f32"]
    found = planted(write(tmp_path, "detector", "f32"), Recipe(), count=4)
    notable = [caught for _, size, caught in found if size >= NOTABLE]
    assert notable and all(notable)
