"""Asks the compiler what a set of target flags means to it."""

import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

from passbench.engine.errors import ModelError
from passbench.engine.jobs.control import Control, Listener
from passbench.engine.jobs.iree_tools import run_iree_tool
from passbench.engine.jobs.worker import call
from passbench.engine.storage.cache import Cache, key_of
from passbench.engine.targets.gpu_limits import GpuLimits, gpu_limits_in
from passbench.engine.targets.narrow_storage import missing_widths

# SIGKILL and SIGTERM, which say nothing of the flags.
_KILLED = (9, 15)


@dataclass(frozen=True)
class Description:
    """`module` is an empty one with its device resolved, or nothing if the flags are refused."""

    module: str
    complaints: str


def knows_gpu(flags: tuple[str, ...], control: Control) -> bool:
    return "#iree_gpu.target<" in _description(flags, control)


def lacks_narrow_storage(flags: tuple[str, ...], control: Control) -> bool:
    return bool(missing_widths(_description(flags, control)))


def microkernel_features(flags: tuple[str, ...], control: Control) -> list[str]:
    """Those of the CPU, if it is the only target and of a family that has microkernels."""
    text = _description(flags, control)
    targets = re.findall(r'#hal\.executable\.target<"([^"]+)", "[^"]*?(x86_64|arm_64)?"', text)
    if targets == [("llvm-cpu", "arm_64")]:
        return ["neon", *cpu_of(flags, control)[1]]
    return cpu_of(flags, control)[1] if targets == [("llvm-cpu", "x86_64")] else []


def gpu_limits(flags: tuple[str, ...], control: Control) -> GpuLimits | None:
    return gpu_limits_in(_description(flags, control))


def cpu_of(flags: tuple[str, ...], control: Control) -> tuple[str, list[str]]:
    """The CPU that these flags compile for, and its features. Both are empty for a GPU."""
    text = _description(flags, control)
    name, features = (re.search(rf'\b{key} = "([^"]*)"', text) for key in ("cpu", "cpu_features"))
    return name[1] if name else "", re.findall(r"\+([^,]+)", features[1]) if features else []


def cpus_offered_instead(flags: tuple[str, ...], control: Control) -> list[str]:
    """Those that the compiler knows in that family, or none if it knows the one in the flags."""
    listed = re.search(r"List of accepted CPUs: (.*)", _answer(flags, control).complaints)
    return listed[1].strip().split(", ") if listed else []


def lacks_floating_point(flags: tuple[str, ...], control: Control) -> bool:
    return "hard-float 'd' ABI can't be used" in _answer(flags, control).complaints


def _description(flags: tuple[str, ...], control: Control) -> str:
    return _answer(flags, control).module


def _answer(flags: tuple[str, ...], control: Control) -> Description:
    chosen = tuple(flag for flag in flags if "-target" in flag.partition("=")[0])
    return Cache.default().remembered(
        key_of("target", chosen),
        lambda: call(describe, chosen, control=control),
    )


def describe(emit: Listener, flags: tuple[str, ...]) -> Description:
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "empty.mlir")
        source.write_text("module {}")
        options = ("--compile-to=preprocessing", "--mlir-print-local-scope")
        done = run_iree_tool("iree-compile", str(source), *flags, *options)
    if -done.returncode in _KILLED:
        raise ModelError("iree-compile was killed while it described the target.")
    return Description(done.stdout, done.stderr)
