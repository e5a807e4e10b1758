"""The formats that models are generated in. Nothing here loads their frameworks."""

from dataclasses import dataclass

from passbench.engine.extras import installed

_ENGINE = "passbench.engine"
_FOR_ANY_FORMAT = (
    f"{_ENGINE}.trace.resuming",
    f"{_ENGINE}.optimizer.select_microkernels",
    f"{_ENGINE}.machines.registry",
    f"{_ENGINE}.machines.local.runtime",
)


@dataclass(frozen=True)
class FuzzedFormat:
    """Its generator is GENERATOR in `module`, in the folder `generators`.

    `sample` is one of the samples that has the steps which its models have. `slow_imports` are
    modules that a worker needs to open or build one.
    """

    name: str
    title: str
    module: str
    suffix: str
    libraries: tuple[str, ...]
    sample: str
    slow_imports: tuple[str, ...]

    @property
    def is_installed(self) -> bool:
        return all(map(installed, self.libraries))

    @property
    def preloaded(self) -> tuple[str, ...]:
        return (*_FOR_ANY_FORMAT, *self.slow_imports)


_ONNX = FuzzedFormat(
    name="onnx",
    title="ONNX",
    module="onnx_models",
    suffix=".onnx",
    libraries=("onnxruntime",),
    sample="mlp.onnxtxt",
    slow_imports=(
        f"{_ENGINE}.frontends.onnx.reader",
        f"{_ENGINE}.frontends.onnx.importer",
        f"{_ENGINE}.frontends.onnx.rewrites.passes",
        "onnx.reference.ops",
    ),
)
_TORCH = FuzzedFormat(
    name="torch",
    title="PyTorch",
    module="torch_models",
    suffix=".pt2",
    libraries=("torch",),
    sample="attention.pt2",
    slow_imports=(
        f"{_ENGINE}.frontends.torch.importer",
        f"{_ENGINE}.frontends.torch.transform",
        f"{_ENGINE}.frontends.torch.rewrites.tracing",
        "functorch.compile",
        "sympy.assumptions.wrapper",
        "sympy.tensor.tensor",
    ),
)
_JAX = FuzzedFormat(
    name="jax",
    title="JAX",
    module="jax_models",
    suffix=".mlir",
    libraries=("jax",),
    sample="stablehlo_layer.mlir",
    slow_imports=(
        f"{_ENGINE}.frontends.mlir.reader",
        f"{_ENGINE}.frontends.stablehlo.rewrites.transform",
    ),
)
_TFLITE = FuzzedFormat(
    name="tflite",
    title="TFLite",
    module="tflite_models",
    suffix=".tflite",
    libraries=("ai_edge_litert", "tosa_converter_for_tflite"),
    sample="tosa_classifier.mlir",
    slow_imports=(
        f"{_ENGINE}.frontends.tflite.converter_input",
        f"{_ENGINE}.frontends.tflite.rewrites",
        "tosa_converter_for_tflite",
    ),
)
FORMATS = {each.name: each for each in (_ONNX, _TORCH, _JAX, _TFLITE)}
