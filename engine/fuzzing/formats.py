"""The formats that models are generated in. Nothing here loads their frameworks."""

from dataclasses import dataclass

from passbench.engine.extras import installed


@dataclass(frozen=True)
class FuzzedFormat:
    """Its generator is GENERATOR in `module`, in the folder `generators`.

    `sample` is one of the samples that has the steps which its models have.
    """

    name: str
    title: str
    module: str
    suffix: str
    libraries: tuple[str, ...]
    sample: str

    @property
    def is_installed(self) -> bool:
        return all(map(installed, self.libraries))


FORMATS = {
    each.name: each
    for each in (
        FuzzedFormat("onnx", "ONNX", "onnx_models", ".onnx", ("onnxruntime",), "mlp.onnxtxt"),
        FuzzedFormat("torch", "PyTorch", "torch_models", ".pt2", ("torch",), "attention.pt2"),
        FuzzedFormat("jax", "JAX", "jax_models", ".mlir", ("jax",), "stablehlo_layer.mlir"),
        FuzzedFormat(
            "tflite",
            "TFLite",
            "tflite_models",
            ".tflite",
            ("ai_edge_litert", "tosa_converter_for_tflite"),
            "tosa_classifier.mlir",
        ),
    )
}
