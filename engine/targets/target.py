"""All that differs by target."""

import enum
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class GpuApi:
    """How the frameworks reach a kind of GPU. `device_type` is their name for its devices."""

    title: str
    device_type: str
    onnx_provider: str
    # PyTorch's build for ROCm calls its devices as the one for CUDA does.
    is_rocm: bool = False


class Codegen(enum.Enum):
    """IREE's families of pipelines for kernels."""

    CPU = enum.auto()
    LLVM_GPU = enum.auto()
    SPIRV = enum.auto()


@dataclass(frozen=True)
class TuningFlag:
    """`expected_gain` is roughly the share of time that it may save in IREE's own kernels."""

    flag: str
    expected_gain: float
    only_products: bool = False


@dataclass(frozen=True)
class NamedArch:
    """A machine that people know. `name` is for `--arch`, and `arch` is the compiler's word."""

    name: str
    arch: str
    title: str


def _no_reason(arch: str) -> str:
    return ""


def _no_stand_ins(arch: str) -> list[str]:
    return []


@dataclass(frozen=True, kw_only=True)
class Target:
    name: str
    title: str
    flags: tuple[str, ...]
    fast_flags: tuple[str, ...] = ()
    # Flags of its own that Tune tries.
    tuning_flags: tuple[TuningFlag, ...] = ()
    # The flag that limits a kernel's stack, and the one that links kernels to the system's library.
    stack_flag: str = ""
    system_link_flag: str = ""
    codegen: Codegen = Codegen.CPU
    # The ending and the title of the file in which the compiler dumps a kernel's code.
    listing: tuple[str, str] = (".s", "Assembly")
    # What a compiled module calls its code.
    backend: str
    # The runtime's drivers that can run that code, the preferred one first.
    drivers: tuple[str, ...]
    # The titles of devices by driver, where the runtime's own names say nothing.
    device_titles: tuple[tuple[str, str], ...] = ()
    # The driver that runs kernels on a pool of threads, which the caller waits for.
    pooled_driver: str = ""
    # The driver's errors for code that this machine cannot take, each with its explanation.
    misfits: tuple[tuple[str, str], ...] = ()
    # What `doctor` advises where there is no device.
    install_hint: str = ""
    is_cpu: bool = False

    arch_flag: str
    default_arch: str = ""
    # The name that stands for the architecture of the compiling machine, if there is one.
    native_arch: str = ""
    # The architectures that the window offers.
    presets: tuple[NamedArch, ...] = ()
    # Why there can be no code for an architecture, where its name is enough to tell.
    why_unserved: Callable[[str], str] = _no_reason
    # The flags of each family of processors, where a name has a meaning only in its own.
    families: tuple[tuple[str, ...], ...] = ()
    # The flags for an architecture, where `arch_flag` alone is not enough.
    arch_flags: Callable[[str], tuple[str, ...]] | None = None
    # The architecture in the driver's report on one device, if that has it.
    arch_in_report: Callable[[str], str] | None = None
    # Older architectures whose code runs on this one, the closest first, and what that takes.
    stand_ins: Callable[[str], list[str]] = _no_stand_ins
    stand_in_note: str = ""
    # Those on which a reduction or a shuffle across a subgroup is wrong.
    archs_with_bad_subgroups: tuple[str, ...] = ()
    # Some of its architectures cannot store 8-bit or 16-bit values.
    may_lack_narrow_storage: bool = False
    # Its driver gives no kernel a buffer of no bytes.
    refuses_empty_bindings: bool = False
    # Its driver fails on a launch of no workgroups.
    refuses_empty_launches: bool = False

    has_profiler: bool = False
    # NVIDIA's management library may know its devices.
    has_nvml: bool = False
    gpu_api: GpuApi | None = None

    def is_native(self, arch: str) -> bool:
        return arch in ("", self.native_arch)

    def is_arch_set_by(self, flags: tuple[str, ...]) -> bool:
        """Whether a user's own flags say what to compile for."""
        deciding = (self.arch_flag, *(flag for family in self.families for flag in family))
        names = {flag.partition("=")[0] for flag in deciding}
        return any(flag.partition("=")[0] in names for flag in flags)

    def flags_for(self, arch: str) -> tuple[str, ...]:
        if self.arch_flags:
            return self.arch_flags(arch)
        return (f"{self.arch_flag}={arch}",) if arch else ()
