"""The largest error of real ONNX models against ONNX Runtime, as a share of the largest output.

python -m tests.benchmarks.real_models [--target TARGET] [NAME ...]
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from passbench.engine import Control, PassbenchError, Recipe, build, open_model, run
from passbench.engine.jobs.control import Note
from tests.models import real_onnx
from tests.reference import onnx_runtime

MODELS = {
    "minilm": real_onnx.minilm,
    "minilm-int8": real_onnx.quantized_minilm,
    "minilm-optimized": real_onnx.optimized_minilm,
    "vit": real_onnx.vit,
    "whisper-encoder": real_onnx.whisper_encoder,
    "piper": real_onnx.piper,
    "kokoro": real_onnx.kokoro,
    "kokoro-in-parts": real_onnx.kokoro_in_parts,
    **{name: partial(real_onnx.light, name=name) for name in real_onnx.LIGHT_NAMES},
}


def error_of(path, inputs, target):
    control = Control(lambda event: isinstance(event, Note) and print(" ", event.text), timeout=900)
    outputs = run(build(open_model(path), Recipe(target), control), inputs, control).values()
    pairs = zip(outputs, onnx_runtime(path, inputs), strict=True)
    return max(np.abs(ours - theirs).max() / np.abs(theirs).max() for ours, theirs in pairs)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--target", default="cpu")
    parser.add_argument("names", nargs="*", default=MODELS)
    arguments = parser.parse_args()
    for name in arguments.names:
        with tempfile.TemporaryDirectory() as folder:
            try:
                print(
                    f"{name}: {error_of(*MODELS[name](Path(folder)), arguments.target):.1e}",
                    flush=True,
                )
            except PassbenchError as error:
                print(f"{name}: {error}", flush=True)


if __name__ == "__main__":
    main()
