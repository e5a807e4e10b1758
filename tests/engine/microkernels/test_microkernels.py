"""The generated kernels, compiled by IREE, against ONNX Runtime."""

import random
from dataclasses import replace

import numpy as np
import onnx
import pytest

from passbench.engine import Control, Edit, KernelEdit, Recipe, build, open_model, plan, run
from passbench.engine.frontends.onnx.rewrites.rules import rules_in
from passbench.engine.frontends.onnx.rewrites.selection import fusion, images, transformers
from passbench.engine.jobs.control import Note
from passbench.engine.kernels.listing import kernels_of
from tests.engine.microkernels import layers
from tests.models.graphs import Maker
from tests.reference import CNN, assert_close

SELECTION = "import/onnx-select-microkernels"


def selecting(**options):
    options = {"min-weights": "0", "lanes": "8"} | options
    return Recipe(edits=(Edit(SELECTION, options=tuple(options.items())),))


def check(make, recipe, folder, seed=0):
    g = Maker(random.Random(seed))
    model, expected = g.model(make(g))
    onnx.save(model, folder / "layers.onnx")
    trace = build(open_model(folder / "layers.onnx"), recipe)
    for actual, wanted in zip(run(trace, g.inputs).values(), expected, strict=True):
        assert_close(actual, wanted, 2e-4)
    return trace


def fired(trace):
    return {each.name for r in trace.results if r.step == SELECTION for each in r.rewrites}


@pytest.mark.parametrize(("seed", "lanes"), [(0, "8"), (1, "16")])
def test_every_kernel_matches_onnx_runtime(seed, lanes, tmp_path):
    recipe = selecting(winograd="4", lanes=lanes)
    trace = check(lambda g: [make(g) for make in layers.LAYERS * 2], recipe, tmp_path, seed)
    assert trace.recipe == recipe
    rules = {rule.name for rule in rules_in(fusion, images, transformers)}
    assert rules - fired(trace) == ({"integer-matmul-kernel"} if lanes == "16" else set())


def test_an_operand_with_a_batch_of_one_still_broadcasts(tmp_path):
    def make(g):
        x = g.x(3, 5, 16)
        g.name_axis(x, 0, "batch")
        g.name_axis(x, 1, "length")
        # As in BERT. ONNX's inference loses the first axis of this slice.
        length = g.Gather(g.Shape(x), [1])
        positions = g.Slice(np.arange(9)[None], [0], length, [1])
        table = g.Cast(g.Gather(g.array(9, 16, dtype="i1"), positions), to=1)
        return g.Add(g.MatMul(x, g.array(16, 16)), table)

    assert "matmul-kernel" in fired(check(make, selecting(), tmp_path))


def test_tile_sizes_change_the_code_and_not_one_bit_of_the_result():
    model, recipe = open_model(CNN), selecting()
    before = build(model, recipe)
    kernel = next(each for each in kernels_of(before) if "_conv_" in each.name)
    tiles = (("rows", (3,)), ("block", (2, 5)), ("unroll", (7,)))
    after = build(model, replace(recipe, kernels=(KernelEdit(kernel.name, tiles=tiles),)))
    assert next(each.tiles for each in kernels_of(after) if each.name == kernel.name) == tiles
    assert before.module.read_bytes() != after.module.read_bytes()
    np.testing.assert_array_equal(*(next(iter(run(each).values())) for each in (before, after)))


def test_they_are_chosen_by_the_model_and_the_cpu():
    model, notes = open_model(CNN), []
    small = build(model, Recipe(), Control(notes.append), until=SELECTION)
    assert not fired(small) and not any(isinstance(each, Note) for each in notes)
    for arch, lanes in {"x86-64-v2": "0", "x86-64-v3": "8", "x86-64-v4": "16"}.items():
        step = plan(model, Recipe(arch=arch)).pipeline.step(SELECTION)
        assert dict(step.options)["lanes"] == lanes
    assert SELECTION not in [s.id for s in plan(model, Recipe(stock=True)).pipeline.walk()]
