"""Real crashes, hangs and hunger. Each costs one step."""

import threading

import pytest
import torch
from torch.nn import functional

from passbench.engine import Cancelled, Control, ModelError, Recipe, build, open_model, run
from passbench.engine.jobs.control import Note
from passbench.engine.trace.results import StepStarted
from tests.reference import FILES, assert_close, floats, workers

CONST_EVAL = "global-optimization/iree-consteval-jit-globals"


def assert_only_that_step_is_lost(trace):
    assert trace.results[-1] is trace.failure
    assert all(result.after.read_text() for result in trace.results)
    assert not workers()


def test_segfault():
    trace = build(open_model(FILES / "unique.onnxtxt"), Recipe(stock=True))
    assert "crashed (SIGSEGV)" in trace.failure.error
    assert_only_that_step_is_lost(trace)
    with pytest.raises(ModelError, match=trace.pipeline.step(trace.failure.step).name):
        trace.compiled_module()


def test_timeout_in_the_middle_of_a_pass():
    def expire_in_const_eval(event):
        if event == StepStarted(CONST_EVAL):
            control.timeout = 1

    control = Control(expire_in_const_eval)
    trace = build(open_model(FILES / "endless_pass.mlir"), Recipe(), control)
    assert (trace.failure.step, trace.failure.error) == (
        CONST_EVAL,
        "The pass timed out after 1 s.",
    )
    assert_only_that_step_is_lost(trace)


def test_cancel_in_the_middle_of_a_pass():
    def cancel_soon(event):
        if event == StepStarted(CONST_EVAL):
            threading.Timer(1, control.cancel).start()

    control = Control(cancel_soon)
    with pytest.raises(Cancelled):
        build(open_model(FILES / "endless_pass.mlir"), Recipe(), control)
    assert not workers()


def test_memory_exhaustion():
    control = Control(memory_limit=700 << 20)
    trace = build(open_model(FILES / "hungry_pass.mlir"), Recipe(stock=True), control)
    assert trace.failure.step == CONST_EVAL
    assert "ran out of memory" in trace.failure.error
    assert_only_that_step_is_lost(trace)


def test_timeout_in_the_middle_of_a_run():
    trace = build(open_model(FILES / "endless_run.mlir"), Recipe())
    with pytest.raises(ModelError, match="timed out after 3 s"):
        run(trace, control=Control(timeout=3))
    assert not workers()


def test_an_op_that_iree_lacks_is_found_in_the_last_good_ir():
    failure = build(open_model(FILES / "contrib_gelu.onnxtxt"), Recipe(stock=True)).failure
    assert "Gelu (domain com.microsoft, opset 1) at node 'y'" in failure.error
    assert "onnx.Gelu" in failure.before.read_text().splitlines()[failure.diagnostics[1].line - 1]


@pytest.mark.claims
def test_a_kernel_within_the_stack_limit_may_spill_past_it(tmp_path):
    class Spills(torch.nn.Module):
        def forward(self, x):
            keys = x.bfloat16().mT[None]
            kernel = torch.ones(4, 1, 1500).bfloat16()
            return (
                functional.conv1d(keys[0].mT, kernel, groups=4, stride=500).float(),
                functional.scaled_dot_product_attention(keys[:, :, :2] * 0, keys, keys).float(),
                (x[0].bfloat16() @ x[0, 0].bfloat16()).float(),
            )

    x = torch.rand(2, 4, 3000, generator=torch.Generator().manual_seed(0)).half()
    torch.export.save(torch.export.export(Spills(), (x,)), tmp_path / "spills.pt2")
    outputs = run(build(open_model(tmp_path / "spills.pt2"), Recipe()), {"x": x.numpy()})
    for actual, expected in zip(outputs.values(), Spills()(x), strict=True):
        assert_close(actual, expected.numpy(), 2e-2)


def test_one_kernel_over_the_stack_limit_does_not_cost_the_flags_for_speed(tmp_path):
    text = (FILES / "deep_stack.mlir").read_text()
    (tmp_path / "m.mlir").write_text(text.replace("12000", "60000").replace("11999", "59999"))
    events = []
    trace = build(open_model(tmp_path / "m.mlir", trust=True), Recipe(), Control(events.append))
    (note,) = (event.text for event in events if isinstance(event, Note))
    assert "limit=262144" in note and "--task_worker_stack_size=524288" in note
    assert "--iree-opt-data-tiling" in trace.pipeline.flags
    x = floats(60000)
    assert_close(run(trace, {"x": x})["result0"], x[::-1])


def test_a_kernel_that_needs_more_stack_gets_it(tmp_path):
    events = []
    trace = build(
        open_model(FILES / "deep_stack.mlir", trust=True),
        Recipe(fast_flags=False),
        Control(events.append),
    )
    (note,) = (event.text for event in events if isinstance(event, Note))
    assert "needs more stack" in note and trace.recipe.flags[0] in note
    x = floats(12000)
    assert_close(run(trace, {"x": x})["result0"], x[::-1])
