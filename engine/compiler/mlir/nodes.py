"""The ops of an MLIR model that count as its source nodes."""

import re
from collections import Counter
from typing import Any

from passbench.engine.compiler.diagnostics import SourceNode
from passbench.engine.compiler.mlir.signature import exported_functions

_FILE_AND_LINE = re.compile(r'loc\("(?:[^"\\]|\\.)*\.mlir":(\d+):[1-9]\d*\)', re.IGNORECASE)
_NAME = re.compile(r'loc\("((?:[^"\\]|\\.)+)"(?!:)')


def named_ops(module: Any) -> list[tuple[Any, str, str]]:
    """Each computing op of the exported functions, with its kind and a name that no other has."""
    found, uses = [], Counter[str]()
    for function in exported_functions(module):
        for op in [view.operation for view in function.regions[0].blocks[0]][:-1]:
            if len(op.operands) or len(op.regions) or op.name.endswith("call"):
                kind = re.sub(r"^vhlo\.(.*)_v\d+$", r"stablehlo.\1", op.name)
                uses[name := _name_of(kind, str(op.location))] += 1
                found.append((op, kind, f"{name} #{uses[name]}" if uses[name] > 1 else name))
    return found


def source_nodes(module: Any) -> tuple[SourceNode, ...]:
    return tuple(
        SourceNode(0, (name,), kind, "", 0, str(op.location)[4:-1])
        for op, kind, name in named_ops(module)
    )


def _name_of(kind: str, location: str) -> str:
    if place := _FILE_AND_LINE.fullmatch(location):
        return f"{kind} at line {place[1]}"
    return named[1] if (named := _NAME.match(location)) else kind
