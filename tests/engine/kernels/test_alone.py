"""Kernels that are timed by themselves, on the roofline and on the timeline."""

import pytest

from passbench.engine import Control, Recipe, build, open_model
from passbench.engine.jobs.worker import call
from passbench.engine.kernels.alone import time_kernel, time_kernels
from passbench.engine.kernels.harnesses import HarnessOrder
from passbench.engine.kernels.in_worker import harness
from passbench.engine.kernels.inspection import facts_in_ir
from passbench.engine.kernels.kernel_times import profile, profile_alone
from passbench.engine.kernels.listing import kernel_named, kernels_of
from passbench.engine.kernels.roofline import measure_roof, points_of
from passbench.engine.measuring.contenders import Workload
from tests.reference import CNN, MLP, ONE_OF_EACH_FORMAT, TWO_FUNCTIONS


def with_call(path, recipe, entry=None):
    trace = build(open_model(path), recipe)
    return trace, Workload.of(trace, None, [].append, entry).call(trace, None)


def dispatches(times):
    return {each.name: each.dispatches for each in times}


@pytest.mark.claims
@pytest.mark.parametrize(
    ("path", "target"),
    [
        (CNN, "cpu"),
        (CNN, "vulkan"),
        (MLP, "cpu"),
        *(pytest.param(path, "cpu", marks=pytest.mark.slow) for path in ONE_OF_EACH_FORMAT[1:]),
    ],
    ids=lambda value: getattr(value, "name", value),
)
def test_alone_it_runs_the_dispatches_that_the_profiler_sees(path, target):
    trace, task = with_call(path, Recipe(target))
    alone, profiled = profile_alone(trace, task, Control()), profile(trace, task, 1.0, Control())
    assert dispatches(alone) == dispatches(profiled) != {}
    assert all(each.seconds > 0 and not each.spans for each in alone)
    spans = sorted(span for each in profiled for span in each.spans)
    assert len(spans) == sum(dispatches(profiled).values())
    assert spans[0][0] == 0 < spans[-1][0]


@pytest.mark.claims
@pytest.mark.parametrize("target", ["cuda", "hip", "metal"])
def test_a_target_without_a_profiler_has_a_harness_for_each_kernel(target):
    trace, task = with_call(MLP, Recipe(target))
    order = HarnessOrder.of(trace, [kernel.name for kernel in kernels_of(trace)], task)
    (built,) = call(harness.compile_harnesses, trace.pipeline.flags, [order], control=Control())
    assert built.keys() == order.kernels.keys() != set()
    assert all(target.encode() in each.module.read_bytes() for each in built.values())


def test_an_unedited_kernel_has_an_interval_and_nothing_to_compare_with():
    trace, task = with_call(TWO_FUNCTIONS, Recipe(stock=True), "matmul")
    timed = time_kernel(trace, kernel_named(trace, "matmul_128"), task, Control())
    assert 0 < timed.time.low < timed.time.seconds < timed.time.high and timed.before is None
    others = [kernel.name for kernel in kernels_of(trace) if kernel.name != timed.kernel]
    reasons = time_kernels(trace, others, task, Control(), 0.01)
    assert all("does not run it" in reason for reason in reasons.values()) and reasons


@pytest.mark.parametrize("target", ["cpu", pytest.param("vulkan", marks=pytest.mark.slow)])
def test_a_product_has_its_place_under_a_measured_roof(target):
    trace, task = with_call(TWO_FUNCTIONS, Recipe(target, stock=True), "matmul")
    kernel = kernel_named(trace, "matmul_128")
    facts = facts_in_ir(trace, Control()).kernels
    size = facts[kernel.name].anatomy.bytes
    assert size == 4 * (128 * 256 + 256 * 64 + 128 * 64)
    (point,) = points_of(facts, profile(trace, task, 1.0, Control()))
    assert point.intensity == pytest.approx(2 * 128 * 64 * 256 / size)
    roof = measure_roof(trace.recipe, task, Control())
    assert 0 < roof.at(roof.ridge / 2) < roof.at(2 * roof.ridge) == roof.peak
