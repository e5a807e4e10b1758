"""Latency with each choice of conv-opt, as a multiple of the latency with none, interleaved.

python -m tests.benchmarks.conv_opt
"""

import tempfile
from pathlib import Path
from statistics import median

from passbench.engine import Edit, Recipe, build, open_model
from tests.benchmarks.latency import ours
from tests.engine.rewrites.transforming import LOOP
from tests.models import real_onnx, resnet
from tests.reference import floats

ROUNDS = 3
NONE = {"pointwise": "false", "im2col": "false"}


def recipe(layout="false", **options):
    conv_opt = Edit(f"{LOOP}/onnx-conv-opt", options=tuple((NONE | options).items()))
    return Recipe(edits=(Edit(LOOP, options=(("simd-data-layout", layout),)), conv_opt))


CHOICES = {
    "pointwise": recipe(pointwise="true"),
    "pointwise and im2col": recipe(pointwise="true", im2col="true"),
    "simd-data-layout": recipe("true"),
}


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        models = {
            "ResNet-18": (resnet.export_onnx(folder / "r.onnx"), {"image": floats(1, 3, 224, 224)}),
            "SqueezeNet": real_onnx.light(folder, "squeezenet"),
        }
        for title, (path, inputs) in models.items():
            plain = build(open_model(path), recipe())
            for choice, each in CHOICES.items():
                trace = build(open_model(path), each)
                ratios = [ours(trace, inputs) / ours(plain, inputs) for _ in range(ROUNDS)]
                spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
                print(f"{title}, {choice}: {median(ratios):.2f}x ({spread})", flush=True)


if __name__ == "__main__":
    main()
