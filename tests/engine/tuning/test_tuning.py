import time
from dataclasses import replace

import pytest

from passbench.engine import (
    Control,
    Edit,
    KernelEdit,
    ModelError,
    Recipe,
    build,
    open_model,
    plan,
    tune,
)
from passbench.engine.kernels.kernel_times import KernelTime
from passbench.engine.kernels.listing import kernel_named, kernels_of
from passbench.engine.measuring.contenders import Workload
from passbench.engine.tuning.changes import Change, changes
from passbench.engine.tuning.progress import Tried
from passbench.engine.tuning.tile_sizes import TileSearch, with_steps
from passbench.engine.tuning.trials import Trials
from tests.reference import CNN, FILES, TWO_FUNCTIONS, floats, workers

STOCK = Recipe(stock=True)


def test_a_wrong_broken_or_crashing_candidate_costs_only_itself(tmp_path):
    trace, events = build(open_model(TWO_FUNCTIONS), STOCK), []
    workload = Workload.of(trace, None, [].append, "matmul")
    trials = Trials(trace, workload, None, Control(events.append), tmp_path, time.monotonic())
    kernel = kernel_named(trace, "matmul_128")
    crash = 'llvm.call_intrinsic "llvm.trap"() : () -> ()\n return\n'
    for source in (
        kernel.original.replace("math.absf", "arith.negf"),
        kernel.original.replace(" return\n", crash),
        "nonsense",
    ):
        edited = replace(STOCK, kernels=(KernelEdit(kernel.name, source=source),))
        assert trials.run(Change("edited", edited)) is None
    idle = replace(STOCK, edits=(Edit("abi/symbol-dce", enabled=False),))
    assert trials.run(Change("idle", idle)) is None
    outcomes = [event.outcome for event in events if isinstance(event, Tried)][1:]
    expected = ("does not match", "crashed", "does not compile", "the same code")
    assert all(words in outcome for words, outcome in zip(expected, outcomes, strict=True)), (
        outcomes
    )
    assert trials.result.recipe == STOCK and not workers()


def test_a_wrong_start_is_refused():
    model, inputs = open_model(FILES / "dynamic_instance_norm.onnxtxt"), {"x": floats(1, 32, 8, 8)}
    with pytest.raises(ModelError, match="does not match ONNX Runtime"):
        tune(model, STOCK, 60, inputs)


def test_changes_follow_the_profile_and_all_can_be_planned():
    model = open_model(CNN)
    edited = plan(model, Recipe())

    def titles(name):
        times = [KernelTime(name, 1, 1.0, 1.0, None)]
        return [change.title for change in changes(edited, Recipe(), times, False)]

    assert any("Microkernels" in title for title in titles("main_dispatch_0_matmul_9x9x64_f32"))
    assert not any("Microkernels" in title for title in titles("micro_matmul_9x9x64"))
    assert not any(title.startswith("--") for title in titles("micro_attention_1x9x2x8x9"))
    every = list(changes(edited, Recipe(), [], True))
    assert not any(
        plan(model, change.recipe).orphans for change in every if not change.recipe.flags
    )
    flags = {flag.partition("=")[0]: flag for change in every for flag in change.recipe.flags}
    assert len(flags) > 5 and plan(model, Recipe(flags=tuple(flags.values())))


def test_a_step_in_tile_sizes_compiles_and_is_not_taken_twice():
    model, search = open_model(TWO_FUNCTIONS), TileSearch()
    trace = build(model, STOCK)
    name = kernel_named(trace, "matmul_128").name
    times = [KernelTime(name, 1, 1.0, 1.0, None)]
    steps = list(iter(lambda: search.next_steps(kernels_of(trace), times, STOCK), {}))
    assert len({step[name] for step in steps}) == len(steps) > 5
    changed = build(model, with_steps(STOCK, steps[0]).recipe)
    assert changed.module and steps[0][name][0] in kernel_named(changed, name).tiles
