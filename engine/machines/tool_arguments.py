"""Arrays and calls as IREE's command-line tools take them."""

import os
from pathlib import Path

import numpy as np

from passbench.engine.machines.machine import ModuleCall
from passbench.engine.model.arrays import Array

_ELEMENTS = {"bool": "i1", "bfloat16": "bf16", "complex64": "cf32", "complex128": "cf64"}


def array_argument(array: Array, file: Path) -> str:
    """Its type, and the name of `file`, to which its bytes are written."""
    file.write_bytes(array.tobytes())
    return f"{shaped_type(array)}=@{file}"


def shaped_type(array: Array) -> str:
    dtype = array.dtype
    element = _ELEMENTS.get(dtype.name, f"{dtype.kind.replace('u', 'i')}{8 * dtype.itemsize}")
    return f"{''.join(f'{size}x' for size in array.shape)}{element}"


def tool_argument(argument: Array | int | float, folder: Path, stem: str) -> str:
    """For a command that runs in `folder`, where the caller saves the array as `stem`.npy."""
    if not isinstance(argument, np.ndarray):
        return str(argument + 0)
    if argument.dtype.kind == "f":
        return f"@{stem}.npy"
    # IREE's reader of .npy files knows few types, and gives integers a sign.
    return array_argument(argument, folder / f"{stem}.bin").replace(f"{folder}{os.sep}", "")


def call_flags(task: ModuleCall) -> list[str]:
    """All but the inputs, for `iree-run-module` or `iree-benchmark-module`."""
    return [
        f"--module={task.module}",
        f"--device={task.device}",
        f"--function={task.function}",
        *([f"--task_topology_group_count={task.threads}"] if task.threads else []),
        *([f"--task_worker_stack_size={task.stack}"] if task.stack else []),
        *([f"--parameters={task.scope}={task.weights}"] if task.weights else []),
    ]


def benchmark_flags(task: ModuleCall, folder: Path) -> list[str]:
    """The whole call, with its inputs written to `folder`."""
    inputs = (
        array_argument(x, folder / f"{n}.bin") if isinstance(x, np.ndarray) else x + 0
        for n, x in enumerate(task.arguments)
    )
    return [*call_flags(task), "--module_mode=mmap", *(f"--input={each}" for each in inputs)]
