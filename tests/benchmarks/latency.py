"""Latency of the compiled model as a multiple of ONNX Runtime's, interleaved, on two threads.

python -m tests.benchmarks.latency
"""

import tempfile
import time
from pathlib import Path
from statistics import median

import onnxruntime

from passbench.engine import Control, Recipe, build, open_model, run
from passbench.engine.runs.running import Latencies
from tests.models import resnet
from tests.reference import floats

THREADS, ROUNDS, SECONDS = 2, 5, 2


def ours(trace, inputs):
    events = []
    run(trace, inputs, Control(events.append), threads=THREADS, seconds=SECONDS)
    return median(s for event in events if isinstance(event, Latencies) for s in event.seconds)


def theirs(session, inputs):
    times, end = [], time.perf_counter() + SECONDS
    while (started := time.perf_counter()) < end:
        session.run(None, inputs)
        times.append(time.perf_counter() - started)
    return median(times)


def main():
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    inputs = {"image": floats(1, 3, 224, 224)}
    with tempfile.TemporaryDirectory() as folder:
        path = resnet.export_onnx(Path(folder, "resnet18.onnx"))
        session = onnxruntime.InferenceSession(path, options)
        for name, recipe in (("default", Recipe()), ("--stock", Recipe(stock=True))):
            trace = build(open_model(path), recipe)
            ratios = [ours(trace, inputs) / theirs(session, inputs) for _ in range(ROUNDS)]
            print(
                f"ResNet-18, {name}: {median(ratios):.2f}x ({min(ratios):.2f} to {max(ratios):.2f})"
            )


if __name__ == "__main__":
    main()
