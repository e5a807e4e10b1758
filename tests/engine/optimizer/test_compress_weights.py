"""Smaller weights and weights that are kept apart, in every format."""

import random
import re
from dataclasses import replace

import numpy as np
import onnx
import pytest

from passbench.engine import (
    Control,
    KernelEdit,
    Recipe,
    build,
    check,
    load_recipe,
    open_model,
    run,
    save_recipe,
)
from passbench.engine.checks.precision_cost import precision_cost
from passbench.engine.kernels.listing import kernels_of
from passbench.engine.optimizer.weights.rounding import rounded
from tests.engine.optimizer.test_microkernels import selecting
from tests.models.graphs import Maker
from tests.reference import ONE_OF_EACH_FORMAT, assert_close, floats, onnx_runtime
from tests.traces import result_of

STEP = "preprocessing/compress-weights"


def write_layers(path, change=lambda matrix: matrix):
    """`change` takes each layer's weights as [features, depth]."""
    g = Maker(random.Random(0))
    table, wide, odd = (
        change(floats(*each, seed=each[0])) for each in ((40, 64), (100, 64), (24, 100))
    )
    pointwise, window = change(floats(32, 64, seed=2)), change(floats(16, 32 * 9, seed=3))
    x, one, image = g.x(70, 64), g.x(1, 64), g.x(1, 64, 5, 5)
    g.name_axis(x, 0, "rows")
    places = g.ArgMax(g.x(6, 40), axis=1, keepdims=0)
    outputs = [
        g.MatMul(g.Relu(g.MatMul(x, wide.T.copy())), odd.T.copy()),
        g.Gemm(one, change(floats(72, 64, seed=4)), floats(72), transB=1),
        g.Conv(g.Conv(image, pointwise.reshape(32, 64, 1, 1)), window.reshape(16, 32, 3, 3)),
        g.Gather(table, places),
    ]
    onnx.save(g.model(outputs)[0], path)
    return g.inputs


@pytest.mark.parametrize(("precision", "bound"), [("f16", 5e-4), ("int8", 8e-3), ("int4", 0.09)])
def test_rounding_loses_what_its_bits_must(precision, bound):
    matrix = floats(50, 72) * np.logspace(-12, 3, 50, dtype=np.float32)[:, None]
    matrix = matrix if precision != "f16" else floats(50, 72)
    matrix[3] = 0
    restored = rounded(matrix, precision, 32).restored
    errors = np.linalg.norm(restored - matrix, axis=1) / np.maximum(
        np.linalg.norm(matrix, axis=1), 1e-30
    )
    assert 0 < errors.mean() < bound and errors.max() < 1.5 * bound and not restored[3].any()


@pytest.mark.parametrize(
    ("precision", "recipe"),
    [
        ("int4", selecting()),
        ("int4", selecting(Recipe(arch="x86-64-v3", weights="apart"))),
        ("int8", selecting()),
        ("f16", selecting()),
        ("int4", Recipe(microkernels=False)),
    ],
)
def test_a_build_computes_with_exactly_the_rounded_weights(precision, recipe, tmp_path):
    inputs = write_layers(path := tmp_path / "layers.onnx")
    write_layers(
        tmp_path / "rounded.onnx", lambda matrix: rounded(matrix, precision, 32).restored.copy()
    )
    trace = build(open_model(path), recipe := replace(recipe, precision=precision))
    assert trace.recipe == recipe and [layer.precision for layer in trace.layers] == [precision] * 6
    expected = onnx_runtime(tmp_path / "rounded.onnx", inputs)
    for actual, wanted in zip(run(trace, inputs).values(), expected, strict=True):
        assert_close(actual, wanted)
    unpacking = [k.name for k in kernels_of(trace) if re.match(rf"micro_\w+_{precision}", k.name)]
    assert len(unpacking) == 3 * recipe.microkernels


def write_stablehlo(path):
    weights = floats(48, 20).tobytes().hex()
    path.write_text(f"""func.func @main(%x: tensor<3x48xf32>) -> tensor<3x20xf32> {{
      %w = stablehlo.constant dense<"0x{weights}"> : tensor<48x20xf32>
      %y = stablehlo.dot %x, %w : (tensor<3x48xf32>, tensor<48x20xf32>) -> tensor<3x20xf32>
      return %y : tensor<3x20xf32> }}""")
    return path


@pytest.mark.claims
@pytest.mark.parametrize(
    "path", [*ONE_OF_EACH_FORMAT[1:3], None], ids=["pt2", "tflite", "stablehlo"]
)
def test_every_format_is_compressed_and_kept_apart(path, tmp_path):
    path = path or write_stablehlo(tmp_path / "dot.mlir")
    trace = build(open_model(path), Recipe(precision="int8", weights="apart"))
    assert trace.has_rounded_weights and trace.weights
    assert len({layer.name for layer in trace.layers}) == len(trace.layers)
    result = check(trace)
    assert result.matches and result.independent and "At full precision, it matches" in str(result)


@pytest.mark.claims
def test_the_check_tells_a_fault_from_the_loss(tmp_path):
    inputs = write_layers(path := tmp_path / "layers.onnx")
    trace = build(model := open_model(path), recipe := selecting(Recipe(precision="int4")))
    cost = precision_cost(trace, inputs, Control())
    assert 0.05 < cost.error < 0.2 and cost.choices == 70 > cost.agreeing > 35
    assert check(trace, inputs).matches

    # Far less than the loss.
    kernel = next(each for each in kernels_of(trace) if each.name.endswith("int4_relu"))
    wrong = KernelEdit(
        kernel.name, source=kernel.source.replace("dense<0.000000e+00>", "dense<1.0e-02>")
    )
    assert wrong.source != kernel.source
    result = check(build(model, replace(recipe, kernels=(wrong,))), inputs)
    assert "Differs from the same rounded weights" in str(result)


def test_a_layer_is_kept_by_its_name_or_a_pattern(tmp_path):
    write_layers(path := tmp_path / "layers.onnx")
    model, recipe = open_model(path), Recipe(precision="int4")
    names = [layer.name for layer in build(model, recipe, until=STEP).layers]
    kept = replace(
        recipe, full_precision=(names[0], f"{names[-1][:-1]}[{names[-1][-1]}]", "nowhere")
    )
    save_recipe(kept, tmp_path / "kept.toml")
    trace = build(model, load_recipe(tmp_path / "kept.toml"), until=STEP)
    assert [layer.precision for layer in trace.layers] == ["f32", *["int4"] * 4, "f32"]
    assert "'nowhere'" in result_of(trace, STEP).diagnostics[0].message


def test_the_module_is_as_small_as_its_weights(tmp_path):
    g = Maker(random.Random(0))
    onnx.save(g.model([g.MatMul(g.x(4, 512), floats(512, 400))])[0], tmp_path / "one.onnx")
    for microkernels in (True, False):
        trace = build(
            open_model(tmp_path / "one.onnx"), Recipe(precision="int4", microkernels=microkernels)
        )
        assert trace.module.stat().st_size < 512 * 400 * 4 / 5
