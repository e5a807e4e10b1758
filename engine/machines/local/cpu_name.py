"""What this CPU offers, and the architecture that a compile for it from elsewhere needs."""

import platform
import re

from passbench.engine.jobs.iree_tools import run_tool, runtime_program

# The best first, each with the features by which it is known.
_X86_LEVELS = {
    "x86-64-v4": {"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"},
    "x86-64-v3": {"avx2", "fma", "f16c"},
    "x86-64-v2": {"sse4.2"},
    "x86-64": set[str](),
}
# Those that the microkernels or IREE's own kernels make use of.
_FURTHER = ("avx512vnni", "avx512bf16", "avx512fp16", "dotprod", "i8mm", "fullfp16", "bf16")


def features() -> dict[str, bool]:
    """Those that IREE's runtime knows for this family, by LLVM's names."""
    report = run_tool(runtime_program("iree-cpuinfo")).stdout
    return {name: flag == "1" for name, flag in re.findall(r"(?m)^(\S+) +([01])$", report)}


def architecture() -> str:
    present = {name for name, is_there in features().items() if is_there}
    base = platform.machine()
    if base == "x86_64":
        base = next(name for name, needed in _X86_LEVELS.items() if needed <= present)
    return "+".join((base, *(each for each in _FURTHER if each in present)))
