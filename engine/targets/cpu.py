"""The CPU, through LLVM."""

import re

from passbench.engine.targets.stack import USUAL_STACK
from passbench.engine.targets.target import NamedArch, Target, TuningFlag

_STACK_LIMIT = "--iree-llvmcpu-stack-allocation-limit"
_CPU = "--iree-llvmcpu-target-cpu"
_TRIPLE = "--iree-llvmcpu-target-triple={}-unknown-linux-gnu"
_RISCV = (_TRIPLE.format("riscv64"), "--iree-llvmcpu-target-abi=lp64d")
_RV64GC = f"{_CPU}-features=+m,+a,+f,+d,+c"
# By a pattern of the name in lower case. The planner finds the family of any other name.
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
_MICROCONTROLLERS = (
    r"cortex-?m\d*.*|thumb.*|armv[\d.]+e?-?m.*|sifive-e\d+|avr|msp430.*|xtensa.*"
    r"|(stm32|esp32|esp8266|nrf5|atmega|attiny|arduino|raspberry-pi-pico).*|rp2\d{3}"
)
_32_BIT_CPUS = (
    r"cortex-a(5|7|8|9|12|15|17|32)|cortex-r(4|5|7|8|52)(f|plus)?|aarch32|arm(32|el|hf)?"
    r"|armv[4-7].*|armeabi.*|arm(7|9|10|11).*|raspberry-pi-([12]|zero|zero-w)"
    r"|i[3-6]86|x86([-_]32)?|ia-?32|pentium.*|risc-?v32|rv32.*"
)
_SERVED = "Passbench compiles for 64-bit x86, Arm and RISC-V CPUs that run an operating system."


def _why_unserved(arch: str) -> str:
    if re.fullmatch(_MICROCONTROLLERS, arch.lower()):
        return f"it is a microcontroller. {_SERVED}"
    if re.fullmatch(_32_BIT_CPUS, arch.lower()):
        return f"it is a 32-bit CPU. {_SERVED}"
    return ""


def cpu_flags(arch: str) -> tuple[str, ...]:
    """A name may have features after it, as in `aarch64+dotprod`."""
    name, *features = arch.lower().split("+")
    found = (flags for pattern, flags in _FAMILIES.items() if re.fullmatch(pattern, name))
    flags = tuple(flag.format(name) for flag in next(found, (f"{_CPU}={{}}",)))
    return (*flags, f"{_CPU}-features=+{',+'.join(features)}") if features else flags


CPU = Target(
    name="cpu",
    title="CPU",
    flags=("--iree-hal-target-device=local", "--iree-hal-local-target-device-backends=llvm-cpu"),
    fast_flags=(
        "--iree-opt-level=O3",
        "--iree-opt-data-tiling",
        "--iree-global-opt-use-im2col-for-convs",
        f"{_STACK_LIMIT}={USUAL_STACK}",
    ),
    tuning_flags=(
        TuningFlag("--iree-llvmcpu-enable-ukernels=all", 0.1, only_products=True),
        TuningFlag("--iree-llvmcpu-loop-vectorization", 0.08),
        TuningFlag("--iree-llvmcpu-loop-unrolling", 0.04),
        TuningFlag("--iree-llvmcpu-vector-pproc-strategy=mask", 0.04),
    ),
    stack_flag=_STACK_LIMIT,
    system_link_flag="--iree-llvmcpu-link-embedded=false",
    backend="llvm-cpu",
    drivers=("local-task", "local-sync"),
    device_titles=(("local-task", "CPU"), ("local-sync", "CPU, calling thread only")),
    pooled_driver="local-task",
    is_cpu=True,
    arch_flag=_CPU,
    default_arch="host",
    native_arch="host",
    presets=(
        NamedArch("x86-64", "x86-64", "Any x86-64"),
        NamedArch("x86-64-avx2", "x86-64-v3", "x86-64 with AVX2"),
        NamedArch("x86-64-avx512", "x86-64-v4", "x86-64 with AVX-512"),
        NamedArch("aarch64", "aarch64", "Any 64-bit Arm"),
        NamedArch("raspberry-pi-5", "cortex-a76", "Raspberry Pi 5"),
        NamedArch("raspberry-pi-4", "cortex-a72", "Raspberry Pi 4"),
        NamedArch("android", "android", "Android, on the CPU"),
        NamedArch("apple-m1", "apple-m1", "Apple M1 and later, on the CPU"),
        NamedArch("aws-graviton-3", "neoverse-v1", "AWS Graviton 3"),
        NamedArch("risc-v-vector", "rv64gcv", "RISC-V with vectors"),
    ),
    why_unserved=_why_unserved,
    families=((_TRIPLE.format("x86_64"),), (_TRIPLE.format("aarch64"),), _RISCV),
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
