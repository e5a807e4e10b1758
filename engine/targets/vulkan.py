"""Any GPU, through Vulkan."""

import re
from dataclasses import dataclass

from passbench.engine.targets.target import Codegen, NamedArch, Target

# IREE's default. It has 32-bit types only, and runs on any device.
PORTABLE_VULKAN = "vp_android_baseline_2022"
# Passbench's name for Mesa's software device where it reports subgroups of 32 or more. It runs 16
# threads together at most, so a sum across a subgroup would miss the others.
OVERSTATED_SUBGROUPS = "llvmpipe-wide"
_MOST_SOFTWARE_LANES = 16
_ARCH_FLAG = "--iree-vulkan-target"

_AMD, _NVIDIA, _ARM, _QUALCOMM = 0x1002, 0x10DE, 0x13B5, 0x5143
# Vulkan's bits for arithmetic and shuffles in a subgroup, and for the compute stage.
_SUBGROUP_OPS, _COMPUTE_STAGE = 0x04 | 0x10, 0x20
_16_BITS = ("shaderFloat16", "storageBuffer16BitAccess")
_8_BITS = ("shaderInt8", "storageBuffer8BitAccess")
_DOT, _MATRIX = "shaderIntegerDotProduct", "cooperativeMatrix"


@dataclass(frozen=True)
class _VulkanArch:
    """One of IREE's, with what its kernels ask of a device. With no `vendor`, it is for any."""

    name: str
    vendor: int | None
    subgroup: int
    features: tuple[str, ...]


# IREE takes a GPU's name and no list of features, so a device gets the first that it can run.
# NVIDIA's newer names differ by more shared memory than Vulkan grants, and by types that it lacks.
_VULKAN_ARCHS = (
    _VulkanArch("turing", _NVIDIA, 32, (*_16_BITS, *_8_BITS, _DOT, _MATRIX)),
    _VulkanArch("pascal", _NVIDIA, 32, _8_BITS),
    _VulkanArch("rdna3", _AMD, 32, (*_16_BITS, *_8_BITS, _DOT, _MATRIX)),
    _VulkanArch("rdna2", _AMD, 32, (*_16_BITS, *_8_BITS, _DOT)),
    _VulkanArch("valhall4", _ARM, 16, (*_16_BITS, *_8_BITS, _DOT)),
    _VulkanArch("adreno", _QUALCOMM, 64, (*_16_BITS, _DOT)),
    _VulkanArch("llvmpipe", None, 8, (*_16_BITS, *_8_BITS, _DOT)),
    _VulkanArch("valhall4", None, 16, (*_16_BITS, *_8_BITS, _DOT)),
    _VulkanArch("pascal", None, 32, (*_16_BITS, *_8_BITS)),
    _VulkanArch("adreno", None, 64, (*_16_BITS, _DOT)),
)


def _vulkan_arch(section: str) -> str:
    """The report lacks 64-bit types. A module that uses them asks the device when it loads."""
    facts = dict(re.findall(r"(\w+)(?:=|: )(\w+)(?![\w=])", section))

    def number(name: str) -> int:
        return int(facts.get(name, "0"), 0)

    # Every other architecture has reductions that demand their size of subgroup.
    sizes_are_chosen = number("requiredSubgroupSizeStages") & _COMPUTE_STAGE
    if not sizes_are_chosen or number("operations") & _SUBGROUP_OPS != _SUBGROUP_OPS:
        return PORTABLE_VULKAN
    if facts.get("driver") == "llvmpipe" and number("minSubgroupSize") > _MOST_SOFTWARE_LANES:
        return OVERSTATED_SUBGROUPS
    for arch in _VULKAN_ARCHS:
        if (
            arch.vendor in (None, number("vendor_id"))
            and number("minSubgroupSize") <= arch.subgroup <= number("maxSubgroupSize")
            and all(facts.get(feature) == "yes" for feature in arch.features)
        ):
            return arch.name
    return PORTABLE_VULKAN


def _arch_flags(arch: str) -> tuple[str, ...]:
    known = "pascal" if arch == OVERSTATED_SUBGROUPS else arch
    return (f"{_ARCH_FLAG}={known}",) if known else ()


VULKAN = Target(
    name="vulkan",
    title="Vulkan",
    flags=("--iree-hal-target-device=vulkan",),
    codegen=Codegen.SPIRV,
    listing=(".spirv.mlir", "SPIR-V"),
    backend="vulkan-spirv",
    drivers=("vulkan",),
    install_hint="Install your GPU's Vulkan driver, or mesa-vulkan-drivers for a software device.",
    arch_flag=_ARCH_FLAG,
    arch_flags=_arch_flags,
    presets=(
        NamedArch("android-gpu", PORTABLE_VULKAN, "Android, on any GPU"),
        NamedArch("android-adreno", "adreno", "Android, on Adreno"),
        NamedArch("android-mali", "valhall4", "Android, on Mali"),
    ),
    arch_in_report=_vulkan_arch,
    archs_with_bad_subgroups=(OVERSTATED_SUBGROUPS,),
    may_lack_narrow_storage=True,
    refuses_empty_bindings=True,
    has_profiler=True,
    has_nvml=True,
)
