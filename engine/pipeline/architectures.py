"""What an architecture's name means to the compiler, and what stands in for one that it lacks."""

import re
import tempfile
from pathlib import Path

from passbench.engine.errors import ModelError
from passbench.engine.jobs.control import Control, Listener
from passbench.engine.jobs.worker import call
from passbench.engine.pipeline.storage import missing_widths
from passbench.engine.pipeline.tools import run_iree_tool
from passbench.engine.storage.cache import Cache, key_of

# SIGKILL and SIGTERM, which say nothing of the flags.
_KILLED = (9, 15)
_CPU = "--iree-llvmcpu-target-cpu"
_TRIPLE = "--iree-llvmcpu-target-triple={}-unknown-linux-gnu"
_RISCV = (_TRIPLE.format("riscv64"), "--iree-llvmcpu-target-abi=lp64d")
_RV64GC = f"{_CPU}-features=+m,+a,+f,+d,+c"
# By a pattern of the name in lower case. Any other name is a CPU of the host's own family.
_FAMILIES = {
    r"x86[-_]64|amd64": (_TRIPLE.format("x86_64"), f"{_CPU}=x86-64"),
    r"x86-64-v\d": (_TRIPLE.format("x86_64"), f"{_CPU}={{}}"),
    r"aarch64|arm64": (_TRIPLE.format("aarch64"), f"{_CPU}=generic"),
    r"(cortex|neoverse|apple)-.+": (_TRIPLE.format("aarch64"), f"{_CPU}={{}}"),
    r"risc-?v(64)?|rv64gc": (*_RISCV, f"{_CPU}=generic", _RV64GC),
    r"rv64gcv": (*_RISCV, f"{_CPU}=generic", f"{_RV64GC},+v,+zvl128b"),
    r"(sifive|spacemit)-.+": (*_RISCV, f"{_CPU}={{}}"),
}
# What to try in the place of NVIDIA's GPUs, the newest first. The compiler says which it knows.
_NVIDIA = (120, 89, 86, 80, 75, 70, 60)


def cpu_flags(arch: str) -> tuple[str, ...]:
    name = arch.lower()
    found = (flags for pattern, flags in _FAMILIES.items() if re.fullmatch(pattern, name))
    return tuple(flag.format(name) for flag in next(found, (f"{_CPU}={{}}",)))


def stand_ins(arch: str) -> list[str]:
    """Older GPUs whose code runs on this one, the closest first."""
    if match := re.fullmatch(r"sm_(\d+)[af]?", arch):
        return [f"sm_{older}" for older in _NVIDIA if older <= int(match[1])]
    # From gfx10 on, AMD's chips that differ only in the last digit share their instructions.
    # Before, they need not: gfx90c is a Vega APU, and gfx90a is CDNA2.
    if match := re.fullmatch(r"(gfx1\d\d)(\d)", arch):
        return [f"{match[1]}{stepping}" for stepping in reversed(range(int(match[2])))]
    return []


def knows_gpu(flags: tuple[str, ...], control: Control) -> bool:
    return "#iree_gpu.target<" in _description(flags, control)


def lacks_narrow_storage(flags: tuple[str, ...], control: Control) -> bool:
    return bool(missing_widths(_description(flags, control)))


def float_lanes(flags: tuple[str, ...], control: Control) -> int:
    """The floats in a vector register, on the CPUs that the microkernels are made for; else 0."""
    text = _description(flags, control)
    targets = re.findall(r'#hal\.executable\.target<"([^"]+)", "[^"]*?(x86_64)?"', text)
    if targets != [("llvm-cpu", "x86_64")] or not all(f in text for f in ("+avx2", "+fma")):
        return 0
    return 16 if "native_vector_size = 64" in text else 8


def cpu_of(flags: tuple[str, ...], control: Control) -> tuple[str, list[str]]:
    """The CPU that these flags compile for, and its features. Both are empty for a GPU."""
    text = _description(flags, control)
    name, features = (re.search(rf'\b{key} = "([^"]*)"', text) for key in ("cpu", "cpu_features"))
    return name[1] if name else "", re.findall(r"\+([^,]+)", features[1]) if features else []


def _description(flags: tuple[str, ...], control: Control) -> str:
    chosen = tuple(flag for flag in flags if "-target" in flag.partition("=")[0])
    text: str = Cache.default().remembered(
        key_of("target", chosen),
        lambda: call("pipeline.architectures:describe", chosen, control=control),
    )
    return text


def describe(emit: Listener, flags: tuple[str, ...]) -> str:
    """An empty module with its device resolved, or nothing if the compiler refuses the flags."""
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "empty.mlir")
        source.write_text("module {}")
        options = ("--compile-to=preprocessing", "--mlir-print-local-scope")
        done = run_iree_tool("iree-compile", str(source), *flags, *options)
    if -done.returncode in _KILLED:
        raise ModelError("iree-compile was killed while it described the target.")
    return done.stdout
