"""Latency with each choice of conv-opt, as a multiple of the latency with none, in turns.

The microkernels, which would take the convolutions, are off.

python -m tests.benchmarks.conv_opt
"""

import tempfile
from pathlib import Path

from passbench.engine import Edit, Recipe, build, open_model
from tests.benchmarks.latency import compare
from tests.engine.frontends.onnx.rewrites.transforming import LOOP
from tests.models import real_onnx, resnet
from tests.reference import floats

NONE = {"pointwise": "false", "im2col": "false"}


def recipe(layout="false", **options):
    conv_opt = Edit(f"{LOOP}/onnx-conv-opt", options=tuple((NONE | options).items()))
    loop = Edit(LOOP, options=(("simd-data-layout", layout),))
    return Recipe(edits=(loop, conv_opt), microkernels=False)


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
            recipes = {"none": recipe()} | CHOICES
            traces = {choice: build(open_model(path), each) for choice, each in recipes.items()}
            print(f"{title}: {compare(traces, inputs, 'none')}", flush=True)


if __name__ == "__main__":
    main()
