"""The cost of a trace in the real window, as ratios to plain iree-compile in the same run.

python -m tests.benchmarks.trace [--rounds N] [CASE ...]
"""

import argparse
import json
import os
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from iree.compiler.tools.binaries import find_tool

from passbench.engine import Recipe
from passbench.engine.pipeline.flags import flags_of
from passbench.resources import SAMPLES
from tests.benchmarks.cases import CASES
from tests.benchmarks.measuring import measure
from tests.reference import program


@contextmanager
def empty_cache():
    """The environment of a Passbench that has stored nothing yet."""
    with tempfile.TemporaryDirectory() as folder:
        yield os.environ | {"PASSBENCH_CACHE_DIR": folder, "PASSBENCH_STATE_DIR": folder}


def in_window(case, *options):
    with empty_cache() as env:
        # A pipeline is discovered once for an installation. Nothing of the model is cached.
        sample = SAMPLES / case.sample
        measure([program("passbench"), "passes", sample, "--route", case.route], env)
        side = (sys.executable, "-m", "tests.benchmarks.window_side")
        run = measure([*side, case.model, case.route, *options], env)
    return json.loads(run.output) | {"peak": run.peak_bytes, "cpu": run.cpu_seconds}


def plain(mlir, stock=False):
    flags = flags_of(Recipe(stock=stock))
    return measure([find_tool("iree-compile"), mlir, *flags, "-o", f"{mlir}.vmfb"])


def report(name, values, unit="x"):
    figures = f"{median(values):>8.2f}{unit}  ({min(values):.2f} to {max(values):.2f})"
    print(f"  {name:<44}{figures}", flush=True)


def benchmark(case, rounds, everything):
    stock, ours = zip(*((plain(case.mlir), in_window(case)) for _ in range(rounds)), strict=True)
    pairs = list(zip(stock, ours, strict=True))
    report("iree-compile", [run.seconds for run in stock], " s")
    report("iree-compile, peak memory", [run.peak_bytes / 1e6 for run in stock], " MB")
    report("cold trace, from the drop", [b["trace"] / a.seconds for a, b in pairs])
    report("peak memory, window included", [b["peak"] / a.peak_bytes for a, b in pairs])
    report("memory of workers when idle", [run["idle"] / 1e6 for run in ours], " MB")
    report("stall while the tab is made", [run["tab"] * 1000 for run in ours], " ms")
    report("longest stall during a trace", [run["stall"] * 1000 for run in ours], " ms")
    if everything:
        rest, base = in_window(case, "--everything"), median(run.seconds for run in stock)
        for step, seconds in rest["edits"].items():
            print(f"  edit at {step}: {seconds / base:.3f}x, {1000 * seconds:.0f} ms")
        ratios = [seconds / base for seconds in rest["edits"].values()]
        print(f"  edit to its IR, median of {len(ratios)} places: {median(ratios):.3f}x")
        for name, (seconds, stall) in zip(("alone", "as a diff"), rest["big"], strict=True):
            report(f"200,000 lines {name}: time to open", [seconds], " s")
            report(f"200,000 lines {name}: longest stall", [stall * 1000], " ms")


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    arguments = parser.parse_args()
    for name in arguments.cases or CASES:
        print(name)
        with tempfile.TemporaryDirectory() as folder:
            case = CASES[name](Path(folder))
            benchmark(case, arguments.rounds, name == "onnx")


if __name__ == "__main__":
    main()
