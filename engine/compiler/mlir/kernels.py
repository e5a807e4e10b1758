"""Finds the kernels in a module that has reached the HAL phase."""

import json
import math
import re
from typing import Any

from passbench.engine.compiler.diagnostics import KernelSource
from passbench.engine.compiler.mlir.linalg_loops import extents_of, is_product, reduced_loops
from passbench.engine.compiler.mlir.program import all_ops, top_level_ops
from passbench.engine.pipeline.microkernel_names import MICROKERNEL_FACTS
from passbench.engine.pipeline.recipe import Tiles

CONFIGURATION = "lowering_config"
_HEAVY_OPS = ("linalg.", "iree_linalg_ext.", "tensor.pad", "tensor.insert_slice", "tensor.concat")
_LIST = r"\[(\d+(?:, \d+)*)\]"
_NAMED_LIST = re.compile(rf"(\w+) = {_LIST}")
# IREE names a kernel after its main op and that op's loops.
_PRODUCT = re.compile(r"_(?:\w*mat(?:mul|vec)|\w*mmt4d|vecmat|\w*conv)\w*?_(\d+(?:x\d+)+)_[a-z]")
_RESOURCE = re.compile(r'(?m)^ *(.+): "0x[0-9A-F]{8}([0-9A-F]*)"')
_ON_FLOATS = re.compile(r"math\.|arith\.(?:add|sub|mul|div|max\w*|min\w*)f")


def executables_in(module: Any) -> dict[str, Any]:
    """By the name of the kernel in each, which is what a profile calls it."""
    found = {}
    for op in top_level_ops(module):
        exports = (each for each in all_ops(op) if each.name == "hal.executable.export")
        if op.name == "hal.executable" and (export := next(exports, None)):
            found[export.attributes["sym_name"].value] = op
    return found


def becomes_kernel(op: Any) -> bool:
    """Whether it computes or copies tensors. A fill is part of each kernel that uses it."""
    is_heavy = op.name.startswith(_HEAVY_OPS) and op.name != "linalg.fill"
    return is_heavy and any(str(type).startswith("tensor<") for type in op.results.types)


def layers_of(executable: Any, module: Any) -> list[Any]:
    """The locations of its main ops, and of its dispatches: equal layers share one kernel."""
    name = executable.attributes["sym_name"].value
    dispatches = (op for op in all_ops(module) if op.name == "stream.cmd.dispatch")
    own = [op for op in dispatches if op.attributes["entry_points"][0].value[0] == name]
    return [op.location for op in (*filter(becomes_kernel, all_ops(executable)), *own)]


def text_of(executable: Any) -> str:
    """Complete in itself, so that it can be edited and read back."""
    text = text_without_resources(executable)
    if "dense_resource<" not in text:
        return text
    # Only a whole file has the data of its resources, after their alignment.
    whole = executable.clone(ip=False).get_asm(assume_verified=True)
    for name, data in _RESOURCE.findall(whole.rpartition("{-#")[2]):
        text = text.replace(f"dense_resource<{name}>", f'dense<"0x{data}">')
    return text


def text_without_resources(executable: Any) -> str:
    return f"{executable.get_asm(use_local_scope=True, assume_verified=True).strip()}\n"


def kernels_in(module: Any) -> tuple[KernelSource, ...]:
    return tuple(_kernel(name, op) for name, op in executables_in(module).items())


def main_op(executable: Any) -> Any:
    """The op whose tile sizes the others follow: it has the most of them."""
    configured = (op for op in all_ops(executable) if CONFIGURATION in op.attributes)
    return max(configured, key=lambda op: len(tile_spans(op)), default=None)


def tile_spans(op: Any) -> dict[str, tuple[int, int]]:
    """Where each list of tile sizes stands in the text of the op's configuration."""
    text = str(op.attributes[CONFIGURATION])
    if "tile_sizes = [[" in text:
        return {f"level{n}": found.span(1) for n, found in enumerate(re.finditer(_LIST, text))}
    lists = (found for found in _NAMED_LIST.finditer(text) if "promote" not in found[1])
    return {found[1]: found.span(2) for found in lists}


def facts_of(function: Any) -> Any:
    """What a microkernel's function says of itself, such as its tile sizes."""
    return json.loads(function.attributes[MICROKERNEL_FACTS].value)


def _kernel(name: str, executable: Any) -> KernelSource:
    ops = all_ops(executable)
    if generated := next((op for op in ops if MICROKERNEL_FACTS in op.attributes), None):
        facts = facts_of(generated)
        tiles = tuple((key, tuple(sizes)) for key, sizes in facts["tiles"].items())
        return KernelSource(name, text_of(executable), tiles, facts["flop"])
    # IREE calls a pooling a convolution too.
    reductions = [op for op in ops if reduced_loops(op)]
    only_reduces = bool(reductions) and not any(map(is_product, reductions))
    loops = None if only_reduces else _PRODUCT.search(name)
    flop = 2 * math.prod(map(int, loops[1].split("x"))) if loops else _generic_flop(ops)
    return KernelSource(name, text_of(executable), _tiles(main_op(executable)), flop)


def _generic_flop(ops: list[Any]) -> int | None:
    """Each operation on floats counts as one. None if there is none, or a size is dynamic."""
    total = 0
    for op in (each for each in ops if each.name == "linalg.generic" or reduced_loops(each)):
        extents = extents_of(op)
        if None in extents:
            return None
        points = math.prod(extent for extent in extents if extent is not None)
        total += points * sum(bool(_ON_FLOATS.match(e.name)) for e in all_ops(op))
    return total or None


def _tiles(op: Any) -> Tiles:
    if op is None:
        return ()
    text = str(op.attributes[CONFIGURATION])
    spans = tile_spans(op).items()
    return tuple((key, tuple(map(int, text[slice(*span)].split(",")))) for key, span in spans)
