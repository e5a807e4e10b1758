"""The framework that a model comes from, as something to run beside its compiled form."""

from dataclasses import dataclass

from passbench.engine.extras import installed
from passbench.engine.model.model import Model, Source
from passbench.engine.runs.arrays import Array
from passbench.engine.runs.devices import Device, Survey


@dataclass(frozen=True)
class Framework:
    """`loader` is a worker's task that takes a SourceCall. `gpu_loader` takes one with a GPU."""

    title: str
    library: str
    loader: str
    gpu_loader: str = ""


@dataclass(frozen=True)
class GpuApi:
    """How the frameworks reach a kind of GPU. `device_type` is their name for its devices."""

    title: str
    device_type: str
    onnx_provider: str


@dataclass(frozen=True)
class Gpu:
    """`number` counts the devices of its API. `uri` is IREE's name for it."""

    api: GpuApi
    number: int
    uri: str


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
    gpu: Gpu | None = None


_FRAMEWORKS = {
    "onnx": Framework(
        "ONNX Runtime",
        "onnxruntime",
        "runs.frameworks:OnnxRuntime",
        "runs.gpu_frameworks:OnnxRuntimeOnGpu",
    ),
    "pt2": Framework(
        "PyTorch", "torch", "runs.frameworks:PyTorch", "runs.gpu_frameworks:PyTorchOnGpu"
    ),
    "tflite": Framework("LiteRT", "ai_edge_litert", "runs.frameworks:LiteRT"),
}
# By target. ONNX Runtime has no provider that keeps to Apple's GPU.
_GPU_APIS = {
    "cuda": GpuApi("CUDA", "cuda", "CUDAExecutionProvider"),
    "hip": GpuApi("ROCm", "cuda", "MIGraphXExecutionProvider"),
    "metal": GpuApi("Metal", "mps", ""),
}


def gpu_for(device: Device, survey: Survey) -> Gpu | None:
    """The same GPU as a framework knows it. CUDA knows a Vulkan device by the same identifier."""
    for target, api in _GPU_APIS.items():
        for number, each in enumerate(d for d in survey.devices if d.target == target):
            if each == device or (device.target == "vulkan" and _uuid(each) == _uuid(device)):
                return Gpu(api, number, each.uri)
    return None


def _uuid(device: Device) -> str:
    return device.uri.partition("://")[2].replace("-", "").lower()


def framework_of(model: Model) -> Framework | None:
    """None for MLIR and JAX's exports, and where the library is not installed."""
    framework = _FRAMEWORKS.get(model.format.partition("-")[0])
    return framework if framework and installed(framework.library) else None
