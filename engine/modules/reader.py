"""The worker that reads a `.vmfb`. It runs none of the module's code."""

import re
import struct
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from passbench.engine.jobs.control import Listener
from passbench.engine.jobs.iree_tools import run_tool, runtime_program
from passbench.engine.machines.machine import Machine
from passbench.engine.machines.needs import Code, Import, Needs
from passbench.engine.model.model import Entry
from passbench.engine.modules import archive
from passbench.engine.modules.archive import Table
from passbench.engine.modules.signatures import calls_in, declared_entry, inferred_entry
from passbench.engine.targets.narrow_storage import unstorable
from passbench.engine.targets.registry import TARGETS

# The message with which a module refuses a device is the only record of its targets.
_TARGET = re.compile(r'#hal\.executable\.target<"([^"]+)", "([^"]+)"((?:(?!#hal\.exec)[ -~])*)')


@dataclass(frozen=True)
class Inside:
    """`scope` names the weights that it needs from a file, and is None if it has them all.

    `mismatch` says why this runtime or this CPU cannot run it, or why no device would be right.
    """

    entries: tuple[Entry, ...]
    codes: tuple[Code, ...]
    bytecode_version: str
    scope: str | None
    mismatch: str


def read(emit: Listener, path: Path, machine: Machine) -> Inside:
    try:
        root = archive.read_root(path)
        versions = {
            each.text(archive.NAME): each.number(archive.MINIMUM_VERSION)
            for each in root.tables(archive.DEPENDENCIES)
        }
        codes = tuple(dict.fromkeys(_codes(root)))
        needs = Needs(path, versions.get("hal", 0), tuple(_imports(root)), codes)
        misfit = machine.misfit(emit, needs)
        functions = {} if misfit and misfit.other_version else _disassembled(root)
        entries = tuple(_entries(root, functions))
        major, minor = divmod(root.number(archive.BYTECODE_VERSION), 1 << 16)
        scope = _scope(root, functions) if "io_parameters" in versions else None
        mismatch = misfit.reason if misfit else _type_mismatch(root, codes, entries)
        return Inside(entries, codes, f"{major}.{minor}", scope, mismatch)
    except (struct.error, TypeError) as error:
        raise archive.damaged(path) from error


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


def _imports(root: Table) -> Iterator[Import]:
    for imported in root.tables(archive.IMPORTS):
        signature = imported.table(archive.SIGNATURE)
        convention = signature.text(archive.CONVENTION) if signature else ""
        is_optional = bool(imported.number(archive.FLAGS) & archive.OPTIONAL)
        yield Import(imported.text(archive.NAME), convention, is_optional)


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


def _type_mismatch(root: Table, codes: tuple[Code, ...], entries: tuple[Entry, ...]) -> str:
    """Only the signature's types are known, and not those between the kernels."""
    if [TARGETS[code.target].may_lack_narrow_storage for code in codes] != [True]:
        return ""
    tensors = (tensor for entry in entries for tensor in (*entry.inputs, *entry.outputs))
    return unstorable(root.text(archive.BYTECODE), tensors)
