"""The worker that reads a `.vmfb`. It runs none of the module's code."""

import platform
import re
import struct
import tempfile
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

from iree import runtime

from passbench.engine.errors import InputError
from passbench.engine.jobs.control import Listener
from passbench.engine.jobs.iree_tools import cause_of, run_tool, runtime_program
from passbench.engine.model.model import Entry
from passbench.engine.modules import archive
from passbench.engine.modules.archive import Table
from passbench.engine.modules.module import Code, Inside
from passbench.engine.modules.signatures import calls_in, declared_entry, inferred_entry
from passbench.engine.targets.narrow_storage import unstorable
from passbench.engine.targets.registry import TARGETS

# The message with which a module refuses a device is the only record of its targets.
_TARGET = re.compile(r'#hal\.executable\.target<"([^"]+)", "([^"]+)"((?:(?!#hal\.exec)[ -~])*)')
_MACHINES = {"amd64": "x86_64", "aarch64": "arm_64", "arm64": "arm_64", "riscv64": "riscv_64"}


def read(emit: Listener, path: Path) -> Inside:
    try:
        root = archive.read_root(path)
        needs = {
            each.text(archive.NAME): each.number(archive.MINIMUM_VERSION)
            for each in root.tables(archive.DEPENDENCIES)
        }
        codes = tuple(dict.fromkeys(_codes(root)))
        other_release = _version_mismatch(path, needs)
        functions = {} if other_release else _disassembled(root)
        entries = tuple(_entries(root, functions))
        return Inside(
            entries,
            codes,
            "{}.{}".format(*divmod(root.number(archive.BYTECODE_VERSION), 1 << 16)),
            _scope(root, functions) if "io_parameters" in needs else None,
            other_release
            or _import_mismatch(root)
            or _cpu_mismatch(codes)
            or _type_mismatch(root, codes, entries),
        )
    except (struct.error, TypeError) as error:
        raise InputError(f"{path.name} is cut off, damaged or not a module of IREE's.") from error


def _codes(root: Table) -> Iterator[Code]:
    for backend, format, details in _TARGET.findall(root.text(archive.BYTECODE)):
        found = dict(re.findall(r'\b(\w+) = "?([\w+,.-]*)', details))
        yield Code(
            backend,
            format,
            found.get("cpu") or found.get("arch", ""),
            tuple(dict.fromkeys(re.findall(r"\+([^,]+)", found.get("cpu_features", "")))),
            int(found.get("max_stack_allocation_size", 0)),
        )


def _entries(root: Table, functions: dict[str, str]) -> Iterator[Entry]:
    signatures, exports = root.tables(archive.SIGNATURES), root.tables(archive.EXPORTS)
    names = [each.text(archive.NAME) for each in exports]
    for name, export in zip(names, exports, strict=True):
        if name.startswith("__") or (
            name.endswith("$async") and name.removesuffix("$async") in names
        ):
            continue
        signature = signatures[export.number(archive.ORDINAL)]
        attributes = {each.text(0): each.text(1) for each in signature.tables(archive.ATTRIBUTES)}
        if declaration := attributes.get("iree.abi.declaration"):
            yield declared_entry(name, declaration)
        else:
            code = functions.get(f"{name}$async") or functions.get(name, "")
            yield inferred_entry(name, signature.text(archive.CONVENTION), code)


def _disassembled(root: Table) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "code.vmfb")).write_bytes(archive.without_weights(root))
        text = run_tool(runtime_program("iree-dump-module"), "--output=disassembly", str(file))
    return {
        each.partition("(%")[0].partition("() ")[0]: each
        for each in text.stdout.split("\nvm.func @")[1:]
    }


def _scope(root: Table, functions: dict[str, str]) -> str:
    calls = (call for code in functions.values() for call in calls_in(code, []))
    scope = next((args[4] for name, args in calls if name.startswith("io_parameters.")), None)
    constants = root.tables(archive.CONSTANTS)
    return constants[scope].text(archive.EMBEDDED) if isinstance(scope, int) else ""


def _version_mismatch(path: Path, needs: dict[str, int]) -> str:
    instance, cause = runtime.VmInstance(), ""
    hal = runtime.create_hal_module(instance, runtime.get_device("local-sync")).version
    try:
        runtime.VmModule.mmap(instance, str(path))
    except (RuntimeError, ValueError) as error:
        if "version mismatch" not in (cause := cause_of(error)):
            raise InputError(f"{path.name} is cut off or damaged: {cause}") from error
    if not cause and needs.get("hal", 0) > hal:
        cause = f"it needs version {needs['hal']} of the HAL, and this runtime has {hal}"
    return cause and _other_release(cause)


def _import_mismatch(root: Table) -> str:
    """IREE changes its functions without raising a version. Loading to see would run code."""
    instance = runtime.VmInstance()
    ours = {
        "hal": runtime.create_hal_module(instance, runtime.get_device("local-sync")),
        "io_parameters": runtime.create_io_parameters_module(instance),
    }
    for imported in root.tables(archive.IMPORTS):
        name = imported.text(archive.NAME)
        module, _, short_name = name.partition(".")
        function = ours[module].lookup_function(short_name) if module in ours else None
        if function is None:
            if imported.number(archive.FLAGS) & archive.OPTIONAL:
                continue
            if module not in ours:
                return f"It calls {name}, of a module that Passbench does not load."
            return _other_release(f"it calls {name}, which this runtime lacks")
        signature = imported.table(archive.SIGNATURE)
        convention = signature.text(archive.CONVENTION) if signature else ""
        # The bindings give a function's calling convention only in its repr.
        if convention and f"({convention})" not in repr(function):
            return _other_release(f"it calls {name} with other types than this runtime's")
    return ""


def _other_release(cause: str) -> str:
    ours = metadata.version("iree-base-runtime")
    remedy = "Compile its model again here, or run it with the release that compiled it."
    return f"It is from another release of IREE than {ours} ({cause}). {remedy}"


def _type_mismatch(root: Table, codes: tuple[Code, ...], entries: tuple[Entry, ...]) -> str:
    """Only the signature's types are known, and not those between the kernels."""
    if [TARGETS[code.target].may_lack_narrow_storage for code in codes] != [True]:
        return ""
    tensors = (tensor for entry in entries for tensor in (*entry.inputs, *entry.outputs))
    return unstorable(root.text(archive.BYTECODE), tensors)


def _cpu_mismatch(codes: tuple[Code, ...]) -> str:
    """The runtime does not look at a CPU's features: the code would crash."""
    machine = _MACHINES.get(platform.machine().lower(), platform.machine())
    report = run_tool(runtime_program("iree-cpuinfo")).stdout
    lacking, reasons = set(re.findall(r"^(\S+) +0$", report, re.MULTILINE)), []
    for code in codes:
        if code.backend == "llvm-cpu" and not code.format.endswith(machine):
            reasons.append(f"for {code.format.rpartition('-')[2]}, and this CPU is {machine}")
        elif missing := [each for each in code.features if each in lacking]:
            reasons.append(
                f"for {code.arch or 'another CPU'}, and this CPU lacks {', '.join(missing)}"
            )
    if reasons and len(reasons) == len(codes):
        return f"Its code is {reasons[0]}. Compile its model again here."
    return ""
