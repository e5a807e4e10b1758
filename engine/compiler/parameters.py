"""Weights that stay out of the IR: the module names them, and an archive in the cache holds them.

The module also names that archive, by the hash of its content. So a pass can read the weights
wherever a build resumes, and modules with different weights are never taken for the same.
"""

import hashlib
import mmap
import os
import re
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from iree.compiler import ir

from passbench.engine.compiler.mlir.building import made
from passbench.engine.compiler.mlir.program import all_ops, top_level_ops
from passbench.engine.model.arrays import Array
from passbench.engine.pipeline.flags import PARAMETER_SCOPE, SMALLEST_PARAMETER
from passbench.engine.storage.archives import Extent, extents_in, save_archive
from passbench.engine.storage.cache import Cache

_ARCHIVE = "passbench.weights"
_ARCHIVE_NAME = re.compile(r"[0-9a-f]+\.irpa")
_KEY = re.compile(r'parameter\.named<"[^"]*"::"([^"]*)"')


def declare_global(module: Any, name: str, type: Any, **attributes: Any) -> Any:
    """A private one, at the start of the module."""
    attributes |= {
        "sym_name": ir.StringAttr.get(name),
        "sym_visibility": ir.StringAttr.get("private"),
        "type": ir.TypeAttr.get(type),
    }
    start = ir.InsertionPoint.at_block_begin(module.regions[0].blocks[0])
    return ir.Operation.create("util.global", attributes=attributes, ip=start)


def load_of_global(name: str, type: Any) -> Any:
    return made("util.global.load", type, **{"global": ir.FlatSymbolRefAttr.get(name)})


def parameter_named(name: str, type: Any) -> Any:
    return ir.Attribute.parse(f'#flow.parameter.named<"{PARAMETER_SCOPE}"::"{name}"> : {type}')


def load_of_parameter(name: str, shape: Any, element: Any, result: Any, module: Any) -> Any:
    """Declare a parameter in `module`, and read it as a Torch tensor at the insertion point."""
    if isinstance(element, ir.IntegerType):
        element = ir.IntegerType.get_signless(element.width)
    tensor = ir.RankedTensorType.get(shape, element)
    declare_global(module, name, tensor, initial_value=parameter_named(name, tensor))
    return made("torch_c.from_builtin_tensor", result, load_of_global(name, tensor))


def name_archive(module: Any, archive: Path) -> None:
    module.attributes[_ARCHIVE] = ir.StringAttr.get(archive.name, module.context)


class Parameters:
    """Reads a module's parameters, and adds weights: as parameters, if it has an archive."""

    def __init__(self, module: Any, *, apart: bool = False) -> None:
        """With `apart`, it gets an archive if it has none."""
        self._module, self._archive = module, _archive_of(module)
        self.are_apart = apart or self._archive is not None
        self._stored = extents_in(self._archive) if self._archive else {}
        self._mapped: mmap.mmap | None = None
        # They wait in a file until they are saved.
        self._new: dict[str, Extent] = {}
        self._waiting = tempfile.TemporaryFile()  # noqa: SIM115
        symbols = (op for op in top_level_ops(module) if "sym_name" in op.attributes)
        self._declared = {op.attributes["sym_name"].value for op in symbols}

    def has(self, attribute: Any) -> bool:
        return _key_of(attribute) in self._stored

    def bytes_of(self, attribute: Any) -> Array:
        assert self._archive
        if not self._mapped:
            with self._archive.open("rb") as file:
                self._mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        offset, length = self._stored[_key_of(attribute)]
        return np.frombuffer(self._mapped, np.uint8, length, offset)

    def declare(self, kind: str, array: Array, type: Any) -> str:
        """The name of a global with these weights. Equal ones share it."""
        array = np.ascontiguousarray(array)
        if self._mapped and sys.platform != "win32":
            # What these were made from is not needed again soon, and would add up to the model.
            self._mapped.madvise(mmap.MADV_DONTNEED)
        digest = hashlib.sha256(str(type).encode())
        digest.update(array.data)
        if (name := f"{kind}.{digest.hexdigest()[:12]}") in self._declared:
            return name
        self._declared.add(name)
        if self.takes(array):
            self._new[name] = Extent(self._waiting, self._waiting.tell(), array.nbytes)
            self._waiting.write(array.data)
            value = parameter_named(name, type)
        else:
            value = ir.DenseElementsAttr.get(array, type=type)
        declare_global(self._module, name, type, initial_value=value)
        return name

    def takes(self, array: Array) -> bool:
        return self.are_apart and array.nbytes >= SMALLEST_PARAMETER

    def save(self) -> Path | None:
        """If it has new ones, write an archive of those that the module still loads."""
        with self._waiting:
            if not self._new:
                return None
            with (self._archive or Path(os.devnull)).open("rb") as old:
                every = {key: Extent(old, *each) for key, each in self._stored.items()} | self._new
                archive = save_archive({key: every[key] for key in self._keys_in_use()})
        name_archive(self._module, archive)
        return archive

    def _keys_in_use(self) -> list[str]:
        """Parameters that nothing loads are removed."""
        loaded, keys = loaded_globals(self._module), dict[str, None]()
        for op in list(top_level_ops(self._module)):
            if op.name == "util.global" and "initial_value" in op.attributes:
                key = _key_of(op.attributes["initial_value"])
                if key and op.attributes["sym_name"].value not in loaded:
                    op.erase()
                elif key:
                    keys[key] = None
        return list(keys)


def loaded_globals(module: Any) -> set[str]:
    loads = (op for op in all_ops(module) if op.name == "util.global.load")
    return {op.attributes["global"].value for op in loads}


def _archive_of(module: Any) -> Path | None:
    """None for saved IR whose archive is not in this cache."""
    name = module.attributes[_ARCHIVE].value if _ARCHIVE in module.attributes else ""
    archive = Cache.default().folder / name
    return archive if _ARCHIVE_NAME.fullmatch(name) and archive.is_file() else None


def _key_of(attribute: Any) -> str:
    """Empty for weights that are in the IR, whose text would be huge."""
    if isinstance(attribute, ir.DenseElementsAttr):
        return ""
    found = _KEY.search(str(attribute))
    return found[1] if found else ""
