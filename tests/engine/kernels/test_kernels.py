"""Listing, timing, showing and steering the kernels of a build."""

from dataclasses import replace

import pytest

from passbench.engine import (
    Control,
    KernelEdit,
    Recipe,
    build,
    load_recipe,
    open_model,
    run,
    save_recipe,
)
from passbench.engine.kernels.kernel_times import profile
from passbench.engine.kernels.kernel_traces import trace_kernel
from passbench.engine.kernels.listing import kernel_named
from passbench.engine.kernels.stages import stages_of
from passbench.engine.measuring.contenders import Workload
from passbench.engine.pipeline.recipe import fingerprint
from tests.reference import FILES, TWO_FUNCTIONS, assert_close, floats

STOCK, PRODUCT = Recipe(stock=True), "matmul_128x64x256"
A, B = floats(128, 256), floats(256, 64)


def built(recipe=STOCK, **changes):
    return build(open_model(TWO_FUNCTIONS), replace(recipe, **changes))


def product(trace):
    return run(trace, {"arr_0": A, "arr_1": B}, entry="matmul")["result0"]


def warnings_of(trace):
    return [d.message for r in trace.results for d in r.diagnostics if d.severity == "warning"]


@pytest.mark.parametrize(
    ("target", "title", "instruction"),
    [("cpu", "Assembly", "ret"), ("vulkan", "SPIR-V", "spirv.func"), ("cuda", "PTX", "fma.rn.f32")],
)
def test_a_kernel_goes_pass_by_pass_to_its_code(target, title, instruction):
    trace = built(target=target)
    kernel = kernel_named(trace, PRODUCT)
    stages = stages_of(kernel, trace_kernel(kernel, trace.pipeline.flags, trace.recipe, Control()))
    texts = {stage.title: stage.text.read_text() for stage in stages}
    assert "linalg.matmul" in texts["Source"] and "lowering_config" in texts["Configured"]
    assert sum(not stage.listing for stage in stages) > 15
    assert instruction in texts[title] and "Errors" not in texts
    assert ("LLVM IR, optimized" in texts) == (target != "vulkan")


@pytest.mark.parametrize("target", ["cpu", "vulkan"])
def test_a_profile_has_the_kernels_that_ran_and_their_work(target):
    trace = built(target=target)
    task = Workload.of(trace, None, [].append, "matmul").call(trace, None)
    (time,) = profile(trace, task, 1.0, Control())
    assert PRODUCT in time.name and (time.dispatches, time.share) == (1, 1)
    assert time.gflops * time.seconds == pytest.approx(2 * 128 * 64 * 256 / 1e9)


def test_tile_sizes_and_edited_ir_go_through_the_pipeline_file(tmp_path):
    before = kernel_named(built(), PRODUCT)
    source = before.original.replace("math.absf", "arith.negf")
    tiles = (("distribution", (8, 32, 0)), ("vector_reduction", (0, 0, 2)))
    recipe = replace(
        STOCK, kernels=(KernelEdit(before.name, fingerprint(before.original), source, tiles),)
    )
    save_recipe(recipe, tmp_path / "p.toml")
    text = (tmp_path / "p.toml").read_text()
    assert "distribution = [8, 32, 0]\n" in text and "arith.negf" in text
    (tmp_path / "p.toml").write_text(text, "utf-8-sig", newline="\r\n")
    assert load_recipe(tmp_path / "p.toml", trust=True) == recipe
    trace = built(recipe)
    assert dict(kernel_named(trace, PRODUCT).tiles) == dict(before.tiles) | dict(tiles)
    assert_close(product(trace), -(A @ B), 1e-3)


def test_an_edit_for_another_kernel_is_kept_and_not_applied():
    kernel = kernel_named(built(), PRODUCT)
    stale = KernelEdit(kernel.name, "0123", kernel.original.replace("math.absf", "arith.negf"))
    trace = built(kernels=(stale, KernelEdit("gone", tiles=(("distribution", (1,)),))))
    assert [text.rpartition(": ")[2] for text in warnings_of(trace)] == [
        "the kernel has changed since.",
        "no kernel has that name.",
    ]
    assert trace.module.read_bytes() == built().module.read_bytes()


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ({"source": "\nnonsense"}, "is not valid at line 2"),
        ({"tiles": (("distribution", (8,)),)}, "must be 3 numbers"),
        ({"tiles": (("width", (8,)),)}, "has no tile sizes 'width'"),
    ],
)
def test_a_bad_edit_names_its_cause(edit, message):
    name = kernel_named(built(), PRODUCT).name
    assert message in built(kernels=(KernelEdit(name, **edit),)).failure.error


@pytest.mark.parametrize("key", ["tuning_spec", "transform_script"])
def test_a_script_chooses_the_tile_sizes(key):
    script = (FILES / "tuning_spec.mlir").read_text()
    trace = built(**{key: script})
    assert dict(kernel_named(trace, PRODUCT).tiles)["distribution"] == (32, 16, 0)
    assert_close(product(trace), abs(A @ B), 1e-3)
