"""Declares the executables of microkernels, and dispatches them."""

import difflib
import json
import re
from collections.abc import Container, Mapping, Sequence
from typing import Any

from iree.compiler import ir

from passbench.engine.compiler.mlir.building import parsed_here
from passbench.engine.compiler.mlir.program import top_level_ops
from passbench.engine.compiler.session import Compiler
from passbench.engine.errors import InputError
from passbench.engine.optimizer.emit.executables import Executable
from passbench.engine.passes.assert_sizes import dynamic_sizes_of
from passbench.engine.pipeline.kernel_edits import parse_tiles


class Executables:
    """Those of a module. Equal calls share one. `tiles` are the user's, by the kernel's name."""

    def __init__(self, module: Any, tiles: Mapping[str, str]) -> None:
        self._module, self._tiles = module, tiles
        # By the text of their facts, which tells the two zeros apart.
        self._named: dict[str, tuple[Executable, str, Any]] = {}
        named = (op for op in top_level_ops(module) if "sym_name" in op.attributes)
        self._taken = {op.attributes["sym_name"].value for op in named}

    def name_for(self, executable: Executable) -> str:
        """A new one takes the current location."""
        key = json.dumps(executable.facts())
        if key not in self._named:
            name = _unused_name(executable.name(), self._taken)
            self._taken.add(name)
            self._named[key] = executable, name, ir.Location.current
        return self._named[key][1]

    def declare(self, compiler: Compiler) -> None:
        """Call it once all have their names."""
        chosen = self._tiles_by_name(compiler)
        misfits = []
        for executable, name, location in self._named.values():
            try:
                text = executable.declaration(name, dict(parse_tiles(chosen.get(name, ""))))
            except InputError as error:
                misfits.append(str(error))
                continue
            with self._module.context, location:
                self._module.regions[0].blocks[0].append(parsed_here(text))
        if misfits:
            # Tune then drops all of these at once.
            raise InputError(" ".join(misfits))

    def _tiles_by_name(self, compiler: Compiler) -> dict[str, str]:
        """Sizes whose kernel now has another name go to the closest one of its shape."""
        names = [name for _, name, _ in self._named.values()]
        chosen = {name: sizes for name, sizes in self._tiles.items() if name in names}
        for stored in (each for each, sizes in self._tiles.items() if sizes and each not in names):
            alike = [
                name
                for name in names
                if name not in chosen and _layer_in(name) == _layer_in(stored)
            ]
            if closest := difflib.get_close_matches(stored, alike, n=1, cutoff=0):
                chosen[closest[0]] = self._tiles[stored]
            else:
                compiler.warn(
                    f"The tile sizes of {stored} are kept but not applied: no kernel has that name."
                )
        return chosen


def _layer_in(name: str) -> list[str]:
    """Its kind and its sizes, without those of 1."""
    found = re.match(r"(\w+?)_((?:[\dD]+x)+[\dD]+)(_i8|_b?f16|_int[48])?", name)
    return [found[1], *(n for n in found[2].split("x") if n != "1"), found[3]] if found else [name]


def _unused_name(name: str, taken: Container[str]) -> str:
    number = 1
    while (free := f"{name}_{number}" if number > 1 else name) in taken:
        number += 1
    return free


def dispatch(
    name: str,
    tensors: list[Any],
    workload: list[Any],
    results: list[Any],
    of_results: list[Any],
    updated: Sequence[int] = (),
) -> list[Any]:
    """`workload` has the dynamic sizes as the kernel sees them, and `of_results` the results'.

    After the results come the tensors with the numbers in `updated`, which it writes in place.
    """
    of_operands = [size for tensor in tensors for size in dynamic_sizes_of(tensor)]
    segments = (workload, [*tensors, *workload], of_operands, of_results)
    attributes = {
        "entry_points": ir.ArrayAttr.get([ir.SymbolRefAttr.get([name, name])]),
        "operandSegmentSizes": ir.DenseI32ArrayAttr.get([len(each) for each in segments]),
    }
    if updated:
        numbers = (*(-1 for _ in results), *updated)
        tied = [ir.IntegerAttr.get(ir.IndexType.get(), number) for number in numbers]
        attributes["tied_operands"] = ir.ArrayAttr.get(tied)
    types = [*results, *(tensors[number].type for number in updated)]
    operands = [value for segment in segments for value in segment]
    return list(ir.Operation.create("flow.dispatch", types, operands, attributes).results)
