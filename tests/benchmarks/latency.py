"""The latency of the default build over that of the fastest other runtime, all in turns.

python -m tests.benchmarks.latency [--budget SECONDS] [--batch N] [--profile KERNELS] [NAME ...]

Install `openvino` first, or it is left out of the race.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np

from passbench.engine import Control, Recipe, build, check, open_model, tune
from passbench.engine.frontends.registry import framework_of
from passbench.engine.jobs.control import Note
from passbench.engine.kernels.kernel_times import profile
from passbench.engine.kernels.roofline import measure_roof
from passbench.engine.measuring.contenders import Workload
from passbench.engine.measuring.figures import LatencyRatio
from passbench.engine.measuring.rounds import measure
from passbench.engine.model.arrays import by_position
from tests.benchmarks.peers import other_runtimes
from tests.models.networks import NETWORKS

THREADS = 2


def say_notes(event):
    if isinstance(event, Note):
        print(f"  note: {event.text[:200]}", flush=True)


def medians_of(contenders, seconds):
    """By title, the median of each round."""
    series = measure(contenders, seconds, Control(say_notes)).series
    return {each.title: np.array([sample.median for sample in each.samples]) for each in series}


def compare(traces, inputs, baseline):
    """Each build's latency over that of the one with the title `baseline`."""
    workload = Workload.of(next(iter(traces.values())), inputs, print, threads=THREADS)
    medians = medians_of([workload.compiled(*each, None) for each in traces.items()], 30)
    theirs = medians.pop(baseline)
    return ", ".join(
        f"{title} {LatencyRatio.of(ours, theirs).interval}" for title, ours in medians.items()
    )


def builds_of(network, arguments):
    inputs, traces = by_position(network.arrays), {}
    for format, path in network.files.items():
        model, started = open_model(path), time.perf_counter()
        traces[format] = trace = build(model, Recipe(), Control(say_notes))
        trace.raise_if_failed()
        seconds = time.perf_counter() - started
        verdict = str(check(trace, inputs))[:150] if arguments.check else ""
        print(f"  {format}: built in {seconds:.0f} s. {verdict}", flush=True)
        if arguments.budget and len(traces) == 1:
            found = tune(model, Recipe(), arguments.budget, inputs, threads=THREADS)
            traces[f"{format}, tuned"] = build(model, found.recipe)
            print(f"  {found}", *(gain.title for gain in found.gains), flush=True)
    return traces


def race(network, arguments):
    traces = builds_of(network, arguments)
    workloads = {
        t: Workload.of(each, by_position(network.arrays), print, threads=THREADS)
        for t, each in traces.items()
    }
    ours = [workloads[title].compiled(title, trace, None) for title, trace in traces.items()]
    own = (title for title in network.files if framework_of(traces[title].model))
    peers = [workloads[title].source(traces[title], optional=True) for title in own]
    peers += other_runtimes(network.files, network.arrays, THREADS, arguments.compiled_pytorch)
    runs = [medians_of([*ours, *peers], arguments.seconds)]
    # One that is far behind in the first run is not started again.
    times = {title: np.median(each) for title, each in runs[0].items() if title not in traces}
    print("  " + ", ".join(f"{title} {1000 * each:.2f} ms" for title, each in times.items()))
    close = [each for each in peers if times.get(each.title, np.inf) < 1.3 * min(times.values())]
    runs += [medians_of([*ours, *close], arguments.seconds) for _ in range(arguments.runs - 1)]
    first = next(iter(traces))
    task = workloads[first].call(traces[first], None)
    kernels, peak = (
        profile(traces[first], task, None, Control()),
        measure_roof(Recipe(), task, Control()).peak,
    )
    flop = sum(each.gflops * each.seconds for each in kernels if each.gflops)
    for title in traces:
        ratios = [
            max(LatencyRatio.of(run[title], run[each.title]).ratio for each in close)
            for run in runs
        ]
        latency = median(np.median(run[title]) for run in runs)
        ratio = f"{median(ratios):.2f}x ({min(ratios):.2f} to {max(ratios):.2f})"
        share = f"{flop / latency / peak:.0%} of {peak:.0f} GFLOP/s"
        print(f"  {title}: {ratio}, {1000 * latency:.2f} ms, {share}", flush=True)
    for each in kernels[: arguments.profile]:
        print(f"    {1000 * each.seconds:7.3f} ms {each.gflops or 0:5.0f} GFLOP/s  {each.name}")


def growth(make, batch, folder):
    """The time of a batch over that of one, in turns."""
    contenders = []
    for size in (batch, 1):
        (own := folder / str(size)).mkdir()
        network = make(own, batch=size)
        trace = build(open_model(next(iter(network.files.values()))), Recipe())
        workload = Workload.of(trace, by_position(network.arrays), print, threads=THREADS)
        contenders.append(workload.compiled(f"batch {size}", trace, None))
    print(f"  {LatencyRatio.of(*medians_of(contenders, 8).values()).interval} the time of one")


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("names", nargs="*", default=NETWORKS)
    parser.add_argument("--budget", type=float, default=0, help="Tune the first format too")
    parser.add_argument("--batch", type=int, default=1, help="Time this against a batch of 1")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=5)
    parser.add_argument("--profile", type=int, default=0, metavar="KERNELS")
    parser.add_argument("--check", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--compiled-pytorch", action=argparse.BooleanOptionalAction, default=True)
    arguments = parser.parse_args()
    # The peers' workers import this package.
    os.environ["PYTHONPATH"] = os.pathsep.join(
        filter(None, (os.environ.get("PYTHONPATH"), str(Path.cwd())))
    )
    for name in arguments.names:
        print(name, flush=True)
        with tempfile.TemporaryDirectory() as folder:
            if arguments.batch > 1:
                growth(NETWORKS[name], arguments.batch, Path(folder))
            else:
                race(NETWORKS[name](Path(folder)), arguments)


if __name__ == "__main__":
    main()
