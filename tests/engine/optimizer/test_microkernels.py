"""The generated kernels, compiled by IREE, against each format's own framework."""

import json
import math
import random
import re
import subprocess
import sys
import zipfile
from dataclasses import replace
from importlib import metadata
from pathlib import Path

import numpy as np
import onnx
import pytest

from passbench.engine import Control, Edit, KernelEdit, Recipe, build, check, open_model, plan, run
from passbench.engine.jobs.control import Note
from passbench.engine.kernels.listing import kernels_of
from passbench.engine.optimizer.cpu.kernels.registry import KERNELS
from passbench.engine.optimizer.emit.code import Code
from passbench.engine.optimizer.emit.executables import Executable
from tests.engine.optimizer import layers
from tests.models.graphs import Maker
from tests.reference import CNN, FILES, ONE_OF_EACH_FORMAT, assert_close
from tests.traces import result_of

SELECTION = "preprocessing/select-microkernels"


def selecting(recipe=None, **options):
    options = {"min-weights": "0"} | options
    return replace(recipe or Recipe(), edits=(Edit(SELECTION, options=tuple(options.items())),))


def built_from(makers, recipe, folder, seed=0):
    """The trace, its inputs, and what ONNX Runtime gives for them."""
    g = Maker(random.Random(seed))
    made = [make(g) for make in makers]
    model, expected = g.model(
        [y for each in made for y in (each if isinstance(each, tuple) else [each])]
    )
    onnx.save(model, folder / "layers.onnx")
    trace = build(open_model(folder / "layers.onnx"), recipe)
    assert trace.recipe == recipe, "the build fell back"
    return trace, g.inputs, expected


def compared(makers, recipe, folder, seed=0):
    trace, inputs, expected = built_from(makers, recipe, folder, seed)
    for actual, wanted in zip(run(trace, inputs).values(), expected, strict=True):
        assert_close(actual, wanted, 2e-4)
    return trace


def fired(trace):
    return {each.name for each in result_of(trace, SELECTION).rewrites}


def left_to_iree(trace):
    names = (kernel.name for kernel in kernels_of(trace))
    return [name for name in names if re.search(r"dispatch_\d+_\w*(conv|mat|mmt4d|softmax)", name)]


def products_of_bytes(trace):
    return [kernel for kernel in kernels_of(trace) if re.match(r"micro_\w+_i8", kernel.name)]


def own_kinds(trace):
    return {k.name.split("_")[1] for k in kernels_of(trace) if k.name.startswith("micro_")}


@pytest.mark.parametrize(("seed", "arch"), [(0, "x86-64-v3"), (1, "host")])
def test_the_layers_of_images(seed, arch, tmp_path):
    trace = compared(layers.OF_IMAGES, selecting(Recipe(arch=arch)), tmp_path, seed)
    assert own_kinds(trace) >= {"conv", "depthwise", "max", "sum", "winograd4", "elementwise"}
    assert not left_to_iree(trace)


@pytest.mark.parametrize(("seed", "arch"), [(0, "x86-64-v3"), (1, "host")])
def test_the_layers_of_sequences(seed, arch, tmp_path):
    trace = compared(layers.OF_SEQUENCES, selecting(Recipe(arch=arch)), tmp_path, seed)
    assert fired(trace) >= {"matmul-kernel", "attention-kernel", "row-kernel", "fuse-epilogue"}
    assert len(products_of_bytes(trace)) == 3
    assert not left_to_iree(trace)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2, 12))
def test_more_random_layers(seed, tmp_path):
    trace = compared((*layers.OF_IMAGES, *layers.OF_SEQUENCES), selecting(), tmp_path, seed)
    assert not left_to_iree(trace)


def test_padding_a_concatenation_and_a_shuffle_are_no_copies(tmp_path):
    trace = compared([layers.shuffled], selecting(), tmp_path)
    others = [kernel.name for kernel in kernels_of(trace) if not kernel.name.startswith("micro_")]
    # The input and the two outputs change their layout.
    assert len(others) == 3 and all("transpose" in name for name in others)


@pytest.mark.claims
@pytest.mark.parametrize(
    ("path", "route"),
    [
        *((path, "torch") for path in (*ONE_OF_EACH_FORMAT[1:], FILES / "cnn_int8.tflite")),
        *((CNN, route) for route in ("tosa", "hybrid")),
    ],
    ids=lambda value: getattr(value, "name", value),
)
def test_every_format_and_route_gets_them(path, route):
    trace = build(open_model(path), recipe := selecting(Recipe(route=route)))
    assert trace.recipe == recipe and own_kinds(trace) & {"conv", "attention"}
    assert not left_to_iree(trace) and check(trace).matches


def test_attention_with_grouped_heads_and_a_causal_mask(tmp_path):
    import torch

    from tests.models import small

    class Attention(torch.nn.Module):
        def forward(self, *inputs):
            heads_first = (x.transpose(1, 2) for x in inputs)
            attend = torch.nn.functional.scaled_dot_product_attention
            return attend(*heads_first, is_causal=True, enable_gqa=True).transpose(1, 2).flatten(2)

    example = tuple(torch.randn(2, 150, heads, 24) for heads in (6, 2, 2))
    trace = build(open_model(small.save(Attention(), example, tmp_path / "a.pt2")), selecting())
    assert [kernel.name for kernel in kernels_of(trace)] == ["micro_attention_2x150x6x24x150"]
    assert r"causal\22: true" in result_of(trace, SELECTION).after.read_text()
    assert check(trace).matches


def test_attention_whose_scores_are_capped(tmp_path):
    def capped(g):
        scores = g.MatMul(g.x(2, 3, 20, 16), g.Transpose(g.x(2, 3, 20, 16), perm=[0, 1, 3, 2]))
        scores = g.Mul(g.Tanh(g.Div(scores, np.float32(3))), np.float32(2))
        return g.MatMul(g.Softmax(g.Add(scores, g.x(2, 1, 1, 20)), axis=-1), g.x(2, 3, 20, 16))

    assert own_kinds(compared([capped], selecting(), tmp_path)) == {"attention"}


def test_weights_that_are_kept_apart(tmp_path):
    def large(g):
        y = g.Conv(g.x(1, 32, 6, 6), layers.weights(g, 64, 32, 3, 3), pads=[1] * 4)
        return g.MatMul(g.Reshape(g.Relu(y), [32, 72]), layers.weights(g, 72, 50))

    trace = compared([large], selecting(Recipe(weights="apart")), tmp_path)
    assert trace.weights and own_kinds(trace) == {"conv", "matmul"} and not left_to_iree(trace)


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

    assert "matmul-kernel" in fired(compared([make], selecting(), tmp_path))


def test_tile_sizes_change_the_code_and_not_one_bit_of_the_result():
    model, recipe = open_model(CNN), selecting()
    before = build(model, recipe)
    kernel = next(each for each in kernels_of(before) if "_conv_" in each.name)
    tiles = (("rows", (3,)), ("block", (2, 5)), ("unroll", (7,)))
    after = build(model, replace(recipe, kernels=(KernelEdit(kernel.name, tiles=tiles),)))
    assert next(each.tiles for each in kernels_of(after) if each.name == kernel.name) == tiles
    assert before.module.read_bytes() != after.module.read_bytes()
    np.testing.assert_array_equal(*(next(iter(run(each).values())) for each in (before, after)))


def test_a_stored_pipeline_keeps_its_options_and_its_plain_convolution(tmp_path):
    def make(g):
        return g.Relu(g.Conv(g.x(1, 32, 16, 16), layers.weights(g, 32, 32, 3, 3), g.array(32)))

    edit = Edit("import/onnx-select-microkernels", options=(("min-weights", "0"), ("lanes", "8")))
    tuned = KernelEdit("micro_conv_1x14x14x32x3x3x32_add_relu", tiles=(("rows", (3,)),))
    trace = compared([make], Recipe(edits=(edit,), kernels=(tuned,)), tmp_path)
    kernel = next(each for each in kernels_of(trace) if each.name == tuned.name)
    assert dict(kernel.tiles)["rows"] == (3,) and "vector<16xf32>" not in kernel.configured
    assert "winograd4" in own_kinds(compared([make], Recipe(edits=(edit,)), tmp_path))


def test_tile_sizes_follow_a_kernel_whose_name_has_changed(tmp_path):
    def make(g):
        return g.Clip(g.MatMul(g.x(1, 12, 16), g.array(16, 32)), 0.0, 6.0)

    tuned = KernelEdit("micro_matmul_1x12x32x16_clip", tiles=(("rows", (5,)),))
    (kernel,) = kernels_of(compared([make], selecting(Recipe(kernels=(tuned,))), tmp_path))
    assert kernel.name != tuned.name and dict(kernel.tiles)["rows"] == (5,)


def test_they_are_chosen_by_the_model_and_the_cpu():
    model, notes = open_model(CNN), []
    small = build(model, Recipe(), Control(notes.append), until=SELECTION)
    assert not fired(small) and not any(isinstance(each, Note) for each in notes)
    for arch, instructions in {
        "x86-64-v2": "none",
        "x86-64-v3": "avx2",
        "alderlake": "avx2-vnni",
        "x86-64-v4": "avx512",
        "znver4": "avx512-vnni",
        "aarch64": "neon",
        "cortex-a76": "neon-dot",
        "riscv64": "none",
    }.items():
        step = plan(model, Recipe(arch=arch)).pipeline.step(SELECTION)
        assert dict(step.options)["instructions"] == instructions
    assert SELECTION not in [s.id for s in plan(model, Recipe(stock=True)).pipeline.walk()]


def heavy_workgroups(trace):
    """For each static microkernel of 20 MFLOP or more, how many it has."""
    counts = {}
    for text in re.findall(
        r'passbench.facts = "(.*?)"', result_of(trace, SELECTION).after.read_text()
    ):
        facts = json.loads(text.replace(r"\22", '"'))
        if (facts["flop"] or 0) >= 20e6:
            executable = Executable.from_facts(facts, KERNELS)
            kernel, _ = executable.kernel_in(Code())
            counts[executable.name()] = math.prod(kernel.grid(facts["tiles"]))
    return counts


@pytest.mark.parametrize("arch", ["x86-64-v3", "x86-64-v4"])
def test_a_heavy_layer_has_work_for_64_cores(arch, tmp_path):
    def heavy(g):
        images = ((64, 56, 3), (256, 14, 3), (512, 7, 3), (1024, 7, 1), (128, 28, 1))
        convs = (
            g.Conv(g.x(1, c, n, n), layers.weights(g, c, c, k, k), pads=[k // 2] * 4)
            for c, n, k in images
        )
        return *convs, g.MatMul(g.x(128, 384), layers.weights(g, 384, 384))

    g = Maker(random.Random(0))
    onnx.save(g.model(list(heavy(g)))[0], tmp_path / "heavy.onnx")
    counts = heavy_workgroups(
        build(open_model(tmp_path / "heavy.onnx"), Recipe(arch=arch), until=SELECTION)
    )
    assert len(counts) == 6 and min(counts.values()) >= 64, counts


@pytest.fixture(scope="module")
def run_module_for_arm(tmp_path_factory):
    """IREE's own program, from its wheel for AArch64."""
    folder, version = tmp_path_factory.mktemp("arm"), metadata.version("iree-base-runtime")
    only = ("--no-deps", "--only-binary=:all:", "--platform=manylinux_2_28_aarch64")
    download = (sys.executable, "-m", "pip", "download", *only, "--dest", folder)
    subprocess.run([*download, f"iree-base-runtime=={version}"], check=True, capture_output=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        program = Path(wheel.extract("iree/_runtime_libs/iree-run-module", folder))
    program.chmod(0o755)
    return program


@pytest.mark.claims
@pytest.mark.parametrize(
    "makers", [layers.OF_IMAGES, layers.OF_SEQUENCES], ids=["images", "sequences"]
)
def test_neon_gives_the_right_numbers_under_qemu(makers, run_module_for_arm, tmp_path):
    trace, inputs, expected = built_from(makers, selecting(Recipe(arch="cortex-a76")), tmp_path)
    assert not left_to_iree(trace)
    arguments = [f"--module={trace.compiled_module()}", "--device=local-sync"]
    for number, array in enumerate(inputs.values()):
        np.save(tmp_path / f"in{number}.npy", array)
        arguments.append(f"--input=@in{number}.npy")
    arguments += [f"--output=@out{number}.npy" for number in range(len(expected))]
    qemu = ("qemu-aarch64", "-cpu", "cortex-a76", "-L", "/usr/aarch64-linux-gnu")
    function = f"--function={trace.model.entry().name}"
    subprocess.run([*qemu, run_module_for_arm, function, *arguments], cwd=tmp_path, check=True)
    for number, wanted in enumerate(expected):
        assert_close(np.load(tmp_path / f"out{number}.npy"), wanted, 2e-4)
    dots = [each for each in products_of_bytes(trace) if "neon.sdot" in each.configured]
    assert len(dots) == (3 if makers == layers.OF_SEQUENCES else 0)
