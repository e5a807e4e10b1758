"""The passes of the HAL and VM phases are steps like any other."""

from dataclasses import replace

import pytest

from passbench.engine import Control, Edit, Recipe, build, open_model, plan, run
from passbench.engine.pipeline.ordering import order_warnings
from passbench.engine.pipeline.steps import LINKING
from passbench.engine.trace.execution import execute
from passbench.engine.trace.groups import with_every_pass
from passbench.engine.trace.results import State
from tests.reference import MLP, TWO_FUNCTIONS, assert_close, floats, iree_compile
from tests.traces import result_of

STOCK = Recipe(stock=True)
CONVERSION = "hal/hal/iree-hal-conversion"


@pytest.mark.parametrize("target", ["cpu", "vulkan", "cuda", "hip"])
def test_one_pass_at_a_time_gives_irees_bytes(target, tmp_path):
    model = open_model(MLP)
    closed = plan(model, Recipe(target, stock=True)).pipeline
    results = execute(model, closed.with_opened({g.id for g in closed.closed_groups}), Control())
    assert sum(result.step.startswith(("hal/", "vm/")) for result in results) > 80
    assert results[-1].module.read_bytes() == iree_compile(MLP, closed.flags, tmp_path)


def test_their_ir_is_made_only_when_it_is_asked_for():
    trace = build(open_model(TWO_FUNCTIONS), STOCK)
    assert CONVERSION not in [result.step for result in trace.results]
    opened = with_every_pass(trace, Control())
    result = result_of(opened, CONVERSION)
    assert "stream.cmd.dispatch" in result.before.read_text()
    assert "hal.command_buffer.dispatch" in result.after.read_text()
    assert opened.module == trace.module
    assert "vm.module" in result_of(opened, "vm/vm/iree-vm-conversion").after.read_text()


def test_an_edit_takes_effect_and_the_numbers_stay():
    model, inputs = open_model(TWO_FUNCTIONS), {"arr_0": floats(128, 256), "arr_1": floats(256, 64)}
    before = build(model, STOCK)
    after = build(model, replace(STOCK, edits=(Edit(f"hal/hal/{LINKING}", enabled=False),)))
    assert after.module.read_bytes().count(b"\x7fELF") > before.module.read_bytes().count(
        b"\x7fELF"
    )
    assert_close(*(run(each, inputs, entry="matmul")["result0"] for each in (after, before)))


def test_a_bad_order_is_warned_of_and_the_failure_names_a_pass():
    model = open_model(TWO_FUNCTIONS)
    edited = plan(model, STOCK)
    edits = edited.set_enabled([CONVERSION], False)
    assert [each.step for each in order_warnings(replace(edited, edits=edits))] == [CONVERSION]
    trace = build(model, replace(STOCK, edits=edits))
    assert trace.failure.state is State.FAILED
    assert trace.pipeline.step(trace.failure.step).body is None
