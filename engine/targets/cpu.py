"""The CPU, through LLVM."""

import re
from collections.abc import Iterable

from passbench.engine.targets.target import Target

STACK_LIMIT = "--iree-llvmcpu-stack-allocation-limit"
# With data tiling, transformers need more than 32 kB.
LARGER_STACK = f"{STACK_LIMIT}=131072"
STACK_EXCEEDED = r"exceeded stack allocation limit of \d+ bytes for function\. Got (\d+) bytes"
_DEFAULT_STACK = 32768
_LEAST_RAISED_STACK = 1 << 19

_CPU = "--iree-llvmcpu-target-cpu"
_TRIPLE = "--iree-llvmcpu-target-triple={}-unknown-linux-gnu"
_RISCV = (_TRIPLE.format("riscv64"), "--iree-llvmcpu-target-abi=lp64d")
_RV64GC = f"{_CPU}-features=+m,+a,+f,+d,+c"
# By a pattern of the name in lower case. Any other name is a CPU of the host's own family.
_FAMILIES = {
    r"x86[-_]64|amd64": (_TRIPLE.format("x86_64"), f"{_CPU}=x86-64"),
    r"x86-64-v\d": (_TRIPLE.format("x86_64"), f"{_CPU}={{}}"),
    r"aarch64|arm64": (_TRIPLE.format("aarch64"), f"{_CPU}=generic"),
    r"android": ("--iree-llvmcpu-target-triple=aarch64-none-linux-android29", f"{_CPU}=generic"),
    r"(cortex|neoverse|apple)-.+": (_TRIPLE.format("aarch64"), f"{_CPU}={{}}"),
    r"risc-?v(64)?|rv64gc": (*_RISCV, f"{_CPU}=generic", _RV64GC),
    r"rv64gcv": (*_RISCV, f"{_CPU}=generic", f"{_RV64GC},+v,+zvl128b"),
    r"(sifive|spacemit)-.+": (*_RISCV, f"{_CPU}={{}}"),
}


def cpu_flags(arch: str) -> tuple[str, ...]:
    name = arch.lower()
    found = (flags for pattern, flags in _FAMILIES.items() if re.fullmatch(pattern, name))
    return tuple(flag.format(name) for flag in next(found, (f"{_CPU}={{}}",)))


def stack_of(flags: tuple[str, ...]) -> int:
    """The bytes of stack that a kernel may use."""
    limits = [flag.partition("=")[2] for flag in flags if flag.startswith(STACK_LIMIT)]
    return int(limits[-1]) if limits and limits[-1].isdecimal() else _DEFAULT_STACK


def worker_stack(limit: int) -> int | None:
    """What a thread needs for kernels of that limit, if the runtime's default may not do.

    The limit counts a kernel's buffers, and LLVM's spills can take twice as much again.
    """
    return max(2 * limit, _LEAST_RAISED_STACK) if limit > _DEFAULT_STACK else None


def stack_needed(messages: Iterable[str]) -> int:
    """The power of two that holds every kernel that the compiler complains of, or 0."""
    needs = [int(size) for message in messages for size in re.findall(STACK_EXCEEDED, message)]
    return 1 << (max(needs) - 1).bit_length() if needs else 0


CPU = Target(
    name="cpu",
    title="CPU",
    flags=("--iree-hal-target-device=local", "--iree-hal-local-target-device-backends=llvm-cpu"),
    fast_flags=(
        "--iree-opt-level=O3",
        "--iree-opt-data-tiling",
        "--iree-global-opt-use-im2col-for-convs",
        LARGER_STACK,
    ),
    backend="llvm-cpu",
    drivers=("local-task", "local-sync"),
    device_titles=(("local-task", "CPU"), ("local-sync", "CPU, calling thread only")),
    pooled_driver="local-task",
    is_cpu=True,
    arch_flag=_CPU,
    default_arch="host",
    presets=(
        ("x86-64", "Any x86-64"),
        ("x86-64-v3", "x86-64 with AVX2"),
        ("x86-64-v4", "x86-64 with AVX-512"),
        ("aarch64", "Any 64-bit Arm"),
        ("cortex-a76", "Raspberry Pi 5"),
        ("cortex-a72", "Raspberry Pi 4"),
        ("android", "Android, on the CPU"),
        ("apple-m1", "Apple M1 and later, on the CPU"),
        ("neoverse-v1", "AWS Graviton 3"),
        ("rv64gcv", "RISC-V with vectors"),
    ),
    arch_flags=cpu_flags,
    has_profiler=True,
)

# Its flags go behind the CPU's, and put IREE's portable interpreter in the place of LLVM.
INTERPRETER = Target(
    name="vmvx",
    title="IREE's vmvx backend",
    flags=("--iree-hal-local-target-device-backends=vmvx",),
    backend="vmvx",
    drivers=("local-sync",),
    arch_flag="",
)
