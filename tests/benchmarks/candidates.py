"""Whether the estimates choose a convolution's quickest candidate.

Each row is a chain of four 3x3 convolutions. It gives each candidate's latency over the direct
kernel's, in turns, and the one that a default build takes.

python -m tests.benchmarks.candidates
"""

import random
import tempfile
from pathlib import Path

import onnx

from passbench.engine import Recipe, build, open_model
from tests.benchmarks.latency import compare
from tests.engine.optimizer.layers import weights
from tests.models.graphs import Maker

# The channels and the features, which the layers take in turns, and the image's side.
SHAPES = (
    (8, 8, 112),
    (16, 16, 56),
    (24, 24, 56),
    (32, 32, 14),
    (32, 32, 56),
    (16, 64, 56),
    (32, 128, 14),
    (64, 64, 7),
    (128, 128, 10),
    (256, 256, 5),
    (256, 256, 14),
    (512, 512, 7),
)


def chain(channels, features, side, path):
    g = Maker(random.Random(0))
    y = g.x(1, channels, side, side)
    for shape in ((features, channels), (channels, features)) * 2:
        y = g.Relu(g.Conv(y, weights(g, *shape, 3, 3), pads=[1] * 4))
    onnx.save(g.model([y])[0], path)
    return open_model(path), g.inputs


def main():
    with tempfile.TemporaryDirectory() as folder:
        for shape in SHAPES:
            model, inputs = chain(*shape, Path(folder) / "chain.onnx")
            traces = {
                name: build(model, Recipe(candidates=(("*", name),)))
                for name in ("direct", "winograd2", "winograd4")
            }
            conv = next(each for each in traces["direct"].choices if each.kind == "conv")
            chosen = conv.estimates[0].candidate
            print(f"{shape}, takes {chosen}: {compare(traces, inputs, 'direct')}", flush=True)


if __name__ == "__main__":
    main()
