"""The kernels for GPUs, run on software Vulkan against each format's own framework."""

import re
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from passbench.engine import (
    Control,
    KernelEdit,
    ModelError,
    Recipe,
    build,
    check,
    run,
)
from passbench.engine.kernels.inspection import facts_of
from passbench.engine.kernels.listing import kernels_of
from passbench.engine.optimizer.emit.executables import Executable, TensorType
from passbench.engine.optimizer.gpu.kernels.decoding import STATISTICS, PartsOfCache
from passbench.engine.optimizer.gpu.kernels.threads import Limits
from passbench.engine.optimizer.weights.rounding import rounded
from passbench.engine.targets.vulkan import PORTABLE_VULKAN
from tests.engine.generation.test_generation import (
    assert_decodes_in_place,
    assert_generates_as_pytorch,
    built,
)
from tests.engine.optimizer import gpu_layers, layers
from tests.engine.optimizer.test_compress_weights import write_layers
from tests.engine.optimizer.test_microkernels import (
    built_from,
    compared,
    left_to_iree,
    own_kinds,
    selecting,
)
from tests.models import hub
from tests.reference import ONE_OF_EACH_FORMAT, assert_close, floats, onnx_runtime, tool

VULKAN = Recipe("vulkan")
# It has the fewest threads and the least workgroup memory.
PORTABLE = Recipe("vulkan", PORTABLE_VULKAN)
OF_FLOATS = tuple(each for each in layers.OF_SEQUENCES if each is not layers.quantized)
BARRIER = re.compile(r"^ *gpu\.barrier.*\n", re.MULTILINE)


def names_in(trace):
    return [kernel.name for kernel in kernels_of(trace)]


def chosen_in(trace):
    return {(choice.kind, choice.chosen) for choice in trace.choices}


def test_a_convolution_a_pooling_and_attention(tmp_path):
    trace = compared([layers.conv, layers.attention], VULKAN, tmp_path)
    assert own_kinds(trace) == {"conv", "max", "attention"} and not left_to_iree(trace)


@pytest.mark.claims
@pytest.mark.parametrize(
    ("makers", "recipe", "device"),
    [
        (layers.OF_IMAGES, PORTABLE, ""),
        (OF_FLOATS, VULKAN, "wide_subgroups"),
        (gpu_layers.OF_GPUS, VULKAN, "wide_subgroups"),
    ],
    ids=["images", "sequences", "ways"],
)
def test_every_kind_of_layer(makers, recipe, device, request, tmp_path):
    if device:
        request.getfixturevalue(device)
    assert not left_to_iree(compared(makers, recipe, tmp_path))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(1, 7))
def test_more_random_layers(seed, each_subgroup_size, tmp_path):
    makers = (*layers.OF_IMAGES, *OF_FLOATS, *gpu_layers.OF_GPUS)
    assert not left_to_iree(compared(makers, (VULKAN, PORTABLE)[seed % 2], tmp_path, seed))


@pytest.mark.claims
def test_a_model_in_f16_is_computed_in_f32(tmp_path):
    trace, inputs, expected = built_from(gpu_layers.IN_HALVES, VULKAN, tmp_path)
    assert own_kinds(trace) == {"conv", "depthwise", "max", "matmul", "norm", "attention"}
    assert not left_to_iree(trace)
    for actual, wanted in zip(run(trace, inputs).values(), expected, strict=True):
        assert actual.dtype == np.float16
        assert_close(actual, wanted, 2e-3)


@pytest.mark.claims
@pytest.mark.parametrize("path", ONE_OF_EACH_FORMAT[1:], ids=lambda path: path.name)
def test_every_format_gets_them(path):
    trace = built(path, VULKAN)
    assert own_kinds(trace) and not left_to_iree(trace) and check(trace).matches


@pytest.mark.claims
@pytest.mark.parametrize("precision", ["int4", "int8", "f16"])
def test_compressed_weights_are_read_as_they_are(precision, tmp_path):
    def restored(matrix):
        return rounded(matrix, precision, 32).restored.copy()

    inputs = write_layers(tmp_path / "layers.onnx")
    write_layers(tmp_path / "rounded.onnx", restored)
    trace = built(tmp_path / "layers.onnx", replace(VULKAN, precision=precision))
    expected = onnx_runtime(tmp_path / "rounded.onnx", inputs)
    for actual, wanted in zip(run(trace, inputs).values(), expected, strict=True):
        assert_close(actual, wanted)
    assert sum(f"_{precision}" in name for name in names_in(trace) if "micro" in name) == 4
    assert ("matmul", "streamed") in chosen_in(trace)


def test_weights_in_f16_are_right_on_a_gpu_that_lacks_the_type(tmp_path):
    sizes = np.logspace(-8, 4, 32, dtype=np.float32)
    weights = (floats(32, 32) * sizes).astype(np.float16).astype(np.float32)

    def product(g):
        return g.MatMul(g.given(np.eye(32, dtype=np.float32)), weights)

    trace, inputs, _ = built_from([product], replace(PORTABLE, precision="f16"), tmp_path)
    assert [layer.precision for layer in trace.layers] == ["f16"]
    assert np.array_equal(*run(trace, inputs).values(), weights)


@pytest.mark.parametrize("is_causal", [False, True])
def test_the_attention_of_jax_is_one_kernel(is_causal, tmp_path):
    import jax

    attend = jax.jit(partial(jax.nn.dot_product_attention, is_causal=is_causal))
    (tmp_path / "a.mlir").write_text(attend.lower(*[floats(2, 16, 4, 32)] * 3).as_text())
    recipe = VULKAN if is_causal else selecting(Recipe(arch="x86-64-v3"))
    trace = built(tmp_path / "a.mlir", recipe)
    assert names_in(trace) == ["micro_attention_2x16x4x32x16"] and check(trace).matches


@pytest.mark.claims
def test_attention_with_no_keys_gives_zeros(tmp_path):
    import torch

    from tests.models import small

    class Attention(torch.nn.Module):
        def forward(self, q, k):
            return (q @ k.transpose(-1, -2)).softmax(-1) @ k

    example = (torch.randn(1, 2, 3, 8), torch.randn(1, 2, 5, 8))
    axes = (None, {2: torch.export.Dim.AUTO})
    trace = built(small.save(Attention(), example, tmp_path / "a.pt2", dynamic_shapes=axes), VULKAN)
    (output,) = run(trace, {"q": floats(1, 2, 3, 8), "k": floats(1, 2, 0, 8)}).values()
    assert own_kinds(trace) == {"attention"} and np.array_equal(output, np.zeros((1, 2, 3, 8)))


def test_indices_with_axes_of_size_one_are_guarded_for_hip(tmp_path):
    def lookup(g):
        return g.Gather(g.array(9, 4), gpu_layers.dynamic(g, 3, 1, 1, 1, dtype="i8", low=0, high=8))

    trace, _, _ = built_from([lookup], Recipe("hip", "gfx1100"), tmp_path)
    assert any("_reduction_D_" in name for name in names_in(trace))


def test_layers_that_read_one_input_share_a_launch_and_no_head_is_copied(tmp_path):
    makers = [gpu_layers.siblings, gpu_layers.split_heads, gpu_layers.normalized_row]
    trace, _, _ = built_from(makers, Recipe("cuda"), tmp_path)
    names = names_in(trace)
    assert len(names) == 8 and all(name.startswith("micro_") for name in names)
    assert sum("x192x64" in name for name in names) == 2
    assert {"micro_matmul_1x32x264_norm", "micro_matmul_1x7x264_norm"} <= {*names}


@pytest.mark.parametrize("recipe", [Recipe("cuda"), Recipe("hip", "gfx1100"), Recipe("metal")])
def test_one_source_compiles_for_each_target_and_fits_it(recipe, tmp_path):
    makers = (layers.conv, gpu_layers.one_row, gpu_layers.deep, gpu_layers.siblings)
    trace, _, _ = built_from((*makers, *gpu_layers.IN_HALVES), recipe, tmp_path)
    assert not left_to_iree(trace)
    assert {("matmul", "streamed"), ("matmul", "direct"), ("conv", "split")} <= chosen_in(trace)


@pytest.mark.claims
@pytest.mark.parametrize(
    "recipe", [Recipe("cuda"), Recipe("hip", "gfx942"), Recipe("vulkan", "rdna3")]
)
def test_a_layer_stays_with_iree_only_if_that_uses_matrix_units(recipe, tmp_path):
    def products(g):
        return tuple(
            g.MatMul(gpu_layers.dynamic(g, 256, depth, axes=axes, dtype=dtype), weights)
            for dtype in ("f2", "f4")
            for depth, axes in ((128, ()), (192, (0,)))
            for weights in [g.array(depth, 256, dtype=dtype)]
        )

    def on_matrix_units(trace):
        kernels = facts_of(trace, Control()).kernels.values()
        return {re.search(r"x256x\d+_f\d\d", k.name)[0] for k in kernels if k.code.matrix_units}

    ours, _, _ = built_from([products], recipe, tmp_path)
    theirs, _, _ = built_from([products], replace(recipe, microkernels=False), tmp_path)
    assert on_matrix_units(ours) == on_matrix_units(theirs) != set()
    assert len(left_to_iree(ours)) == len(on_matrix_units(ours))
    asked, _, _ = built_from([products], replace(recipe, candidates=(("*", "direct"),)), tmp_path)
    assert not left_to_iree(asked)


@pytest.mark.claims
def test_a_launch_is_folded_where_it_has_more_workgroups_than_an_axis_takes(tmp_path):
    def tall(g):
        return g.Softmax(gpu_layers.dynamic(g, 70001, 4), axis=-1)

    edit = KernelEdit("micro_softmax_Dx4", tiles=(("threads", (1, 1)),))
    trace = compared([tall], replace(VULKAN, kernels=(edit,)), tmp_path)
    assert kernels_of(trace)[0].tiles == edit.tiles


def test_tile_sizes_may_be_any_that_fit_the_gpu(tmp_path):
    def with_tiles(threads, thread):
        tiles = (("threads", threads), ("thread", thread))
        return replace(PORTABLE, kernels=(KernelEdit("micro_matmul_1x2x9x12xD", tiles=tiles),))

    trace = compared([gpu_layers.dynamic_depth], with_tiles((2, 1, 4), (3, 2, 12)), tmp_path)
    assert "workgroup_size = [8, 1, 1]" in kernels_of(trace)[0].configured
    for threads, thread, words in (
        ((16, 16, 1), (4, 1, 8), "256 threads are more than this GPU's 128"),
        ((16, 8, 1), (8, 2, 32), "workgroup memory are more than this GPU's 16,384"),
        ((3, 8, 1), (4, 1, 8), "power of two"),
        ((8, 8, 1), (4, 1, 6), "multiple of 4"),
    ):
        with pytest.raises(ModelError, match=words):
            build(trace.model, with_tiles(threads, thread)).raise_if_failed()


def test_a_gpu_on_which_iree_crashes_in_f16_gets_our_product(tmp_path):
    def product(g):
        return g.MatMul(g.x(64, 64, dtype="f2"), g.array(64, 64, dtype="f2"))

    trace, _, _ = built_from([product], Recipe("cuda", "sm_75"), tmp_path)
    assert names_in(trace) == ["micro_matmul_64x64x64_f16"]


def without_barrier(kernel, number):
    found = list(BARRIER.finditer(kernel.original))[number]
    source = kernel.original[: found.start()] + kernel.original[found.end() :]
    return KernelEdit(kernel.name, source=source)


@pytest.mark.claims
def test_each_barrier_is_needed(tmp_path):
    """The software device runs a subgroup up to its next barrier before it starts another."""

    def product(g):
        return g.MatMul(g.x(20, 1024), layers.weights(g, 24, 1024).T)

    def row(g):
        x = g.LayerNormalization(g.x(1, 1024), g.array(1024))
        return g.MatMul(x, layers.weights(g, 12, 1024).T)

    def attention(g):
        scores = g.MatMul(g.x(1, 2, 20, 16), g.Transpose(g.x(1, 2, 90, 16), perm=[0, 1, 3, 2]))
        return g.MatMul(g.Softmax(scores, axis=-1), g.x(1, 2, 90, 16))

    makers = [product, row, attention, gpu_layers.long_rows]
    # The threads that share an attention's query must span subgroups.
    wide = KernelEdit("micro_attention_1x20x2x16x90", tiles=(("threads", (4, 16)),))
    # With one team, each thread would read only the part of the row that it has normalized.
    teams = KernelEdit("micro_matmul_1x12x1024_norm", tiles=(("threads", (2, 32)),))
    recipe = replace(VULKAN, kernels=(wide, teams), candidates=(("MatMul2", "direct"),))
    trace, inputs, expected = built_from(makers, recipe, tmp_path)
    own = [k for k in kernels_of(trace) if k.name.startswith("micro_")]
    starts = ("micro_matmul_20", "micro_matmul_1x", "micro_attention", "micro_norm")
    kernels = [next(k for k in own if k.name.startswith(start)) for start in starts]
    counts = [len(BARRIER.findall(kernel.original)) for kernel in kernels]
    assert counts == [3, 7, 4, 4] and len(own) == len(kernels)
    for number in range(max(counts) + 1):
        edits = [
            replace(without_barrier(kernel, number), tiles=kernel.tiles)
            for kernel, count in zip(kernels, counts, strict=True)
            if number < count
        ]
        outputs = run(build(trace.model, replace(recipe, kernels=tuple(edits))), inputs).values()
        are_right = [np.allclose(*pair, atol=1e-4) for pair in zip(outputs, expected, strict=True)]
        assert are_right == [number >= count for count in counts], number


@pytest.mark.claims
def test_attention_on_a_cache_needs_each_barrier(tmp_path):
    heads, parts, features, context, position = 2, 3, 64, 256, 250
    token = TensorType("f32", (1, 1, heads, features))
    cache = TensorType("f32", (1, context, heads, features))
    result = TensorType("f32", (heads, parts, features + STATISTICS))
    kernel = PartsOfCache(limits=Limits(128, 1 << 14), scale=1.0, softcap=0.0, window=0)
    tensors = (token, token, token, TensorType("i32", (1,)), cache, cache, result)
    executable = Executable(kernel, tensors)
    inputs = [floats(*each.shape, seed=n) for n, each in enumerate(tensors[:-1])]
    inputs[3] = np.int32([position])
    for number, each in enumerate(inputs):
        np.save(tmp_path / f"{number}.npy", each)

    def parts_by(body):
        (tmp_path / "m.mlir").write_text(gpu_layers.module_for(executable, body, updated=(4, 5)))
        target = ("--iree-hal-target-device=vulkan", "-o", tmp_path / "m.vmfb")
        tool("iree-compile", tmp_path / "m.mlir", *target)
        files = (f"--input=@{tmp_path}/{number}.npy" for number in range(len(inputs)))
        module = (f"--module={tmp_path}/m.vmfb", f"--output=@{tmp_path}/out.npy")
        tool("iree-run-module", "--device=vulkan", *module, *files)
        return np.load(tmp_path / "out.npy")[:, :-1, : features + 2]

    keys, values = (x[0, :position].reshape(parts - 1, -1, heads, features) for x in inputs[4:])
    scores = np.einsum("hf,pkhf->hpk", inputs[0][0, 0], keys)
    greatest = scores.max(-1, keepdims=True)
    weights = np.exp(scores - greatest)
    sums = np.einsum("hpk,pkhf->hpf", weights, values)
    expected = np.concatenate([sums, greatest, weights.sum(-1, keepdims=True)], -1)
    body = executable.body({})
    assert np.allclose(parts_by(body), expected, atol=1e-4)
    barriers = list(BARRIER.finditer(body))
    assert len(barriers) == 6
    for each in barriers:
        broken = parts_by(body[: each.start()] + body[each.end() :])
        assert not np.allclose(broken, expected, atol=1e-4), body.count("barrier", 0, each.start())


@pytest.mark.claims
def test_a_language_model_with_a_window_and_capped_scores(wide_subgroups, tmp_path):
    sizes = {"sliding_window": 24, "attn_logit_softcapping": 2.0, "head_dim": 24}
    trace = built(hub.language_model("gemma2", tmp_path, **sizes), VULKAN)
    assert_generates_as_pytorch(trace, tuple(range(5, 105)), 12)
    assert_decodes_in_place(trace)
