"""Well-known networks, each in the formats that the benchmark of latency races."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from tests.models import real_onnx, resnet, resnet_jax, small, tflite_mobilenet
from tests.models.tflite import mediapipe_models
from tests.reference import floats


@dataclass(frozen=True)
class Network:
    """`files` are by format. `arrays` are the inputs, in order."""

    files: dict
    arrays: tuple


def from_pytorch(make, folder, batch=1, formats=("onnx", "pt2")):
    """`make` gives the module, and the example of its only input."""
    import torch

    torch.manual_seed(0)
    model, example = make()
    example, files = np.repeat(example, batch, 0), {}
    if "onnx" in formats:
        files["onnx"] = real_onnx.exported(model, example, folder / "model.onnx")[0]
    if "pt2" in formats:
        files["pt2"] = small.save(model, (torch.from_numpy(example),), folder / "model.pt2")
    if "jax" in formats:
        files["jax"] = folder / "model.mlir"
        files["jax"].write_text(resnet_jax.stablehlo_text(model, example))
    return Network(files, (example,))


def first_output(model):
    import torch

    class FirstOutput(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.model = model

        def forward(self, x):
            return self.model(x, return_dict=False)[0]

    return FirstOutput().eval()


def published(kind, name, example):
    import transformers

    return first_output(getattr(transformers, kind).from_pretrained(name)), example


def with_random_weights(kind, **config):
    """Its normalizations have seen some images."""
    import torch
    import transformers

    settings = getattr(transformers, f"{kind}Config")(num_labels=1000, **config)
    model = getattr(transformers, f"{kind}ForImageClassification")(settings)
    with torch.no_grad():
        for norm in (each for each in model.modules() if hasattr(each, "momentum")):
            norm.momentum = 1.0
        model.train()(torch.randn(4, 3, 224, 224))
    return first_output(model), IMAGE


def u_net(widths=(32, 64, 128, 256)):
    import torch
    from torch import nn

    def twice(channels, features):
        layers = (
            (nn.Conv2d(n, features, 3, padding=1), nn.BatchNorm2d(features), nn.ReLU())
            for n in (channels, features)
        )
        return nn.Sequential(*(layer for each in layers for layer in each))

    class UNet(nn.Module):
        def __init__(self):
            super().__init__()
            self.down = nn.ModuleList(map(twice, (3, *widths), widths))
            self.up = nn.ModuleList(nn.ConvTranspose2d(2 * n, n, 2, 2) for n in widths[-2::-1])
            self.merge = nn.ModuleList(twice(2 * n, n) for n in widths[-2::-1])
            self.head = nn.Conv2d(widths[0], 2, 1)

        def forward(self, x):
            skips = []
            for block in self.down:
                skips.append(x := block(nn.functional.max_pool2d(x, 2) if skips else x))
            for up, merge, skip in zip(self.up, self.merge, skips[-2::-1], strict=True):
                x = merge(torch.cat([skip, up(x)], 1))
            return self.head(x)

    return UNet().eval(), floats(1, 3, 128, 128)


def mediapipe(name, side, folder, **_):
    return Network(
        {"tflite": mediapipe_models(folder)[name]}, (np.abs(floats(1, side, side, 3)) / 4,)
    )


def minilm_in_int8(folder, **_):
    path, inputs = real_onnx.quantized_minilm(folder, batch=1, length=128)
    return Network({"onnx": path}, tuple(inputs.values()))


def mobilenet_in_int8(folder, **_):
    image = np.random.default_rng(0).integers(-128, 128, (1, 224, 224, 3), np.int8)
    return Network({"tflite": tflite_mobilenet.write_int8(folder / "model.tflite")}, (image,))


def _pytorch(make, *arguments, formats=("onnx", "pt2"), **keywords):
    return partial(from_pytorch, partial(make, *arguments, **keywords), formats=formats)


IMAGE, TOKENS = floats(1, 3, 224, 224), np.random.default_rng(0).integers(1000, 9000, (1, 128))
_EVERY, _ONNX, _CLASSIFIER = ("onnx", "pt2", "jax"), ("onnx",), "AutoModelForImageClassification"
# RegNetX-800MF.
_REGNET = {"layer_type": "x", "depths": [1, 3, 7, 5], "hidden_sizes": [64, 128, 288, 672]}

NETWORKS = {
    "resnet18": _pytorch(lambda: (resnet.pretrained(), IMAGE), formats=_EVERY),
    "resnet50": _pytorch(published, _CLASSIFIER, "microsoft/resnet-50", IMAGE, formats=_EVERY),
    "minilm": _pytorch(published, "AutoModel", "sentence-transformers/all-MiniLM-L6-v2", TOKENS),
    "bert": _pytorch(published, "AutoModel", "google-bert/bert-base-uncased", TOKENS),
    "vit": _pytorch(published, _CLASSIFIER, "google/vit-base-patch16-224", IMAGE),
    "mobilenet": _pytorch(with_random_weights, "MobileNetV2", tf_padding=False, formats=_ONNX),
    "regnet": _pytorch(with_random_weights, "RegNet", groups_width=16, formats=_ONNX, **_REGNET),
    "convnext": _pytorch(with_random_weights, "ConvNext", formats=_ONNX),
    "unet": _pytorch(u_net, formats=_ONNX),
    "hand": partial(mediapipe, "hand_landmark_full", 224),
    "face": partial(mediapipe, "face_landmark", 192),
    "palm": partial(mediapipe, "palm_detection_full", 192),
    "minilm-int8": minilm_in_int8,
    "mobilenet-int8": mobilenet_in_int8,
}
