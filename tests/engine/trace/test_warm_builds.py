"""An edit resumes in the worker of the last build, and gives what a cold build gives."""

import os
import shutil
import threading
from dataclasses import dataclass, replace

import psutil
import pytest

from passbench.engine import (
    Cancelled,
    Control,
    Edit,
    InputError,
    Recipe,
    build,
    close_workers,
    open_model,
    plan,
)
from passbench.engine.jobs import watchdog
from passbench.engine.jobs.pool import POOL
from passbench.engine.pipeline.steps import Step
from passbench.engine.trace.execution import execute
from passbench.engine.trace.results import State, StepStarted
from passbench.resources import SAMPLES
from tests.reference import CNN, CPU, FILES, TWO_FUNCTIONS, iree_compile, workers

KERNELS = "hal/executable-targets"
LATE = "stream/iree-stream-fuse-dispatch-bindings"
LOOP = "import/onnx-op-transform"
CONST_EVAL = "global-optimization/iree-consteval-jit-globals"


@dataclass
class Watched:
    """A build, and the process in which each step ran. A replayed step counts too."""

    trace: object
    ran: dict

    @property
    def module(self):
        return self.trace.compiled_module().read_bytes()

    @property
    def texts(self):
        return [(result.step, result.after.name) for result in self.trace.results]


def watched(model, recipe, **options):
    ran = {}

    def listen(event):
        if isinstance(event, StepStarted) and event.step not in ran:
            # A spare is started ahead, and is idle.
            ran[event.step] = min(workers(), key=psutil.Process.create_time).pid

    return Watched(build(model, recipe, Control(listen), **options), ran)


def without(*steps, **fields):
    return Recipe(edits=tuple(Edit(step, enabled=False) for step in steps), **fields)


@pytest.mark.parametrize(
    ("source", "step"),
    [
        (CNN, "dispatch-creation/iree-dispatch-creation-elementwise-op-fusion"),
        pytest.param(
            SAMPLES / "attention.pt2",
            "dispatch-creation/iree-dispatch-creation-collapse-dimensions",
            marks=pytest.mark.slow,
        ),
        (FILES / "jax_cnn.mlir", LATE),
        (SAMPLES / "tosa_classifier.mlir", LATE),
    ],
    ids=["onnx", "pt2", "stablehlo", "tosa"],
)
def test_an_edit_resumes_from_memory_to_the_bytes_of_a_cold_build(source, step, empty_cache):
    empty_cache()
    model = open_model(source)
    first, edited = watched(model, Recipe()), watched(model, without(step))
    order = [each.id for each in edited.trace.pipeline.walk()]
    assert set(edited.ran.values()) == set(first.ran.values())
    assert min(map(order.index, edited.ran)) > order.index(step), "a step was replayed"

    empty_cache()
    cold = watched(model, without(step))
    assert not set(cold.ran.values()) & set(first.ran.values())
    assert (edited.texts, edited.module) == (cold.texts, cold.module)
    assert edited.texts != first.texts


def test_stock_gives_irees_bytes_after_an_edit_is_undone(empty_cache, tmp_path):
    empty_cache()
    model = open_model(CNN)
    edited = watched(model, without("input/cse.3", LATE, stock=True))
    stock = watched(model, Recipe(stock=True))
    assert set(stock.ran.values()) == set(edited.ran.values())
    assert stock.module == iree_compile(CNN, CPU, tmp_path) != edited.module


def test_an_edit_in_the_onnx_loop_runs_warm_and_another_worker_imports(empty_cache):
    empty_cache()
    model, recipe = open_model(CNN), without(f"{LOOP}/onnx-decompose")
    first, edited = watched(model, Recipe()), watched(model, recipe)
    old = first.ran["import/import-onnx"]
    assert edited.ran[f"{LOOP}/onnx-canonicalize"] == old != edited.ran["import/import-onnx"]
    assert not psutil.pid_exists(old)

    empty_cache()
    cold = watched(model, recipe)
    assert (edited.texts, edited.module) == (cold.texts, cold.module)


@pytest.mark.parametrize("warm", [True, False], ids=["warm", "restarted"])
def test_a_harmless_swap_compiles_no_kernel_again(warm, empty_cache):
    empty_cache()
    model, pair = open_model(CNN), ("input/convert-torch-to-scf", "input/convert-torch-to-arith")
    first = watched(model, Recipe())
    assert {r.state for r in first.trace.results if r.step in pair} == {State.CHANGED}
    if not warm:
        close_workers()
    swapped = watched(model, Recipe(edits=plan(model, Recipe()).move([pair[0]], pair[1])))
    assert KERNELS in first.ran and KERNELS not in swapped.ran
    assert swapped.module == first.module and swapped.texts != first.texts
    assert len(swapped.texts) == len(first.texts)
    assert not warm or not any(step.startswith("flow/") for step in swapped.ran)


def test_skipping_a_pass_that_changed_nothing_runs_none(empty_cache):
    empty_cache()
    model = open_model(TWO_FUNCTIONS)
    first, edited = watched(model, Recipe()), watched(model, without("flow/symbol-dce"))
    assert (edited.ran, edited.module) == ({}, first.module)


def test_other_locations_are_another_module(empty_cache):
    empty_cache()
    model, first = open_model(TWO_FUNCTIONS), watched(open_model(TWO_FUNCTIONS), Recipe())
    edits = plan(model, Recipe()).insert("strip-debuginfo", "flow/symbol-dce")
    stripped = watched(model, Recipe(edits=edits))
    (result,) = (r for r in stripped.trace.results if r.step == "added/strip-debuginfo")
    assert result.state is State.UNCHANGED
    assert KERNELS in stripped.ran and stripped.module != first.module


def test_other_weights_are_another_module(empty_cache, tmp_path):
    """The text of every step is the same, as it leaves the weights out."""
    empty_cache()
    path, traces = tmp_path / "add.mlir", []
    for last in (1, 2):
        values = [*range(100, 163), last]
        path.write_text(f"""func.func @main(%x: tensor<64xi32>) -> tensor<64xi32> {{
          %w = arith.constant dense<{values}> : tensor<64xi32>
          %y = arith.addi %x, %w : tensor<64xi32>
          return %y : tensor<64xi32>
        }}""")
        traces.append(watched(open_model(path), Recipe()))
    assert traces[0].texts[:100] == traces[1].texts[:100]
    assert traces[0].module != traces[1].module


def test_a_cancel_between_steps_keeps_the_worker(empty_cache, monkeypatch):
    # A busy machine must not make a short step look like a long one.
    monkeypatch.setattr(watchdog, "_GRACE_SECONDS", 60)
    empty_cache()
    model, pids = open_model(CNN), []

    def cancel_early(event):
        if event == StepStarted("abi/cse"):
            pids.append(workers()[0].pid)
            control.cancel()

    control = Control(cancel_early)
    with pytest.raises(Cancelled):
        build(model, Recipe(), control)
    resumed = watched(model, Recipe())
    assert set(resumed.ran.values()) == set(pids) and "import/import-onnx" not in resumed.ran


def test_a_cancel_stops_native_code_in_a_warm_worker(empty_cache):
    empty_cache()
    model = open_model(FILES / "endless_pass.mlir")
    (pid,) = set(watched(model, Recipe(), until="abi/cse").ran.values())

    def cancel_soon(event):
        if event == StepStarted(CONST_EVAL):
            assert workers()[0].pid == pid
            threading.Timer(0.5, control.cancel).start()

    control = Control(cancel_soon)
    with pytest.raises(Cancelled):
        build(model, Recipe(), control)
    assert not psutil.pid_exists(pid)


def test_a_failed_pass_and_a_killed_idle_worker_cost_nothing(empty_cache):
    empty_cache()
    model = open_model(TWO_FUNCTIONS)
    failed = watched(model, without("stream/iree-stream-conversion"))
    assert failed.trace.failure
    mended = watched(model, without(LATE))
    assert set(mended.ran.values()) == set(failed.ran.values()) and mended.module
    for pid in POOL.idle_pids:
        psutil.Process(pid).kill()
        os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
    after = watched(model, without("flow/iree-flow-annotate-dispatches"))
    assert after.ran and after.module


def test_a_model_that_is_saved_again_is_not_taken_from_memory(empty_cache, tmp_path):
    empty_cache()
    path = shutil.copy(CNN, tmp_path / "cnn.onnx")
    model = open_model(path)
    build(model, Recipe(), until=LOOP)
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(InputError, match="has changed since it was opened"):
        build(model, Recipe())


def test_loops_nest_to_any_depth():
    model = open_model(TWO_FUNCTIONS)
    pipeline = plan(model, Recipe()).pipeline
    loop = pipeline.step("flow/iree-util-fixed-point-iterator")
    inner = replace(loop, id="outer/inner", body=(Step("outer/inner/cse", "cse"),))
    outer = replace(loop, id="outer", body=(inner, Step("outer/symbol-dce", "symbol-dce")))
    first = replace(pipeline.phases[0], steps=(*pipeline.phases[0].steps, outer))
    nested = replace(pipeline, phases=(first, *pipeline.phases[1:]))

    def ran(until):
        return [result.step for result in execute(model, nested, Control(), until)][1:]

    assert ran("outer") == ["outer/inner/cse", "outer/inner", "outer/symbol-dce", "outer"]
    assert ran("outer/inner") == ["outer/inner/cse", "outer/inner"]
    assert ran("outer/inner/cse") == ["outer/inner/cse"]
    skipped = plan(model, Recipe())
    skipped = replace(skipped, base=nested, edits=(Edit("outer/inner/cse", enabled=False),))
    assert not skipped.pipeline.step("outer/inner/cse").enabled and not skipped.orphans
