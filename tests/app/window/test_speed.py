"""Measuring, reading kernels and tuning, in the real window and on the command line."""

import csv
import json
import signal
import subprocess

import numpy as np
import onnx
import pytest
from PySide6.QtGui import QImage

from passbench.engine import load_recipe
from passbench.ui.panels.kernels.tiles_dialog import TilesDialog
from tests.driver import choose
from tests.reference import (
    CNN,
    MLP,
    assert_close,
    floats,
    iree_run_module,
    onnx_runtime,
    program,
    tool,
)


@pytest.fixture(scope="module")
def slow_conv(tmp_path_factory):
    """Too small for microkernels by default, and several times faster with them."""
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["": 17]> g (float[1,32,96,96] x) => (float[1,32,96,96] y)'
        "{ y = Conv<pads=[2,2,2,2]>(x, w) }"
    )
    model.graph.initializer.append(onnx.numpy_helper.from_array(floats(32, 32, 5, 5) / 30, "w"))
    folder = tmp_path_factory.mktemp("conv")
    onnx.save(model, folder / "conv é.onnx")
    (folder / "slow.toml").write_text(
        'format = "passbench-pipeline"\nversion = 1\nfast_flags = false'
    )
    return folder / "conv é.onnx", folder / "slow.toml"


def rows_of(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_vulkan_plots_beside_the_cpu_and_the_source(user, tmp_path):
    user.drop(CNN)
    panel, commands = user.bench.run, user.commands
    panel.setup.baselines[user.session.choices.survey.find("vulkan")].setChecked(True)
    panel.setup.seconds.setValue(0)
    commands.run.trigger()
    user.wait_for(
        lambda: user.session.runs.shown and user.session.runs.shown[0].measurement.rounds > 2
    )
    assert [run.name[:9] for run in user.session.runs.shown] == ["1: CPU", "2: Vulkan", "3: ONNX R"]
    assert_close(*(run.series.warm_up.outputs[0] for run in user.session.runs.shown[1:]))
    assert all(len(curve.yData) for curve in (*panel.latency.curves, *panel.latency.histograms))
    assert "1 over 2: " in panel.table.topLevelItem(1).text(8)
    assert panel.load.gpu.text() == "GPU load: not available"
    assert [curve.yData is None for curve in panel.load.curves[1]] == [False, True, False, True]

    # An edit's build waits for the measurement, and goes on in its pause.
    user.passes.show_unchanged.setChecked(True)
    user.click_checkbox("stream/cse")
    user.wait_for(
        lambda: user.tab.builds.job.busy and "Builds wait" in user.bench.status.label.text()
    )
    commands.pause.trigger()
    user.wait_for(lambda: user.trace)
    rounds = user.session.runs.shown[0].measurement.rounds
    commands.pause.trigger()
    user.wait_for(lambda: user.session.runs.shown[0].measurement.rounds > rounds)
    commands.stop.trigger()
    user.wait()

    user.choose_file(commands.save_plot, tmp_path / "plot.png")
    assert QImage(tmp_path / "plot.png").size() == panel.picture.size()
    user.choose_file(commands.save_data, tmp_path / "calls.csv")
    assert len(rows_of(tmp_path / "calls.csv")) == sum(
        run.series.calls for run in user.session.runs.shown
    )


def test_a_target_with_no_device_says_why_and_runs_nowhere_else(user):
    user.drop(MLP)
    choose(user.bench.target, "Metal")
    assert user.run() == []
    assert "metal is not available: IREE's runtime for linux has no Metal driver" in user.banner
    assert user.bench.run.setup.device.currentText() == "No Metal device"


def test_read_a_kernel_change_its_tiles_and_compare(user, slow_conv):
    user.drop(*slow_conv)
    bench, panel = user.bench, user.bench.kernels
    user.open_panel("Kernels")
    user.wait()
    assert "conv" in user.session.kernels.times[0].name and user.session.kernels.times[0].gflops
    panel.chart.choose(user.session.kernels.times[0].name)
    user.wait()
    choose(panel.code_choice, "Assembly")
    user.wait()
    assert bench.kernel_ir.isVisible() and b"ret" in bench.kernel_ir.view.comparison.after.data

    user.commands.tiles.trigger()
    dialog = bench.findChild(TilesDialog)
    first = dialog.sizes["distribution"][0]
    assert first.accessibleName() == "distribution, loop 0" and first.value() != 1
    first.setValue(1)
    dialog.accept()
    user.wait()
    assert user.recipe.kernels[0].name == user.session.kernels.chosen.value and user.trace.module
    bench.run.setup.seconds.setValue(1)
    user.commands.compare.trigger()
    user.wait()
    titles = [run.series.title for run in user.session.runs.shown]
    assert titles == ["CPU, 1 change", "Last pipeline", "ONNX Runtime"]


def test_stopping_a_search_keeps_the_best_so_far_to_export(user, slow_conv, tmp_path):
    user.drop(*slow_conv)
    panel, start = user.bench.tune, user.recipe
    user.commands.tune.trigger()
    user.wait_for(panel.kept.childCount)
    user.commands.stop_tuning.trigger()
    user.wait()
    assert user.recipe != start and user.trace.recipe == user.recipe
    assert "less time" in panel.kept.child(0).text(1) and "Stopped" in panel.summary.text()
    assert panel.best.yData[-1] < panel.best.yData[0]
    user.choose_file(user.commands.export, tmp_path / "fast.vmfb")
    x = floats(1, 32, 96, 96)
    exported = iree_run_module(tmp_path / "fast.vmfb", "g", [x], tmp_path)
    assert_close(exported, onnx_runtime(slow_conv[0], {"x": x})[0])
    user.commands.undo.trigger()
    assert user.recipe == start


def test_tune_writes_a_pipeline_even_when_it_is_interrupted(slow_conv, tmp_path):
    model, slow = slow_conv
    command = [program("passbench"), "tune", model, "--pipeline", slow, "-o", tmp_path / "p.toml"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as process:
        next(line for line in process.stderr if line.endswith("faster\n"))
        process.send_signal(signal.SIGINT)
        report = process.communicate()[0]
    assert process.returncode == 0 and "less time" in report
    assert load_recipe(tmp_path / "p.toml") != load_recipe(slow)


def test_a_search_ends_with_its_budget(tmp_path):
    done = tool("passbench", "tune", MLP, "--budget", "1", "-o", tmp_path / "p.toml", "--json")
    found = json.loads(done.stdout)
    assert (found["tried"], found["source"], found["cancelled"]) == (0, "ONNX Runtime", False)
    assert load_recipe(tmp_path / "p.toml").target == "cpu"


def test_bench(tmp_path):
    options = ("--seconds", "0.1", "--threads", "1", "--csv", tmp_path / "calls.csv")
    against = ("--against", "source", "--against", "local-sync")
    figures = json.loads(tool("passbench", "bench", CNN, "--json", *options, *against).stdout)
    assert figures["p50_ms"] <= figures["p95_ms"] <= figures["p99_ms"]
    assert [run["name"] for run in figures["against"]] == [
        "CPU, calling thread only",
        "ONNX Runtime",
    ]
    assert sum(kernel["share"] for kernel in figures["kernels"]) == pytest.approx(1)
    ours = [
        float(row["latency_ms"]) for row in rows_of(tmp_path / "calls.csv") if row["run"] == "CPU"
    ]
    assert np.percentile(ours, 95) == pytest.approx(figures["p95_ms"], abs=1e-5)
    assert "not available" in tool("passbench", "bench", CNN, "--target", "metal", status=1).stderr


def test_kernels_and_devices(tmp_path):
    (first, *_) = json.loads(tool("passbench", "kernels", MLP, "--json").stdout)["kernels"]
    tool("passbench", "kernels", MLP, "--kernel", first["name"], "-o", tmp_path / "stages")
    assert first["name"] in next((tmp_path / "stages").glob("*-assembly.s")).read_text()
    assert "Metal: not available" in tool("passbench", "devices").stdout
