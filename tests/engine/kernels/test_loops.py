"""The kernels of a loop are counted in full, or marked as partial."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from passbench.engine import Control, Recipe, build, open_model
from passbench.engine.kernels.kernel_times import as_data, caveat_of, profile, profile_alone
from passbench.engine.measuring.contenders import Workload
from tests.reference import floats

ROUNDS, WIDTH = 400, 256


@pytest.fixture(scope="module")
def lstm(tmp_path_factory):
    """Its build, and a call that has more events than the profiler keeps."""
    weights = {"W": floats(1, 4 * WIDTH, 16), "R": floats(1, 4 * WIDTH, WIDTH)}
    graph = helper.make_graph(
        [helper.make_node("LSTM", ["x", "W", "R"], ["y"], hidden_size=WIDTH)],
        "lstm",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, [ROUNDS, 1, 16])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, [ROUNDS, 1, 1, WIDTH])],
        [numpy_helper.from_array(np.float32(0.1) * w, name) for name, w in weights.items()],
    )
    path = tmp_path_factory.mktemp("lstm") / "lstm.onnx"
    opsets = [helper.make_opsetid("", 17)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)
    trace = build(open_model(path), Recipe(microkernels=False))
    return trace, Workload.of(trace, None, [].append, None).call(trace, None)


def test_the_profiler_counts_every_round(lstm):
    times = profile(*lstm, None, Control())
    assert {each.dispatches % ROUNDS for each in times if each.dispatches > 10} == {0}
    assert all(len(each.spans) == each.dispatches for each in times)
    assert not any(as_data(each)["partial"] for each in times) and not caveat_of(times)


def test_a_recording_that_has_lost_events_says_so(lstm):
    _, call = lstm
    found = call.machine.profile(call, 3, False, Control())
    assert any(10 < each.dispatches < ROUNDS for each in found.kernels.values())
    assert found.partial


@pytest.mark.claims
def test_alone_exactly_the_kernels_of_the_loop_are_partial(lstm):
    alone, profiled = profile_alone(*lstm, Control()), profile(*lstm, None, Control())
    assert {each.name for each in alone} == {each.name for each in profiled}
    counts = {each.name: each.dispatches for each in profiled}
    assert {each.partial for each in alone} == {True, False}
    assert all(each.partial == (each.dispatches < counts[each.name]) for each in alone)
    assert "partial" in caveat_of(alone)
