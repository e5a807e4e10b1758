"""Apple's GPUs, through Metal. IREE's driver has no profiler."""

from passbench.engine.targets.target import Codegen, GpuApi, Target

# Without this, a build on macOS needs Xcode's `xcrun metal`. The driver compiles source at load.
_AS_SOURCE = "--iree-metal-compile-to-metallib=false"

METAL = Target(
    name="metal",
    title="Metal",
    flags=("--iree-hal-target-device=metal", _AS_SOURCE),
    codegen=Codegen.SPIRV,
    listing=(".metal", "Metal"),
    backend="metal-spirv",
    drivers=("metal",),
    install_hint="It needs macOS.",
    arch_flag="--iree-metal-target-platform",
    # ONNX Runtime has no provider that keeps to Apple's GPU.
    gpu_api=GpuApi("Metal", "mps", ""),
)
