"""The worker that runs IREE's profiler."""

from functools import partial
from pathlib import Path

from passbench.engine.errors import ModelError, WrongMachine
from passbench.engine.jobs.control import Listener
from passbench.engine.jobs.iree_tools import run_tool, runtime_program
from passbench.engine.machines.local.scheduling import wake_without_preempting
from passbench.engine.machines.machine import ModuleCall
from passbench.engine.machines.readings import KernelRecord, Profile
from passbench.engine.machines.tool_arguments import benchmark_flags
from passbench.engine.targets.registry import is_on_cpu
from passbench.resources.export.profiling import cause_in, profile_calls


def record(emit: Listener, task: ModuleCall, calls: int, flushes: bool, folder: Path) -> Profile:
    on_cpu = is_on_cpu(task.device)
    if on_cpu:
        wake_without_preempting()
    flags = benchmark_flags(task, folder)
    found = profile_calls(
        partial(_output_of, task), flags, folder, calls=calls, on_cpu=on_cpu, flushes=flushes
    )
    kernels = {name: KernelRecord(*each) for name, each in found.pop("kernels").items()}
    return Profile(kernels, **found)


def _output_of(task: ModuleCall, program: str, *arguments: str) -> str:
    done = run_tool(runtime_program(program), *arguments)
    if done.returncode:
        cause = cause_in(done.stderr)
        if "HAL device" in cause:
            raise WrongMachine("The module is compiled for another kind of CPU or GPU than this.")
        raise ModelError(f"IREE's profiler cannot time the kernels on {task.device}: {cause}")
    return done.stdout
