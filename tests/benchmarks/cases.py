"""A real model for each pipeline, with the MLIR that plain iree-compile starts from."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from passbench.engine import Recipe, build, open_model, plan
from tests.models import resnet, resnet_jax, small
from tests.models.tflite import mediapipe_models
from tests.reference import tool


@dataclass(frozen=True)
class Case:
    """`sample` is a bundled model with the same pipeline."""

    model: Path
    mlir: Path
    sample: str
    route: str = "torch"


def onnx(folder):
    """The IR has the microkernels, so both sides compile the same."""
    model, mlir = resnet.export_onnx(folder / "resnet18.onnx"), folder / "model.mlir"
    build(open_model(model), Recipe(), until="preprocessing/select-microkernels", save_ir=mlir)
    return Case(model, mlir, "cnn.onnx")


def ir_after(phase, source, route, path):
    model, recipe = open_model(source), Recipe(route=route)
    steps = next(each.steps for each in plan(model, recipe).pipeline.phases if each.id == phase)
    build(model, recipe, until=steps[-1].id, save_ir=path).raise_if_failed()
    return path


def pytorch(route, from_pt2, folder):
    pt2 = small.save(resnet.pretrained(), resnet.example(), folder / "resnet18.pt2")
    imported = mlir = ir_after("import", pt2, "torch", folder / "torch.mlir")
    if route != "torch":
        mlir = ir_after("route", imported, route, folder / "tosa.mlir")
    return Case(pt2 if from_pt2 else imported, mlir, "attention.pt2", route)


def tflite(folder):
    model, mlir = mediapipe_models(folder)["hand_landmark_full"], folder / "model.mlirbc"
    tool("tosa-converter-for-tflite", model, "--bytecode", "-o", mlir)
    return Case(model, mlir, "tosa_classifier.mlir")


def stablehlo(folder):
    mlir = folder / "resnet18.mlir"
    mlir.write_text(resnet_jax.stablehlo_text())
    return Case(mlir, mlir, "stablehlo_layer.mlir")


CASES = {
    "onnx": onnx,
    "torch": partial(pytorch, "torch", False),
    "tosa": partial(pytorch, "tosa", False),
    "hybrid": partial(pytorch, "hybrid", False),
    "tflite": tflite,
    "stablehlo": stablehlo,
    "pt2": partial(pytorch, "torch", True),
}
