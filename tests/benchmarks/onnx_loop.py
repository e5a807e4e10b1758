"""The ONNX loop on MiniLM against onnxscript's optimizer, and on up to ten copies of it.

python -m tests.benchmarks.onnx_loop
"""

import gc
import time
from statistics import median

import onnx
import onnx_ir
import onnxscript.optimizer

from passbench.engine.jobs.child import GC_THRESHOLD
from tests.engine.frontends.onnx.rewrites.transforming import Transform
from tests.models.real_onnx import minilm

ROUNDS = 3


def seconds(work):
    gc.collect()
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def ours(model, copies=1):
    """From the graph as it was read, and with the text that the window shows after each pass."""
    transform = Transform(model)
    graph = transform.program.model.graph
    for copy in [onnx.compose.add_prefix_graph(graph, f"{n}/") for n in range(1, copies)]:
        for field in ("node", "input", "output", "initializer", "value_info"):
            getattr(graph, field).extend(getattr(copy, field))
    return seconds(transform.run)


def theirs(model):
    graph = onnx_ir.from_proto(model)
    return seconds(lambda: onnxscript.optimizer.optimize(graph))


def show(title, ratios):
    print(f"{title}: {median(ratios):.2f}x ({min(ratios):.2f} to {max(ratios):.2f})")


def main():
    gc.set_threshold(GC_THRESHOLD)
    model = onnx.load(minilm(None)[0])
    ours(model), theirs(model)
    show("Over onnxscript", [ours(model) / theirs(model) for _ in range(ROUNDS)])
    for copies in (3, 10):
        show(
            f"{copies} copies over one", [ours(model, copies) / ours(model) for _ in range(ROUNDS)]
        )


if __name__ == "__main__":
    main()
