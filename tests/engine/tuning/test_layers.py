"""The search over each layer's candidates."""

import time
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from passbench.engine import Control, Edit, KernelEdit, Recipe, build, open_model, tune
from passbench.engine.kernels.kernel_times import KernelTime
from passbench.engine.kernels.listing import kernels_of
from passbench.engine.measuring.contenders import Workload
from passbench.engine.trace.origins import nodes_of_kernels
from passbench.engine.tuning.layer_candidates import LayerSearch, with_candidates
from passbench.engine.tuning.layer_times import Layers
from passbench.engine.tuning.progress import Tried
from passbench.engine.tuning.screening import Screening
from passbench.engine.tuning.tile_sizes import TileSearch
from passbench.engine.tuning.trials import Trials
from tests.reference import floats

DIRECT = Recipe(candidates=(("*", "direct"),))
CHANNELS = (16, 32, 32, 32)
FIRST = ("conv[0]",)
EQUAL = ("conv[0] #2", "conv[0] #3")


def write_convolutions(path, side=12):
    """As from a loop in JAX: all have one location. The last two are equal."""
    lines = []
    for n, (inputs, outputs) in enumerate(pairwise(CHANNELS)):
        weights = (floats(3, 3, inputs, outputs) / (n + 10)).astype(np.float32)
        x, y = (f"tensor<1x{side}x{side}x{size}xf32>" for size in (inputs, outputs))
        w = f"tensor<3x3x{inputs}x{outputs}xf32>"
        lines.append(f"""
  %w{n} = stablehlo.constant dense<"0x{weights.tobytes().hex()}"> : {w}
  %c{n} = stablehlo.convolution(%x{n}, %w{n})
    dim_numbers = [b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f], window = {{pad = [[1, 1], [1, 1]]}}
    {{batch_group_count = 1 : i64, feature_group_count = 1 : i64}}
    : ({x}, {w}) -> {y} loc("conv[0]")
  %x{n + 1} = stablehlo.abs %c{n} : {y} loc("abs")""")
    head = f"func.func @main(%x0: tensor<1x{side}x{side}x{CHANNELS[0]}xf32>) -> {y} {{"
    path.write_text(f"{head}{''.join(lines)}\n  return %x{len(lines)} : {y}\n}}\n")
    return path


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return open_model(write_convolutions(tmp_path_factory.mktemp("layers") / "convs.mlir"))


@pytest.fixture(scope="module")
def direct(model):
    return build(model, DIRECT)


@pytest.fixture(scope="module")
def layers(direct):
    return Layers.of(direct, Control())


def a_second_each(kernels):
    return [KernelTime(name, 1, 1.0, 0.0, None) for name in kernels]


def all_steps(layers, times, recipe):
    search = LayerSearch()
    return list(iter(lambda: search.next_steps(layers, times, recipe), {}))


def test_the_slowest_layers_go_first_and_their_candidates_follow_the_estimates(layers):
    (kernel,) = layers.kernels_of(EQUAL[0])
    times = [*a_second_each(layers.nodes_of.keys() - {kernel}), KernelTime(kernel, 2, 5.0, 0, None)]
    steps = all_steps(layers, times, DIRECT)
    assert all(list(step) == [EQUAL, FIRST] for step in steps)
    *ours, last = (step[EQUAL] for step in steps)
    seconds = {each.candidate: each.seconds for each in layers.choices[EQUAL[0]].estimates}
    assert ours == sorted(("winograd2", "winograd4"), key=seconds.get) and last == "iree"
    times[-1] = replace(times[-1], seconds=1000.0)
    assert all(list(step) == [EQUAL] for step in all_steps(layers, times, DIRECT))


def test_the_users_edits_of_kernels_keep_their_effect(layers):
    times = a_second_each(layers.nodes_of)
    (kernel,) = layers.kernels_of(FIRST[0])
    edited = replace(DIRECT, kernels=(KernelEdit(kernel, tiles=(("rows", (1,)),)),))
    assert {group for step in all_steps(layers, times, edited) for group in step} == {EQUAL}
    numbered = replace(layers, nodes_of={**layers.nodes_of, "main_dispatch_0": ()})
    edited = replace(DIRECT, kernels=(KernelEdit("main_dispatch_0", source="..."),))
    tried = {each for step in all_steps(numbered, times, edited) for each in step.values()}
    assert tried == {"winograd2", "winograd4"}


def test_layers_of_one_location_get_their_own_candidates_and_times(model, layers):
    change = with_candidates(DIRECT, {FIRST: "iree", EQUAL: "winograd2"})
    assert change.details == ("conv[0]: iree", "conv[0] #2, conv[0] #3: winograd2")
    trace = build(model, change.recipe)
    chosen = {each.name: each.chosen for each in trace.choices if each.kind == "conv"}
    assert chosen == dict.fromkeys(FIRST, "iree") | dict.fromkeys(EQUAL, "winograd2")
    names = [kernel.name for kernel in kernels_of(trace)]
    ours = sum(name.startswith("micro_") for name in names)
    nodes_of = nodes_of_kernels(trace, Control())
    seconds = layers.seconds(a_second_each(names), nodes_of)
    assert seconds[FIRST[0]] == len(names) - ours
    assert seconds[EQUAL[0]] == seconds[EQUAL[1]] == ours / 2
    untimed = [replace(each, dispatches=0) for each in a_second_each(names)]
    assert not layers.seconds(untimed, nodes_of)


def outcomes_of_screening(trace, folder, screen):
    events = []
    control = Control(events.append)
    workload = Workload.of(trace, None, [].append, None)
    screen(Screening(Trials(trace, workload, None, control, folder, time.monotonic()), control))
    return [event for event in events if isinstance(event, Tried)][1:]


@pytest.mark.claims
def test_a_step_that_fails_the_build_does_not_spoil_the_others(direct, layers, tmp_path):
    steps = {FIRST: "unheard-of", EQUAL: "winograd2"}
    both, bad, good = outcomes_of_screening(direct, tmp_path, lambda s: s.layers(layers, steps))
    assert "'unheard-of' is not one of" in bad.outcome and both.outcome == bad.outcome
    assert "winograd2" in good.title and good.outcome.endswith("of 2 faster")


@pytest.mark.claims
def test_tune_takes_layers_back_from_iree(tmp_path):
    """Its convolutions are left scalar, so that they lose plainly on a busy machine too."""
    model = open_model(write_convolutions(tmp_path / "convs.mlir", side=32))
    control = Control()

    def stop_at_the_first_gain(event):
        if getattr(event, "gains", ()):
            control.cancel()

    control.emit = stop_at_the_first_gain
    step = "kernels/ConvTileAndDecomposeExpert/iree-codegen-generic-vectorization"
    start = Recipe(
        edits=(Edit(step, enabled=False),), fast_flags=False, candidates=(("*", "iree"),)
    )
    found = tune(model, start, 600, control=control, threads=1)
    assert found.tried_in_layers >= 2 and "choices for layers" in str(found)
    chosen = {each.name: each.chosen for each in build(model, found.recipe).choices}
    assert all(chosen[name] != "iree" for name in (*FIRST, *EQUAL)), found.gains


@pytest.mark.claims
def test_sizes_that_do_not_fit_a_gpu_cost_the_others_nothing(model, tmp_path):
    trace = build(model, replace(DIRECT, target="vulkan"))
    products = [each for each in kernels_of(trace) if "thread" in dict(each.tiles)]
    times = [KernelTime(each.name, 1, 1.0, 0.5, None) for each in products]
    search = TileSearch()
    rounds = list(iter(lambda: search.next_steps(products, times, trace.recipe), {}))
    first, second = (each.name for each in products)
    steps = [dict(step[first]) for step in rounds if first in step]
    assert {key for step in steps for key in step} == {"threads", "thread"}

    rows, *others = dict(products[1].tiles)["thread"]
    steps = {first: (("threads", (64, 64, 1)),), second: (("thread", (rows // 2, *others)),)}
    bad, good = outcomes_of_screening(trace, tmp_path, lambda each: each.tiles(trace, steps))
    assert bad.title.startswith(first) and "4096 threads are more than" in bad.outcome
    assert good.title.startswith(second) and good.outcome.endswith("of 1 faster")


@pytest.mark.claims
def test_ours_are_tried_for_a_layer_that_is_left_to_the_matrix_units(model):
    trace = build(model, Recipe("hip", "gfx942"))
    layers = Layers.of(trace, Control())
    assert {each.chosen for each in layers.choices.values() if each.kind == "conv"} == {"iree"}
    step, *_ = all_steps(layers, a_second_each(layers.nodes_of), trace.recipe)
    changed = build(model, with_candidates(trace.recipe, step).recipe)
    chosen = {each.name: each.chosen for each in changed.choices}
    tried = {name: candidate for group, candidate in step.items() for name in group}
    assert all(chosen[name] == tried[name] != "iree" for name in (*FIRST, *EQUAL))
