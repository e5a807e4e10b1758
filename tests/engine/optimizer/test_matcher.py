"""From IR to IR. Each file in `ir` has its options, and FileCheck's lines for what comes out.

After the module come the step's findings, with a line for each layer and each reason.
"""

import re
from pathlib import Path

import numpy as np
import pytest

from passbench.engine import Control
from passbench.engine.jobs.worker import call
from passbench.engine.optimizer.registry import CANDIDATES, GPU_CANDIDATES
from passbench.engine.pipeline.steps import Step
from tests.reference import tool

pytestmark = pytest.mark.usefixtures("importable_tests")

FILES = sorted((Path(__file__).parent / "ir").glob("*.mlir"))
DEFAULTS = {"instructions": "avx2", "lanes": "8", "min-weights": "0"}
RANDOM = re.compile(r"dense_resource<random> : (tensor<([\dx]+)x(f32|i8)>)")


def random_weights(found):
    type, sizes, element = found.groups()
    numbers = np.random.default_rng(0).integers(-9, 10, list(map(int, sizes.split("x"))))
    data = numbers.astype(np.float32 if element == "f32" else np.int8).tobytes()
    return f'dense<"0x{data.hex()}"> : {type}'


def selected(emit, files):
    from passbench.engine.compiler.mlir.program import MlirProgram
    from passbench.engine.compiler.session import Compiler
    from passbench.engine.optimizer import select_microkernels

    compiler = Compiler()
    outputs = {}
    for file in files:
        text = RANDOM.sub(random_weights, file.read_text())
        options = DEFAULTS | dict(re.findall(r"// OPTION: (\S+)=(\S+)", text))
        program = MlirProgram(compiler.parse(text.encode(), file.name))
        step = Step("", "select-microkernels", tuple(options.items()))
        select_microkernels.run(step, program, compiler)
        program.module.verify()
        lines = [program.text()]
        for choice in compiler.findings.choices:
            lines += [f"layer {choice.name}: {choice.kind} by {choice.chosen}", *choice.reasons]
        outputs[file] = "\n".join(lines)
    return outputs


def ways_of_the_back_ends(emit):
    from passbench.engine.optimizer.cpu import backend as cpu
    from passbench.engine.optimizer.gpu import backend as gpu

    return [{layer.kind: tuple(ways) for layer, ways in each.WAYS.items()} for each in (cpu, gpu)]


@pytest.fixture(scope="module")
def outputs():
    return call(selected, FILES, control=Control())


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_the_matcher_gives(file, outputs, tmp_path):
    (tmp_path / "out").write_text(outputs[file])
    tool("filecheck", file, "--input-file", tmp_path / "out")


def test_a_recipe_can_name_each_way_that_a_back_end_has():
    assert call(ways_of_the_back_ends, control=Control()) == [CANDIDATES, GPU_CANDIDATES]
