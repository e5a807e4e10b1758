"""Latency of stock, default and tuned builds over ONNX Runtime's, all four in turns.

python -m tests.benchmarks.latency [--budget SECONDS] [NAME ...]
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from passbench.engine import Control, Recipe, build, open_model, tune
from passbench.engine.measuring.contenders import Workload
from passbench.engine.measuring.figures import Comparison
from passbench.engine.measuring.rounds import measure
from passbench.engine.tuning.progress import Tried
from tests.models import real_onnx, resnet
from tests.reference import floats

THREADS, SECONDS = 2, 30


def resnet18(folder):
    return resnet.export_onnx(folder / "resnet18.onnx"), {"image": floats(1, 3, 224, 224)}


MODELS = {
    "resnet18": resnet18,
    "minilm": partial(real_onnx.minilm, batch=1, length=128),
    "resnet50": real_onnx.resnet50,
    "vit": real_onnx.vit,
    "mobilenet": real_onnx.mobilenet,
    "minilm-int8": partial(real_onnx.quantized_minilm, batch=1, length=128),
}


def compare(traces, inputs, baseline=None):
    """Each build's latency over that of `baseline`, which is ONNX Runtime unless it is a title."""
    first = next(iter(traces.values()))
    workload = Workload.of(first, inputs, print, threads=THREADS)
    contenders = [workload.compiled(title, trace, None) for title, trace in traces.items()]
    contenders += [] if baseline else [workload.source(first)]
    series = {each.title: each for each in measure(contenders, SECONDS, Control()).series}
    medians = {title: np.array([s.median for s in each.samples]) for title, each in series.items()}
    theirs = medians.pop(baseline or "ONNX Runtime")
    ratios = (f"{title} {Comparison.of(ours, theirs).interval}" for title, ours in medians.items())
    return f"{', '.join(ratios)}; {len(theirs)} rounds, baseline {1000 * np.median(theirs):.1f} ms"


def show_progress(event):
    if isinstance(event, Tried):
        print(f"  {event.seconds:3.0f} s  {event.title}: {event.outcome[:100]}", flush=True)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("names", nargs="*", default=MODELS)
    parser.add_argument("--budget", type=float, default=300)
    arguments = parser.parse_args()
    for name in arguments.names:
        with tempfile.TemporaryDirectory() as folder:
            path, inputs = MODELS[name](Path(folder))
            model, control = open_model(path), Control(show_progress)
            found = tune(model, Recipe(), arguments.budget, inputs, control, threads=THREADS)
            traces = {"stock": build(model, Recipe(stock=True))}
            if traces["stock"].failure:
                print(f"  Stock fails: {traces.pop('stock').failure.error[:100]}")
                traces["plain flags"] = build(model, Recipe(fast_flags=False, microkernels=False))
            traces |= {"default": build(model, Recipe()), "tuned": build(model, found.recipe)}
            print(f"{name}: {compare(traces, inputs)}")
            print(
                f"  {found}",
                *(f"  {gain.title}: {gain}" for gain in found.gains),
                sep="\n",
                flush=True,
            )


if __name__ == "__main__":
    main()
