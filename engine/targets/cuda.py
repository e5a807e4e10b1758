"""NVIDIA's GPUs, through CUDA. IREE's driver has no profiler."""

import re

from passbench.engine.targets.target import GpuApi, Target

# The newest first. The compiler says which of them it knows.
_GENERATIONS = (120, 89, 86, 80, 75, 70, 60)


def _arch_in(report: str) -> str:
    capability = re.search(r"gpu-compute-capability: (\d+)\.(\d+)", report)
    return f"sm_{capability[1]}{capability[2]}" if capability else ""


def _older(arch: str) -> list[str]:
    match = re.fullmatch(r"sm_(\d+)[af]?", arch)
    return [f"sm_{older}" for older in _GENERATIONS if older <= int(match[1])] if match else []


CUDA = Target(
    name="cuda",
    title="CUDA",
    flags=("--iree-hal-target-device=cuda",),
    backend="cuda",
    drivers=("cuda",),
    install_hint="It needs an NVIDIA GPU and NVIDIA's driver.",
    arch_flag="--iree-cuda-target",
    default_arch="sm_80",
    presets=(
        ("sm_75", "NVIDIA Turing (T4, RTX 20)"),
        ("sm_80", "NVIDIA Ampere (A100)"),
        ("sm_86", "NVIDIA Ampere (RTX 30)"),
        ("sm_89", "NVIDIA Ada (L4, RTX 40)"),
        ("sm_90", "NVIDIA Hopper (H100)"),
        ("sm_120", "NVIDIA Blackwell (RTX 50)"),
    ),
    arch_in_report=_arch_in,
    stand_ins=_older,
    stand_in_note="The driver translates it when it loads.",
    has_nvml=True,
    gpu_api=GpuApi("CUDA", "cuda", "CUDAExecutionProvider"),
)
