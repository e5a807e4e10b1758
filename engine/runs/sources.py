"""The framework that a model comes from, as something to run beside its compiled form."""

from dataclasses import dataclass

from passbench.engine.extras import installed
from passbench.engine.model.model import Model, Source
from passbench.engine.runs.arrays import Array


@dataclass(frozen=True)
class Framework:
    """`loader` is a worker's task that takes a SourceCall."""

    title: str
    library: str
    loader: str


@dataclass(frozen=True)
class SourceCall:
    """`exact` gives up speed for the arithmetic that the format's specification asks for.

    `outputs` are the names of the compiled model's, which end with the buffers that it writes.
    """

    source: Source
    arguments: tuple[tuple[str, Array], ...]
    threads: int
    exact: bool
    outputs: tuple[str, ...] = ()


_FRAMEWORKS = {
    "onnx": Framework("ONNX Runtime", "onnxruntime", "runs.frameworks:OnnxRuntime"),
    "pt2": Framework("PyTorch", "torch", "runs.frameworks:PyTorch"),
    "tflite": Framework("LiteRT", "ai_edge_litert", "runs.frameworks:LiteRT"),
}


def framework_of(model: Model) -> Framework | None:
    """None for MLIR and JAX's exports, and where the library is not installed."""
    framework = _FRAMEWORKS.get(model.format.partition("-")[0])
    return framework if framework and installed(framework.library) else None
