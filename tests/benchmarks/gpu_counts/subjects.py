"""The models that are counted, and the calls of each."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from passbench.engine import Control, open_model
from passbench.engine.frontends.opening import open_to_generate
from passbench.engine.model.language import DECODE, PREFILL
from tests.benchmarks.gpu_counts.launches import Arguments
from tests.models import detector, networks, real_onnx, resnet, small
from tests.models.hub import SMOL

_TOKENS = 128
_PICTURE = (1, 3, 640, 640)


@dataclass(frozen=True)
class Subject:
    """`open` takes a folder for its file. `calls` has a title and the arguments, by function."""

    open: Callable
    calls: dict[str, tuple[str, Arguments]]


def _exported(name, export):
    def open_in(folder):
        if not (folder / name).exists():
            export(folder / name)
        return open_model(folder / name)

    return open_in


def _export_minilm(path):
    """Stock IREE cannot import the published ONNX file."""
    import torch

    model, _ = networks.published("AutoModel", "sentence-transformers/all-MiniLM-L6-v2", None)
    axes = {0: torch.export.Dim("batch", max=1024), 1: torch.export.Dim("length", max=512)}
    small.save(model, (torch.zeros(2, _TOKENS, dtype=torch.int64),), path, dynamic_shapes=(axes,))


def _export_detector(path):
    import torch

    torch.manual_seed(0)
    real_onnx.exported(detector.OneStageDetector(), np.zeros(_PICTURE, np.float32), path)


SUBJECTS = {
    "resnet18": Subject(
        _exported("resnet18.onnx", resnet.export_onnx),
        {"main_graph": ("ResNet-18", Arguments(((1, 3, 224, 224),)))},
    ),
    "minilm": Subject(
        _exported("minilm.pt2", _export_minilm),
        {"main": ("MiniLM, dynamic", Arguments(((1, _TOKENS),)))},
    ),
    "detector": Subject(
        _exported("detector.onnx", _export_detector),
        {"main_graph": ("Detector", Arguments((_PICTURE,)))},
    ),
    "smollm2": Subject(
        lambda _: open_to_generate(SMOL, Control()),
        {
            PREFILL: ("SmolLM2, prefill", Arguments(((1, _TOKENS),))),
            # The token and its position.
            DECODE: ("SmolLM2, decode", Arguments(((1, 1), (1, 1)), integer=_TOKENS)),
        },
    ),
}
