"""A log of 1 GB in the real window, beside its first tenth and a plain scan of the file.

python -m tests.benchmarks.large_logs
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from iree.compiler.tools.binaries import find_tool
from PySide6.QtCore import QTimer

from passbench.app.window.desktop import Desktop, make_application
from passbench.engine import Recipe
from passbench.engine.pipeline.flags import flags_of
from tests.benchmarks.cases import CASES
from tests.benchmarks.measuring import measure, tree_bytes
from tests.benchmarks.trace import empty_cache
from tests.benchmarks.window_side import settle, timed, wait_for_start_up

SIZE = 1_000_000_000
KINDS = {
    "weights left out": [
        "--mlir-elide-elementsattrs-if-larger=16",
        "--mlir-elide-resource-strings-if-larger=16",
    ],
    "weights in every dump": [],
}


def write_log(mlir, flags, path):
    """The first tenth is what iree-compile prints. The rest repeats it, as a long build would."""
    command = [find_tool("iree-compile"), mlir, *flags_of(Recipe()), "-o", f"{path}.vmfb"]
    command += ["--mlir-print-ir-after-all", *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as compiler:
        printed = compiler.stderr.read(SIZE // 10)
        compiler.kill()
    with path.open("wb") as log:
        while log.tell() < SIZE:
            log.write(printed + b"\n")


def seconds_to_scan(path):
    started = time.perf_counter()
    with path.open("rb") as log:
        assert sum(b" IR Dump " in line for line in log)
    return time.perf_counter() - started


def read_in_window(path):
    application, desktop = make_application(), Desktop()
    desktop.window.show()
    tabs = desktop.tabs
    wait_for_start_up(tabs)
    settle(desktop.window)
    peaks, sampler, me = [], QTimer(interval=50), psutil.Process()
    sampler.timeout.connect(lambda: peaks.append(tree_bytes([me, *me.children(recursive=True)])))
    sampler.start()
    first, _ = timed(
        lambda: desktop.opening.open_files([path]),
        lambda: tabs.current and tabs.current.session.steps,
    )
    rest, stall = timed(lambda: None, lambda: not tabs.current.reading.reading.busy)
    figures = {"first": first, "all": first + rest, "stall": stall, "peak": max(peaks)}
    print(json.dumps(figures | {"steps": len(tabs.current.session.steps)}))
    desktop.window.close()
    application.quit()


def report(path):
    with empty_cache() as env:
        run = measure([sys.executable, "-m", "tests.benchmarks.large_logs", path], env)
    figures = json.loads(run.output)
    print(
        f"  {path.stat().st_size / 1e6:,.0f} MB, {figures['steps']:,} steps:"
        f" first steps {figures['first']:.1f} s, all {figures['all']:.1f} s"
        f" ({figures['all'] / seconds_to_scan(path):.0f}x a scan),"
        f" longest stall {1000 * figures['stall']:.0f} ms, peak {figures['peak'] / 1e6:.0f} MB",
        flush=True,
    )
    return figures["peak"]


def main():
    with tempfile.TemporaryDirectory() as folder:
        mlir, log = CASES["torch"](Path(folder)).mlir, Path(folder, "dumps.log")
        for kind, flags in KINDS.items():
            print(kind)
            write_log(mlir, flags, log)
            whole = report(log)
            with log.open("r+b") as file:
                file.truncate(SIZE // 10)
            print(f"  ten times the log takes {whole / report(log):.2f}x the memory")


if __name__ == "__main__":
    read_in_window(Path(sys.argv[1])) if sys.argv[1:] else main()
