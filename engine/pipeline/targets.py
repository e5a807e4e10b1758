"""The targets, and the compiler flags that a recipe stands for."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from passbench.engine.errors import InputError, ModelError
from passbench.engine.jobs.control import Control
from passbench.engine.jobs.worker import call
from passbench.engine.pipeline.architectures import cpu_flags, knows_gpu, stand_ins
from passbench.engine.pipeline.recipe import Recipe


@dataclass(frozen=True)
class Target:
    """`drivers` are the runtime drivers that can run its code, the preferred one first.

    If it `names_its_arch`, the driver's report on a device says what to compile for.
    """

    title: str
    flags: tuple[str, ...]
    arch_flag: str
    default_arch: str
    drivers: tuple[str, ...]
    fast_flags: tuple[str, ...] = ()
    names_its_arch: bool = False
    has_profiler: bool = True


STACK_LIMIT = "--iree-llvmcpu-stack-allocation-limit"
# As much as a thread of IREE's runtime has. With data tiling, transformers need more than 32 kB.
LARGER_STACK = f"{STACK_LIMIT}=131072"
_DEFAULT_STACK = 32768
# IREE's portable interpreter in the place of LLVM.
VMVX_FLAGS = ("--iree-hal-local-target-device-backends=vmvx",)

_CPU = Target(
    "CPU",
    ("--iree-hal-target-device=local", "--iree-hal-local-target-device-backends=llvm-cpu"),
    "--iree-llvmcpu-target-cpu",
    "host",
    ("local-task", "local-sync"),
    (
        "--iree-opt-level=O3",
        "--iree-opt-data-tiling",
        "--iree-global-opt-use-im2col-for-convs",
        LARGER_STACK,
    ),
)


def _gpu(title: str, device: str, arch_flag: str, default_arch: str, *flags: str) -> Target:
    return Target(
        title,
        (f"--iree-hal-target-device={device}", *flags),
        arch_flag,
        default_arch,
        (device,),
        names_its_arch=device != "metal",
        # The other drivers' profiling_begin is not implemented.
        has_profiler=device == "vulkan",
    )


# Without this, a build on macOS needs Xcode's `xcrun metal`. The driver compiles source at load.
_METAL_SOURCE = "--iree-metal-compile-to-metallib=false"


TARGETS = {
    "cpu": _CPU,
    "vulkan": _gpu("Vulkan", "vulkan", "--iree-vulkan-target", ""),
    "cuda": _gpu("CUDA", "cuda", "--iree-cuda-target", "sm_80"),
    "hip": _gpu("HIP", "hip", "--iree-rocm-target", "gfx942"),
    "metal": _gpu("Metal", "metal", "--iree-metal-target-platform", "", _METAL_SOURCE),
}

# Whether code for an older GPU runs on a newer one.
_FORWARD = {
    "cuda": "The driver translates it when it loads.",
    "hip": "It may load only with HSA_OVERRIDE_GFX_VERSION set to that chip.",
}

# A driver that takes longer than this to list its devices has hung.
SURVEY_SECONDS = 30

# The name under which a module looks for weights that are kept apart.
PARAMETER_SCOPE = "model"

DEMOTE_F64 = "--iree-input-demote-f64-to-f32"

# The element types that `--iree-input-NAME` replaces, in the order in which IREE applies them.
CONVERSIONS = {
    "demote-f64-to-f32": {"float64": "float32", "complex128": "complex64"},
    "demote-f32-to-f16": {"float32": "float16"},
    "promote-f16-to-f32": {"float16": "float32"},
    "promote-bf16-to-f32": {"bfloat16": "float32"},
    "demote-i64-to-i32": {"int64": "int32", "uint64": "uint32"},
}
# How LLVM's option parser spells true.
_ON = ("", "true", "True", "TRUE", "1")

_LOOSE_SHAPES = "--iree-torch-use-strict-symbolic-shapes=false"

# Options of the iree-compile program itself, whose work Passbench does in its own way.
_DRIVER_FLAGS = ("--compile-", "--output-format", "--dump-compilation", "--split-input", "--help")


def target_of(recipe: Recipe) -> Target:
    if recipe.target not in TARGETS:
        raise InputError(f"The target '{recipe.target}' is not one of {', '.join(TARGETS)}.")
    return TARGETS[recipe.target]


def fast_flags_of(recipe: Recipe) -> tuple[str, ...]:
    return target_of(recipe).fast_flags if recipe.fast_flags and not recipe.stock else ()


def flags_of(recipe: Recipe, *needed: str) -> tuple[str, ...]:
    """The whole flag list, with those `needed`. The user's replace ours of the same name."""
    for flag in recipe.flags:
        if not flag.startswith("--"):
            raise InputError(f"'{flag}' is not a compiler flag. Write it as --name=value.")
        if flag.startswith(_DRIVER_FLAGS):
            raise InputError(f"{flag} steers iree-compile itself, and has no use in a pipeline.")
    target = target_of(recipe)
    ours = (
        *target.flags,
        *_arch_flags(target, recipe.arch or target.default_arch),
        *fast_flags_of(recipe),
        *needed,
        *([] if recipe.strict_symbolic_shapes else [_LOOSE_SHAPES]),
    )
    theirs = {flag.partition("=")[0] for flag in recipe.flags}
    return (*(flag for flag in ours if flag.partition("=")[0] not in theirs), *recipe.flags)


def _arch_flags(target: Target, arch: str) -> tuple[str, ...]:
    if target is _CPU:
        return cpu_flags(arch)
    return (f"{target.arch_flag}={arch}",) if arch else ()


def with_known_arch(recipe: Recipe, control: Control) -> tuple[Recipe, list[str]]:
    """The recipe with the architecture to compile for, and notes on how that was chosen.

    With none, it is that of this machine's GPU. One that IREE lacks gets the closest that it knows.
    """
    recipe, notes = _with_own_gpu(recipe, control)
    older = stand_ins(recipe.arch) if recipe.target in _FORWARD else []
    for arch in (recipe.arch, *older) if older else ():
        if knows_gpu(flags_of(known := replace(recipe, arch=arch)), control):
            if arch != recipe.arch:
                note = f"IREE does not know {recipe.arch}, so the code is for {arch}."
                notes.append(f"{note} {_FORWARD[recipe.target]}")
            return known, notes
    return recipe, notes


def _with_own_gpu(recipe: Recipe, control: Control) -> tuple[Recipe, list[str]]:
    target = target_of(recipe)
    chosen = recipe.arch or any(flag.startswith(f"{target.arch_flag}=") for flag in recipe.flags)
    if chosen or recipe.stock or not target.names_its_arch:
        return recipe, []
    try:
        limited = control.within(SURVEY_SECONDS)
        title, arch = call("runs.surveying:default_arch", recipe.target, control=limited)
    except ModelError:
        # Code for a GPU can be compiled without it.
        return recipe, []
    note = f"The architecture is {arch}, which suits {title}. For another GPU, set one."
    return replace(recipe, arch=arch), [note] if arch else []


def stack_of(flags: tuple[str, ...]) -> int:
    """The bytes of stack that a kernel may use."""
    limits = [flag.partition("=")[2] for flag in flags if flag.startswith(STACK_LIMIT)]
    return int(limits[-1]) if limits and limits[-1].isdecimal() else _DEFAULT_STACK


def demotes_f64(flags: tuple[str, ...]) -> bool:
    """Whether the user has asked for f32 in the place of f64, in the signature too."""
    return _is_on(DEMOTE_F64, flags)


def conversions_in(flags: tuple[str, ...]) -> list[str]:
    """The keys of CONVERSIONS that the flags ask for."""
    return [name for name in CONVERSIONS if _is_on(f"--iree-input-{name}", flags)]


def converted_types(flags: tuple[str, ...]) -> dict[str, str]:
    """The type that a build computes in, for each type that the flags replace. NumPy's names."""
    return types_after(conversions_in(flags))


def types_after(conversions: Iterable[str]) -> dict[str, str]:
    """One conversion may take the result of another, as from f64 through f32 to f16."""
    types: dict[str, str] = {}
    for name in conversions:
        replaced = CONVERSIONS[name]
        types = replaced | {source: replaced.get(now, now) for source, now in types.items()}
    return {source: now for source, now in types.items() if source != now}


def _is_on(switch: str, flags: tuple[str, ...]) -> bool:
    values = [flag.partition("=")[2] for flag in flags if flag.partition("=")[0] == switch]
    return bool(values) and values[-1] in _ON
