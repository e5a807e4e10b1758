"""What the live plots cost a measurement of ResNet-18: in latency, and in memory over time.

python -m tests.benchmarks.live_plots latency
python -m tests.benchmarks.live_plots memory [MINUTES]
"""

import json
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
from PySide6.QtCore import QEventLoop, QTimer

from passbench.app.session.run_choices import SOURCE
from passbench.app.window.desktop import Desktop, make_application
from passbench.engine.machines.tool_arguments import benchmark_flags
from passbench.engine.measuring.contenders import Workload
from passbench.engine.measuring.figures import LatencyRatio
from tests.benchmarks.measuring import tree_bytes
from tests.models import resnet
from tests.reference import CNN, program, tool

ROUNDS, SECONDS = 30, 1.2


def resnet18(folder):
    return resnet.export_onnx(folder / "resnet18.onnx")


def wait(seconds):
    loop = QEventLoop()
    QTimer.singleShot(round(1000 * seconds), loop.quit)
    loop.exec()


def wait_for(condition):
    while not condition():
        wait(0.1)


def plotting(path, against_source):
    desktop = Desktop()
    desktop.window.show()
    desktop.opening.open_files([str(path)])
    wait_for(lambda: desktop.tabs.current)
    wait_for(lambda: desktop.tabs.current.session.build.trace)
    desktop.tabs.current.session.choices.seconds.set(0)
    desktop.tabs.current.session.choices.tick(SOURCE, against_source)
    desktop.window.page.commands["run"].trigger()
    wait_for(
        lambda: (
            desktop.tabs.current.session.runs.latest
            and desktop.tabs.current.session.runs.latest.rounds
        )
    )
    return desktop


def latency(folder):
    """Means on both sides, since that is what iree-benchmark-module gives."""
    desktop = plotting(resnet18(folder), False)
    trace, pause = desktop.tabs.current.session.build.trace, desktop.window.page.commands["pause"]
    series = desktop.tabs.current.session.runs.latest.series[0]
    flags = benchmark_flags(Workload.of(trace, None, print).call(trace, None), folder)
    flags += ["--benchmark_format=json", "--benchmark_min_warmup_time=0.1"]
    # Its caller is then scheduled as ours is, so that only the plots make a difference.
    command = [shutil.which("chrt"), "--batch", "0", program("iree-benchmark-module"), *flags]
    ours, theirs = [], []
    for _ in range(ROUNDS):
        before = series.calls
        pause.setChecked(False)
        wait(SECONDS)
        pause.setChecked(True)
        wait(0.7)
        ours.append(1000 * series.latencies[before - series.calls :].mean())
        calls = f"--benchmark_min_time={series.calls - before}x"
        report = json.loads(tool(*command, calls).stdout)
        theirs.append(report["benchmarks"][0]["real_time"])
    ratio = LatencyRatio.of(np.array(ours), np.array(theirs))
    print(f"With the plots live, over iree-benchmark-module: {ratio.interval}")
    desktop.window.close()


def memory(folder, minutes="10", model="resnet18"):
    """The sample CNN, as `model`, makes a hundred times as many calls."""
    desktop, started = plotting(CNN if model == "cnn" else resnet18(folder), True), time.time()
    me, series = psutil.Process(), desktop.tabs.current.session.runs.latest.series[0]
    for minute in range(1, int(minutes) + 1):
        wait(started + 60 * minute - time.time())
        window, workers = tree_bytes([me]) / 1e6, tree_bytes(me.children(recursive=True)) / 1e6
        print(
            f"{minute} min, {series.calls} calls: window {window:.1f} MB, workers {workers:.1f} MB"
        )
    desktop.window.close()


if __name__ == "__main__":
    application = make_application()
    with tempfile.TemporaryDirectory() as name:
        os.environ["PASSBENCH_STATE_DIR"] = name
        {"latency": latency, "memory": memory}[sys.argv[1]](Path(name), *sys.argv[2:])
