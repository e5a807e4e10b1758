"""Passes from the library, dragged into a pipeline, and the ops that they run on."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from passbench.engine.trace.results import State
from tests.driver import choose
from tests.reference import MLP, assert_close, floats, iree_run_module, onnx_runtime
from tests.traces import result_of

GENERALIZE = "iree-global-opt-generalize-linalg-named-ops"
# With the step that each is dropped under, and an op that it should find there.
TEN = (
    ("torch-decompose-complex-ops", "input/convert-torch-onnx-to-torch", "func.func"),
    (GENERALIZE, "abi/cse", "util.func"),
    ("iree-global-opt-remove-zero-extent-tensors", f"added/{GENERALIZE}", "util.func"),
    ("linalg-fuse-elementwise-ops", f"added/{GENERALIZE}", ""),
    ("iree-global-opt-propagate-linalg-transpose", "global-optimization/cse", "util.func"),
    ("iree-dispatch-creation-form-scalar-dispatches", "dispatch-creation/cse", "util.func"),
    ("iree-util-simplify-global-accesses", "flow/cse", "util.func"),
    ("iree-stream-reuse-allocations", "stream/iree-stream-schedule-allocation", "util.func"),
    ("iree-hal-elide-redundant-commands", "hal/hal/iree-hal-conversion", "util.func"),
    ("iree-vm-deduplicate-rodata", "vm/vm/iree-vm-hoist-inlined-rodata", "vm.module"),
)


@pytest.mark.claims
def test_resnet_with_ten_passes_from_the_library_exports_a_module_that_runs(
    user, resnet18, tmp_path
):
    user.drop(resnet18)
    user.passes.show_unchanged.setChecked(True)
    for name, below, _ in TEN:
        user.drag_with_the_mouse(name, below)
        ids = user.step_ids()
        assert ids[ids.index(below) + 1] == user.step == f"added/{name}"
    user.choose_file(user.commands.export, module := tmp_path / "resnet18.vmfb")

    user.trace.raise_if_failed()
    assert user.trace.recipe == user.recipe
    results = [result_of(user.trace, f"added/{name}") for name, _, _ in TEN]
    assert all(op in result.anchors for result, (_, _, op) in zip(results, TEN, strict=True))
    assert sum(result.state is State.CHANGED for result in results) >= 3
    inputs = {"image": floats(1, 3, 224, 224)}
    logits = iree_run_module(module, user.trace.model.entry().name, inputs.values(), tmp_path)
    assert_close(logits, onnx_runtime(resnet18, inputs)[0])


@pytest.mark.claims
def test_a_drag_outlasts_a_new_order_of_the_library(user):
    user.drop(MLP)
    user.passes.show_unchanged.setChecked(True)

    def sort_for_other_ir():
        user.bench.library.set_dialects({"builtin": 1, "vm": 9})
        user.qtbot.wait(400)

    user.drag_with_the_mouse(GENERALIZE, "abi/cse", after_press=sort_for_other_ir)
    assert user.recipe.edits[0].after == "abi/cse"


def test_options_show_where_a_pass_runs_and_can_change_that(user):
    user.drop(MLP)
    user.passes.show_unchanged.setChecked(True)
    user.drag_from_library(GENERALIZE, below="abi/cse")
    user.commands.options.trigger()
    user.wait()
    id, box = f"added/{GENERALIZE}", user.bench.options.runs_on
    assert box.line.placeholderText() == "Automatic: util.func"

    QTest.keyClicks(box, "llvm.func")
    QTest.keyClick(box, Qt.Key.Key_Return)
    user.wait()
    assert user.recipe.edits[0].runs_on == ("llvm.func",)
    look = user.passes.model.rows[id].look
    assert look.name.startswith("⚠") and look.time == "not run"
    assert any("did not run" in each.diagnostic.message for each in user.session.problems.listed)

    choose(box, "Automatic")
    assert user.recipe.edits[0].runs_on == () and box.currentText() == ""
    user.commands.undo.trigger()
    assert box.currentText() == "llvm.func"
