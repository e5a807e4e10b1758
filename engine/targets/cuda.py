"""NVIDIA's GPUs, through CUDA. IREE's driver has no profiler."""

import re

from passbench.engine.targets.target import Codegen, GpuApi, NamedArch, Target

# The newest first. The compiler says which of them it knows.
_GENERATIONS = (120, 89, 86, 80, 75, 70, 60)
# From sm_89 on, IREE writes PTX 8.4, which came with CUDA 12.4. A driver refuses PTX that is newer
# than itself. For sm_80 it is PTX 7.6, which any driver of such a GPU reads.
_ADA = (8, 9)
_CUDA_FOR_ADA = (12, 4)
_MISFITS = (
    (
        "CUDA_ERROR_UNSUPPORTED_PTX_VERSION",
        "NVIDIA's driver is too old for this code. Update it, or compile for the device's own "
        "architecture",
    ),
    (
        "CUDA_ERROR_INVALID_PTX",
        "NVIDIA's driver refuses this code, as it does any for a newer GPU. Compile for the "
        "device's own architecture. If that fails too, IREE wrote invalid PTX",
    ),
)


def _arch_in(report: str) -> str:
    if not (capability := _version_in(report, "gpu-compute-capability")):
        return ""
    driver = _version_in(report, "driver-max-cuda-version")
    if capability >= _ADA and driver and driver < _CUDA_FOR_ADA:
        return "sm_80"
    major, minor = capability
    return f"sm_{major}{minor}"


def _version_in(report: str, key: str) -> tuple[int, int] | None:
    found = re.search(rf"{key}: (\d+)\.(\d+)", report)
    return (int(found[1]), int(found[2])) if found else None


def _older(arch: str) -> list[str]:
    match = re.fullmatch(r"sm_(\d+)[af]?", arch)
    return [f"sm_{older}" for older in _GENERATIONS if older <= int(match[1])] if match else []


CUDA = Target(
    name="cuda",
    title="CUDA",
    flags=("--iree-hal-target-device=cuda",),
    codegen=Codegen.LLVM_GPU,
    listing=(".ptx", "PTX"),
    backend="cuda",
    drivers=("cuda",),
    misfits=_MISFITS,
    install_hint="It needs an NVIDIA GPU and NVIDIA's driver. IREE opens only libcuda.so: where "
    "there is just libcuda.so.1, as in some containers, link that name to it.",
    arch_flag="--iree-cuda-target",
    default_arch="sm_80",
    presets=(
        NamedArch("nvidia-t4", "sm_75", "NVIDIA Turing (T4, RTX 20)"),
        NamedArch("nvidia-a100", "sm_80", "NVIDIA Ampere (A100)"),
        NamedArch("nvidia-rtx-30", "sm_86", "NVIDIA Ampere (RTX 30)"),
        NamedArch("nvidia-rtx-40", "sm_89", "NVIDIA Ada (L4, RTX 40)"),
        NamedArch("nvidia-h100", "sm_90", "NVIDIA Hopper (H100)"),
        NamedArch("nvidia-rtx-50", "sm_120", "NVIDIA Blackwell (RTX 50)"),
    ),
    arch_in_report=_arch_in,
    stand_ins=_older,
    stand_in_note="The driver translates it when it loads.",
    refuses_empty_launches=True,
    has_nvml=True,
    gpu_api=GpuApi("CUDA", "cuda", "CUDAExecutionProvider"),
)
