"""A kernel's passes are steps, whose edits reach the compiled module."""

import json
import subprocess
from dataclasses import replace

import pytest

from passbench.engine import (
    Control,
    Edit,
    KernelEdit,
    Recipe,
    build,
    check,
    load_recipe,
    open_model,
    save_recipe,
)
from passbench.engine.blame.blame import blame
from passbench.engine.compiler.kernel_passes import TRANSLATING
from passbench.engine.kernels.kernel_traces import trace_kernel
from passbench.engine.kernels.listing import kernel_named, kernels_of
from passbench.engine.kernels.stages import stages_of
from passbench.engine.pipeline.kernel_scopes import kind_of
from passbench.engine.pipeline.recipe import fingerprint
from passbench.engine.pipeline.steps import SERIALIZATION, TRANSLATION
from passbench.engine.sharing.lit_test import save_lit_test
from passbench.engine.trace.single_steps import save_step_command
from tests.reference import (
    CNN,
    CPU,
    MLP,
    ONE_OF_EACH_FORMAT,
    TWO_FUNCTIONS,
    iree_compile,
    tool,
    with_programs_on_path,
)
from tests.traces import result_of

STOCK = Recipe(stock=True)
VECTORIZE = "iree-codegen-generic-vectorization"


def busiest(trace):
    return max(kernels_of(trace), key=lambda kernel: kernel.flop or 0)


def without(step, recipe=STOCK):
    return replace(recipe, edits=(*recipe.edits, Edit(step, enabled=False)))


def alone(kernel, trace):
    return trace_kernel(kernel, trace.pipeline.flags, trace.recipe, Control())


def compiled_by(name, trace):
    return next(r.compiled for r in trace.results if r.step.endswith(name))


@pytest.mark.parametrize(
    "path",
    [CNN, *(pytest.param(path, marks=pytest.mark.slow) for path in ONE_OF_EACH_FORMAT[1:])],
    ids=lambda path: path.suffix,
)
def test_a_kernel_without_vectorization_is_scalar_and_right(path, tmp_path):
    model, recipe = open_model(path), Recipe(fast_flags=False, microkernels=False)
    before = build(model, recipe)
    kernel = busiest(before)
    save_recipe(without(f"kernel/{kernel.name}/{VECTORIZE}", recipe), tmp_path / "p.toml")
    after = build(model, load_recipe(tmp_path / "p.toml"))
    code = stages_of(kernel, alone(kernel, after), alone(kernel, before))[-1]
    assert code.notes.loop and code.notes.vector_bits == 0 and code.before
    assert stages_of(kernel, alone(kernel, before))[-1].notes.vector_bits >= 128
    assert compiled_by(TRANSLATION, after) == (kernel.name,)
    assert check(after).matches


@pytest.mark.parametrize("target", ["cpu", "vulkan", "cuda", "hip"])
def test_one_pass_at_a_time_gives_irees_own_kernel_with_its_buffers(target, tmp_path):
    built = build(open_model(CNN), Recipe(target, stock=True))
    kernel = kernel_named(built, "dispatch_1_conv")
    (tmp_path / "kernel.mlir").write_text(kernel.configured)
    own = tool("iree-opt", tmp_path / "kernel.mlir", TRANSLATING).stdout
    last = alone(kernel, built).results[-1]
    assert last.listings and last.after.read_text().split() == own.split()


def test_a_buffer_for_a_tile_of_dynamic_size_is_hoisted_as_iree_does_it(tmp_path):
    built = build(open_model(MLP), Recipe())
    kernel = kernel_named(built, "dispatch_0_matmul")
    (tmp_path / "kernel.mlir").write_text(kernel.configured)
    own = tool("iree-opt", tmp_path / "kernel.mlir", TRANSLATING).stdout
    last = alone(kernel, built).results[-1]
    assert last.listings and last.after.read_text().split() == own.split()


@pytest.mark.claims
def test_a_kernel_that_holds_small_weights_is_complete_in_itself():
    built = build(open_model(ONE_OF_EACH_FORMAT[1]), Recipe())
    kernel = kernel_named(built, "dispatch_9_")
    assert 'dense<"0x' in kernel.configured and "dense_resource" not in kernel.configured
    assert alone(kernel, built).results[-1].listings
    edit = KernelEdit(kernel.name, fingerprint(kernel.original), kernel.original)
    assert check(build(built.model, Recipe(kernels=(edit,)))).matches


def test_a_second_edit_makes_code_for_its_kernel_alone(empty_cache):
    empty_cache()
    model = open_model(CNN)
    first, second = (kernel.name for kernel in kernels_of(build(model, STOCK))[1:3])
    build(model, recipe := without(f"kernel/{first}/{VECTORIZE}"))
    trace = build(model, without(f"kernel/{second}/cse", recipe))
    assert compiled_by(TRANSLATION, trace) == (second,)
    assert set(compiled_by(SERIALIZATION, trace)) <= {second}


def test_an_edit_that_changes_nothing_gives_irees_unlinked_bytes(tmp_path):
    model = open_model(TWO_FUNCTIONS)
    scope = f"kernel/{busiest(build(model, STOCK)).name}"
    idle = Edit(
        f"{scope}/added/symbol-dce", insert="symbol-dce", after=f"{scope}/start", enabled=False
    )
    trace = build(model, replace(STOCK, edits=(idle,)))
    flags = (*CPU, "--iree-hal-link-executables=false")
    assert trace.compiled_module().read_bytes() == iree_compile(TWO_FUNCTIONS, flags, tmp_path)


def test_an_edit_for_a_kind_reaches_every_kernel_of_it():
    model = open_model(CNN)
    before = build(model, STOCK)
    kind = kind_of(busiest(before).configured)
    alike = {kernel.name for kernel in kernels_of(before) if kind_of(kernel.configured) == kind}
    after = build(model, without(f"kernels/{kind}/{VECTORIZE}"))
    assert len(alike) > 1 and set(compiled_by(TRANSLATION, after)) == alike
    assert check(after).matches


@pytest.mark.claims
def test_blame_finds_an_edit_that_makes_a_kernel_wrong(tmp_path):
    (tmp_path / "swap.py").write_text(
        "from iree.compiler import ir\n"
        "def run(module):\n"
        "    def visit(op):\n"
        "        if op.name == 'arith.mulf':\n"
        "            op.operands[1] = op.operands[0]\n"
        "        return ir.WalkResult.ADVANCE\n"
        "    module.operation.walk(visit)\n"
    )
    model = open_model(CNN)
    kernel = next(k for k in kernels_of(build(model, STOCK)) if "arith.mulf" in k.configured)
    scope = f"kernel/{kernel.name}"
    edit = Edit(f"{scope}/added/swap.py", insert=str(tmp_path / "swap.py"), after=f"{scope}/start")
    verdict = check(build(model, replace(STOCK, edits=(edit,))))
    assert not verdict.matches
    assert edit.step in " ".join(blame(verdict).findings())


def test_a_kernels_step_is_a_stock_command_and_a_lit_test(tmp_path):
    built = build(open_model(TWO_FUNCTIONS), STOCK)
    trace = alone(kernel := kernel_named(built, "matmul_128"), built)
    result = result_of(trace, f"kernel/{kernel.name}/{VECTORIZE}")
    command = save_step_command(trace, result, tmp_path / "before.mlir", Control())
    done = subprocess.run(
        command, shell=True, env=with_programs_on_path(), capture_output=True, text=True, check=True
    )
    assert "vector.transfer_read" in done.stdout
    assert "vector.transfer_read" not in (tmp_path / "before.mlir").read_text()
    save_lit_test(trace, result, tmp_path / "test.mlir", Control())
    text = (tmp_path / "test.mlir").read_text()
    assert VECTORIZE in text.partition("\n")[0] and "CHECK" in text


def test_the_command_line_lists_skips_and_times():
    listed = tool("passbench", "passes", TWO_FUNCTIONS, "--stock", "--kernel", "matmul_128").stdout
    step = next(word for word in listed.split() if word.endswith(VECTORIZE))
    options = ("--stock", "--skip", step, "--entry", "matmul", "--kernel", "matmul_128")
    timed = json.loads(
        tool("passbench", "kernels", TWO_FUNCTIONS, *options, "--time", "--json").stdout
    )
    assert timed["change"]["low"] <= timed["change"]["ratio"] <= timed["change"]["high"]
    assert timed["before"]["seconds"] > 0 and timed["dispatches"] == 1
