"""The flags for speed give right numbers, and a layer that fails with them loses them alone."""

import random

import onnx
import pytest

from passbench.engine import Control, Edit, Recipe, build, load_recipe, open_model, run, save_recipe
from passbench.engine.jobs.control import Note
from passbench.engine.kernels.listing import kernels_of
from passbench.engine.targets.cpu import CPU
from tests.models.products import Products
from tests.reference import assert_close


@pytest.fixture
def g():
    return Products(random.Random(0), 21)


def checked_build(g, outputs, recipe, folder):
    """The trace, and its notes."""
    model, _ = g.model(outputs)
    onnx.save(model, folder / "model.onnx")
    events = []
    trace = build(open_model(folder / "model.onnx"), recipe, Control(events.append))
    for inputs, expected in g.cases_for(model):
        for actual, wanted in zip(run(trace, inputs).values(), expected, strict=True):
            assert_close(actual, wanted, 2e-3)
    assert trace.recipe.fast_flags and trace.recipe.microkernels
    return trace, [event.text for event in events if isinstance(event, Note)]


def kernel_names(trace):
    return " ".join(kernel.name for kernel in kernels_of(trace))


def one_size_on_two_axes(g):
    x = g.named("p", "q", 16)
    scores = g.MatMul(g.Mul(x, 0.1), g.Transpose(x, perm=[0, 2, 1]))
    return g.MatMul(g.Softmax(scores, axis=-1), x)


def reshaped_into_a_product(g):
    x = g.named(3, "q", 4)
    combined = g.Sub(g.MatMul(x, g.named(3, 4, 3)), g.ReduceSum(x, [2]))
    return [combined, g.MatMul(g.Relu(g.named(70, "r")), g.named("r", 19))]


@pytest.mark.parametrize(
    "arch", ["x86-64", *(pytest.param(a, marks=pytest.mark.claims) for a in ("x86-64-v3", "host"))]
)
def test_data_tiling_stays_on_and_is_right_past_a_tile(arch, g, tmp_path):
    outputs = [one_size_on_two_axes(g), *reshaped_into_a_product(g)]
    trace, notes = checked_build(g, outputs, Recipe(arch=arch), tmp_path)
    assert not notes and "encode_DxDxDxf32" in kernel_names(trace)


def test_iree_still_counts_workgroups_wrongly(g, tmp_path):
    """When this fails, `order-workloads` can go."""
    recipe = Recipe(edits=(Edit("stream/order-workloads", enabled=False),))
    with pytest.raises(AssertionError, match="Mismatched elements"):
        checked_build(g, one_size_on_two_axes(g), recipe, tmp_path)


@pytest.mark.claims
@pytest.mark.parametrize("arch", [preset.arch for preset in CPU.presets])
def test_on_every_preset_each_axis_is_counted_by_its_own_size(arch, g, tmp_path):
    """Most of these cannot run here. The kernel that packs [p, q, q] must count by p, q and q."""
    onnx.save(g.model(one_size_on_two_axes(g))[0], tmp_path / "model.onnx")
    trace = build(
        open_model(tmp_path / "model.onnx"), Recipe(arch=arch), until="hal/executable-sources"
    )
    packs = [k.text for k in trace.results[-1].kernels if "encode_DxDxDxf32" in k.name]
    for text in packs:
        lines = (line for line in text.splitlines() if "workload.ordinal" in line)
        assert [line.rpartition(", ")[2][0] for line in lines][:3] == ["0", "1", "1"]
    # IREE has no layouts for some CPUs, and then packs nothing.
    assert packs or "encode" not in " ".join(k.name for k in trace.results[-1].kernels)


def normalized_into_a_concatenation(g):
    y = g.InstanceNormalization(g.named(2, 5, "q", "r"), g.array(5), g.array(5))
    return g.Concat(g.named(2, 1, "q", "r"), y, y, axis=1)


def test_a_layer_that_fails_is_the_only_one_to_lose_its_speed(g, tmp_path):
    outputs = [
        normalized_into_a_concatenation(g),
        g.MatMul(g.named("p", 256), g.array(256, 256) / 16),
        g.MatMul(g.named("p", 8), g.named(8, "r")),
    ]
    trace, (note,) = checked_build(g, outputs, Recipe(), tmp_path)
    assert "Retrying with 'InstanceNormalization" in note
    names = kernel_names(trace)
    assert "isolated_" in names and "micro_matmul_Dx256x256" in names and "_encode_Dx8" in names

    save_recipe(trace.recipe, tmp_path / "pipeline.toml")
    again, notes = checked_build(g, outputs, load_recipe(tmp_path / "pipeline.toml"), tmp_path)
    assert not notes and again.module == trace.module


def test_a_microkernel_that_fails_is_lost_alone(g, tmp_path):
    """With so small a stack, attention's kernel does not compile."""
    scores = g.MatMul(g.x(2, 9, 64), g.x(2, 64, 11))
    outputs = [
        g.MatMul(g.Softmax(scores, axis=-1), g.x(2, 11, 64)),
        g.MatMul(g.named("p", 256), g.array(256, 256) / 16),
    ]
    recipe = Recipe(flags=("--iree-llvmcpu-stack-allocation-limit=8192",))
    trace, (note,) = checked_build(g, outputs, recipe, tmp_path)
    assert "exceeded stack allocation limit" in note
    names = kernel_names(trace)
    assert "micro_attention" not in names and "micro_matmul_Dx256x256" in names


@pytest.mark.parametrize(
    "seed",
    [
        *(pytest.param(seed, marks=pytest.mark.claims) for seed in range(3)),
        *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(3, 36)),
    ],
)
def test_random_products_and_convolutions(seed, tmp_path):
    g = Products(random.Random(seed), 21)
    outputs = [g.pick(g.product, g.product, g.product, g.convolution)() for _ in range(8)]
    checked_build(g, outputs, Recipe(arch=("host", "x86-64", "x86-64-v3")[seed % 3]), tmp_path)
