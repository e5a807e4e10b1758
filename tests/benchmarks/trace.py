"""The cost of a trace in the real window, as ratios to plain iree-compile in the same run.

python -m tests.benchmarks.trace [--rounds N]
"""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path
from statistics import median

from iree.compiler.tools.binaries import find_tool

from passbench.engine import Recipe
from passbench.engine.pipeline.targets import flags_of
from tests.benchmarks.measuring import measure
from tests.models import resnet
from tests.reference import tool


def in_window(model, *options):
    with tempfile.TemporaryDirectory() as cold:
        env = os.environ | {"PASSBENCH_CACHE_DIR": cold, "PASSBENCH_STATE_DIR": cold}
        run = measure([sys.executable, "-m", "tests.benchmarks.window_side", model, *options], env)
    return json.loads(run.output) | {"peak": run.peak_bytes}


def plain(mlir):
    return measure([find_tool("iree-compile"), mlir, *flags_of(Recipe()), "-o", f"{mlir}.vmfb"])


def report(name, values, unit="x"):
    print(f"{name:<52}{median(values):>8.2f}{unit}  ({min(values):.2f} to {max(values):.2f})")


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--rounds", type=int, default=3)
    rounds = parser.parse_args().rounds
    with tempfile.TemporaryDirectory() as folder:
        model, mlir = resnet.export_onnx(Path(folder, "resnet18.onnx")), Path(folder, "model.mlir")
        tool("iree-import-onnx", model, "-o", mlir)
        pairs = [(plain(mlir), in_window(model)) for _ in range(rounds)]
        rest = in_window(model, "--everything")
    base = median(stock.seconds for stock, _ in pairs)
    report("iree-compile, from imported MLIR", [stock.seconds for stock, _ in pairs], " s")
    report("iree-compile, peak memory", [stock.peak_bytes / 1e6 for stock, _ in pairs], " MB")
    report("cold trace, from the drop", [ours["trace"] / stock.seconds for stock, ours in pairs])
    report(
        "peak memory, window included", [ours["peak"] / stock.peak_bytes for stock, ours in pairs]
    )
    report("memory of workers when idle", [ours["idle"] / 1e6 for _, ours in pairs], " MB")
    report("edit in dispatch creation to its IR", [seconds / base for seconds in rest["edits"]])
    report("longest stall during a trace", [ours["stall"] * 1000 for _, ours in pairs], " ms")
    for name, (seconds, stall) in zip(("alone", "as a diff"), rest["big"], strict=True):
        report(f"200,000 lines {name}: time to open", [seconds], " s")
        report(f"200,000 lines {name}: longest stall", [stall * 1000], " ms")


if __name__ == "__main__":
    main()
