"""AMD's GPUs, through HIP. IREE's driver has no profiler."""

import re

from passbench.engine.targets.target import Codegen, GpuApi, NamedArch, Target


def _arch_in(report: str) -> str:
    chip = re.search(r"gpu-arch-name: (gfx\w+)", report)
    return chip[1] if chip else ""


def _older(arch: str) -> list[str]:
    """From gfx10 on, chips that differ only in the last digit share their instructions.

    Before, they need not: gfx90c is a Vega APU, and gfx90a is CDNA2.
    """
    match = re.fullmatch(r"(gfx1\d\d)(\d)", arch)
    return [f"{match[1]}{stepping}" for stepping in reversed(range(int(match[2])))] if match else []


HIP = Target(
    name="hip",
    title="HIP",
    flags=("--iree-hal-target-device=hip",),
    codegen=Codegen.LLVM_GPU,
    listing=(".rocmasm", "Assembly"),
    backend="rocm",
    drivers=("hip",),
    install_hint="It needs an AMD GPU and ROCm.",
    arch_flag="--iree-rocm-target",
    default_arch="gfx942",
    presets=(
        NamedArch("amd-mi200", "gfx90a", "AMD CDNA 2 (MI200)"),
        NamedArch("amd-mi300", "gfx942", "AMD CDNA 3 (MI300)"),
        NamedArch("amd-mi350", "gfx950", "AMD CDNA 4 (MI350)"),
        NamedArch("amd-rx-7900", "gfx1100", "AMD RDNA 3 (RX 7900)"),
        NamedArch("amd-rx-9070", "gfx1201", "AMD RDNA 4 (RX 9070)"),
    ),
    arch_in_report=_arch_in,
    stand_ins=_older,
    stand_in_note="It may load only with HSA_OVERRIDE_GFX_VERSION set to that chip.",
    gpu_api=GpuApi("ROCm", "cuda", "MIGraphXExecutionProvider", is_rocm=True),
)
