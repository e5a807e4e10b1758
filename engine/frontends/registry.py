"""The front ends, and every pass of Passbench's own."""

from passbench.engine.extras import installed
from passbench.engine.frontends.framework import Framework
from passbench.engine.frontends.frontend import Frontend
from passbench.engine.frontends.mlir import frontend as mlir
from passbench.engine.frontends.onnx import frontend as onnx
from passbench.engine.frontends.stablehlo import frontend as stablehlo
from passbench.engine.frontends.tflite import frontend as tflite
from passbench.engine.frontends.torch import frontend as torch
from passbench.engine.model.model import Model
from passbench.engine.optimizer.registry import OPTIMIZER_PASSES
from passbench.engine.passes.registry import MLIR_PASSES

# A file goes to the first format whose signature it has.
FRONTENDS = (
    tflite.FRONTEND,
    torch.FRONTEND,
    torch.FOLDER_FRONTEND,
    torch.DIALECT_FRONTEND,
    stablehlo.FRONTEND,
    onnx.FRONTEND,
    onnx.DIALECT_FRONTEND,
    mlir.FRONTEND,
)
FORMATS = {format.name: format for frontend in FRONTENDS for format in frontend.formats}
PASSES = {
    spec.name: spec
    for specs in (MLIR_PASSES, OPTIMIZER_PASSES, *(frontend.passes for frontend in FRONTENDS))
    for spec in specs
}


def frontend_of(model: Model) -> Frontend:
    format = FORMATS[model.format]
    by_dialect = [each for each in FRONTENDS if model.contents.dialect in each.dialects]
    by_format = [each for each in FRONTENDS if format in each.formats]
    return (by_dialect if by_dialect and format.is_mlir else by_format)[0]


def framework_of(model: Model) -> Framework | None:
    """What a measurement races. None if the model has none, or its library is not installed."""
    framework = frontend_of(model).baseline if model.format in FORMATS else None
    return framework if framework and installed(framework.library) else None
