"""Whether this runtime and this CPU can run a module. For workers."""

import platform
from importlib import metadata
from typing import Any

from iree import runtime

from passbench.engine.errors import InputError
from passbench.engine.jobs.iree_tools import cause_of
from passbench.engine.machines.local import cpu_name
from passbench.engine.machines.needs import Code, Import, Misfit, Needs
from passbench.engine.targets.registry import HOST, INTERPRETER

_FAMILIES = {"amd64": "x86_64", "aarch64": "arm_64", "arm64": "arm_64", "riscv64": "riscv_64"}


def misfit(needs: Needs) -> Misfit | None:
    """Raises InputError if the file is damaged."""
    instance = runtime.VmInstance()
    # That driver starts no threads.
    device = runtime.get_device(INTERPRETER.drivers[0])
    ours = {
        "hal": runtime.create_hal_module(instance, device),
        "io_parameters": runtime.create_io_parameters_module(instance),
    }
    if reason := _version_mismatch(needs, instance, ours["hal"].version):
        return Misfit(reason, other_version=True)
    reason = _import_mismatch(needs.imports, ours) or _cpu_mismatch(needs.codes)
    return Misfit(reason) if reason else None


def _version_mismatch(needs: Needs, instance: Any, hal: int) -> str:
    try:
        runtime.VmModule.mmap(instance, str(needs.module))
    except (RuntimeError, ValueError) as error:
        cause = cause_of(error)
        if "version mismatch" in cause:
            return _other_release(cause)
        raise InputError(f"{needs.module.name} is cut off or damaged: {cause}") from error
    if needs.hal_version > hal:
        cause = f"it needs version {needs.hal_version} of the HAL, and this runtime has {hal}"
        return _other_release(cause)
    return ""


def _import_mismatch(imports: tuple[Import, ...], ours: dict[str, Any]) -> str:
    """IREE changes its functions without raising a version. Loading to see would run code."""
    for each in imports:
        module, _, short_name = each.name.partition(".")
        function = ours[module].lookup_function(short_name) if module in ours else None
        if function is None:
            if each.is_optional:
                continue
            if module not in ours:
                return f"It calls {each.name}, of a module that Passbench does not load."
            return _other_release(f"it calls {each.name}, which this runtime lacks")
        # The bindings give a function's calling convention only in its repr.
        if each.convention and f"({each.convention})" not in repr(function):
            return _other_release(f"it calls {each.name} with other types than this runtime's")
    return ""


def _other_release(cause: str) -> str:
    ours = metadata.version("iree-base-runtime")
    remedy = "Compile its model again here, or run it with the release that compiled it."
    return f"It is from another release of IREE than {ours} ({cause}). {remedy}"


def _cpu_mismatch(codes: tuple[Code, ...]) -> str:
    """The runtime does not look at a CPU's features: the code would crash."""
    family = _FAMILIES.get(platform.machine().lower(), platform.machine())
    lacking = {name for name, is_there in cpu_name.features().items() if not is_there}
    reasons = []
    for code in codes:
        if code.backend == HOST.backend and not code.format.endswith(family):
            reasons.append(f"for {code.format.rpartition('-')[2]}, and this CPU is {family}")
        elif missing := [each for each in code.features if each in lacking]:
            reasons.append(
                f"for {code.arch or 'another CPU'}, and this CPU lacks {', '.join(missing)}"
            )
    if reasons and len(reasons) == len(codes):
        return f"Its code is {reasons[0]}. Compile its model again here."
    return ""
