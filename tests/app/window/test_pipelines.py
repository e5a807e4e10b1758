"""The routes, the order warnings and the chart, in the real bench."""

import pytest
from PySide6.QtCore import QPointF

from passbench.resources import SAMPLES
from tests.driver import LEFT, choose
from tests.reference import MLP, tool

REFINE, HYBRID = "stream/iree-stream-refine-usage", SAMPLES / "hybrid.onnxtxt"


@pytest.mark.parametrize("sample", sorted(SAMPLES.iterdir()), ids=lambda path: path.name)
def test_each_sample_compiles_on_drop_and_runs(sample, user):
    user.drop(sample)
    assert not [p for p in user.session.problems.listed if p.diagnostic.severity != "note"]
    assert len(user.run()) == len(user.trace.model.entries[0].outputs)
    assert user.bench.route.isVisible() == (sample.suffix != ".mlir")


def test_choosing_a_route_shows_where_the_ops_went(user):
    user.drop(HYBRID)
    bench, table = user.bench, user.bench.lowerings
    assert "Lowering" not in bench.results.offered_in("Structure")
    choose(bench.route, "hybrid")
    user.wait()
    assert "Lowering" in bench.results.offered_in("Structure")
    items = (table.topLevelItem(n) for n in range(table.topLevelItemCount()))
    assert sorted((item.text(0), item.text(2)) for item in items) == [
        ("torch.aten.max_pool2d", "Linalg"),
        ("torch.aten.max_pool2d", "TOSA"),
        ("torch.aten.sinh", "Linalg"),
    ]
    user.select("input/tosa-attach-target")
    assert {"profiles", "extensions", "level"} <= bench.options.editors.keys()


def test_a_bad_order_warns_during_the_drag_and_after_it_but_is_allowed(user):
    user.drop(MLP)
    passes = user.passes
    user.drag_step(REFINE, below="flow/iree-flow-outline-dispatch-regions", drop=False)
    assert passes.warning.isVisible()
    assert "not there until iree-stream-conversion" in passes.warning.text()
    user.drag_step(REFINE, below="flow/iree-flow-outline-dispatch-regions")
    user.wait()
    assert not passes.warning.isVisible()
    assert user.trace.pipeline.phase_of(REFINE).id == "flow"
    assert passes.model.index_of(REFINE).data().startswith("⚠")
    problem = user.session.problems.listed[0]
    assert (problem.step, problem.diagnostic.severity) == (REFINE, "warning")


def test_the_command_line_warns_too_and_prints_the_table(tmp_path):
    done = tool("passbench", "passes", MLP, "--skip", "stream/iree-stream-conversion")
    assert "warning: " in done.stderr
    done = tool("passbench", "compile", HYBRID, "--route", "hybrid", "-o", tmp_path / "a.vmfb")
    assert any("sinh" in line and "Linalg" in line for line in done.stderr.splitlines())
    done = tool("passbench", "passes", SAMPLES / "two_functions.mlir", "--route", "tosa", status=2)
    assert "is for PyTorch and ONNX" in done.stderr


def test_the_chart_stacks_the_real_counts_and_a_click_selects_the_step(user, qtbot):
    user.drop(MLP)
    chart = user.bench.chart
    user.open_panel("Ops per Pass")
    qtbot.waitUntil(lambda: bool(chart.shown))
    assert {"torch", "linalg", "stream"} <= chart.stacks.keys()
    totals = [
        sum(column)
        for column in zip(*(b.opts["height"] for b in chart.stacks.values()), strict=True)
    ]
    assert totals == [sum(result.ops.values()) for result in chart.shown]
    chart.grab()
    point = chart.ops.mapFromScene(chart.ops.getViewBox().mapViewToScene(QPointF(40, 5)))
    qtbot.mouseClick(chart.ops.viewport(), LEFT, pos=point)
    assert user.step == chart.shown[40].step
