"""The compiles that blame and reduction need, and whether real models raise a false alarm.

python -m tests.benchmarks.blame compiles
python -m tests.benchmarks.blame alarms [NAME ...]
xvfb-run python -m tests.benchmarks.blame graph
"""

import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from passbench.engine import Recipe, build, check, open_model
from passbench.engine.blame.blame import blame
from passbench.engine.blame.reduction import reduce
from passbench.engine.model.graph import Node, SourceGraph
from tests.benchmarks import cases, latency, real_models
from tests.models.haystacks import buried


def compiles(folder):
    for sample in ("unique", "dynamic_instance_norm"):
        for count in (25, 100, 400):
            result = check(build(open_model(buried(sample, folder, count)), Recipe(stock=True)))
            blamed = blame(result)
            line = f"{sample}, {count} nodes: {blamed.node} in {blamed.node_compiles} compiles"
            line += f", and {blamed.compiles - blamed.node_compiles} more for the step"
            if count == 100:
                smallest = reduce(result)
                line += f"; reduced to {len(smallest.nodes)} in {smallest.compiles}"
            print(line, flush=True)


def alarms(folder, *names):
    speed_models = {f"speed-{name}": make for name, make in latency.MODELS.items()}
    models = {
        name: lambda f, make=make: make(f)[0]
        for name, make in (real_models.MODELS | speed_models).items()
    }
    models |= {
        name: lambda f, n=name: cases.CASES[n](f).model for name in ("pt2", "tflite", "stablehlo")
    }
    for name in names or models.keys() - {"piper"}:
        result = check(build(open_model(models[name](folder)), Recipe()))
        excess = max((d.excess for case in result.cases for d in case.differences), default=0)
        print(f"{name}: {result} The worst error is {excess:.2g} of its tolerance.", flush=True)


def graph(folder):
    """The time of a frame at 5,000 nodes over that at 50, close up and with all in view."""
    from passbench.app.window.desktop import make_application
    from passbench.ui.panels.model.graph_view import GraphView

    application, views = make_application(), []
    for count in (50, 5000):
        nodes = [Node(f"n{n}", "Add", (f"v{n - 2}", f"v{n - 7}"), (f"v{n}",)) for n in range(count)]
        views.append(view := GraphView())
        view.resize(900, 400)
        view.show_graph(SourceGraph(tuple(nodes), ("v-1", "v-2"), ()))
        view.select({count // 2})
    for title in ("Close up", "All in view"):
        times = [[], []]
        for _ in range(50):
            for view, frames in zip(views, times, strict=True):
                started = time.perf_counter()
                view.grab()
                frames.append(time.perf_counter() - started)
        small, large = map(median, times)
        print(f"{title}: {large / small:.1f}x, {1000 * large:.1f} ms")
        for view in views:
            view.fit()
    application.quit()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        {"compiles": compiles, "alarms": alarms, "graph": graph}[sys.argv[1]](
            Path(name), *sys.argv[2:]
        )
