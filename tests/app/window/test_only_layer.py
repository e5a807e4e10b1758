"""Diffs that are limited to a source node or to a dispatch."""

import pytest

from passbench.app.session.selection import Pane
from tests.driver import LEFT, click_text
from tests.reference import MLP

LOWERING = "input/convert-torch-to-linalg"
OUTLINING = "flow/iree-flow-outline-dispatch-regions"


def on_show(view):
    rows = view.rows
    lines = (rows.line_at(row) for row in range(len(rows)) if not rows.folding.fold_at(row))
    return "\n".join(rows.text.line(line) for line in lines if line >= 0)


@pytest.mark.claims
def test_a_layer_stays_alone_from_step_to_step(user):
    user.drop(MLP)
    user.select(LOWERING)
    user.wait()
    ir = user.bench.ir
    before, after = ir.view.before, ir.view.after
    assert not ir.bar.layer.isEnabled()
    click_text(after, "arith.cmpf")
    user.wait()
    user.qtbot.mouseClick(ir.bar.layer, LEFT)
    user.wait()
    (node,) = user.session.nodes.selected.value
    assert ir.bar.layer.isChecked() and ir.bar.layer.text() == node
    assert "torch.aten.relu" in on_show(before) and on_show(before).count("\n") == 0
    assert "arith.cmpf" in on_show(after) and "matmul" not in on_show(after)
    assert len(after.rows) <= after.verticalScrollBar().pageStep() and not after.marks.lines

    # A search still finds the other layers' lines.
    ir.search.setText("linalg.matmul")
    assert "linalg.matmul" in on_show(after)
    ir.search.clear()

    user.select(OUTLINING)
    user.wait()
    for is_unified in (True, False):
        ir.bar.unified.setChecked(is_unified)
        assert "flow.dispatch.workgroups" in on_show(after if is_unified else before)
        assert "flow.executable" in on_show(after) and "hal.tensor.export" not in on_show(after)

    user.commands.only_dispatch.trigger()
    user.wait()
    assert user.session.limit.layer.value.kernel in user.session.kernels.built
    assert on_show(after).count("flow.executable private") == 1
    assert user.session.selection.pane.value is Pane.STEP

    user.commands.compile.trigger()
    user.wait()
    assert ir.view.comparison.outside is not None
    user.press("Alt+L")
    user.wait()
    assert ir.view.comparison.outside is None and not ir.bar.layer.isChecked()
    assert not user.commands.only_dispatch.isChecked()
