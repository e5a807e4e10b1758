"""Locations that say which source node an op belongs to.

A mark prints as `"layer1.1.conv2"("node aten.conv2d"("resnet.py":26:0))`. Passes hand it on to the
ops that they make. This works with the bindings of any build of MLIR.
"""

from dataclasses import dataclass
from typing import Any

from passbench.engine.compiler.mlir.program import all_ops, bindings_of

_PREFIX = "node "


@dataclass(frozen=True)
class Mark:
    """No other node has the `name`. `file` and `line` are in the model's source, if it tells."""

    name: str
    op: str
    file: str = ""
    line: int = 0


def location_of(mark: Mark, op: Any) -> Any:
    """For use in the context of `op`."""
    location, context = bindings_of(op.operation).Location, op.context
    place = location.file(mark.file, mark.line, 0, context=context) if mark.file else None
    kind = location.name(_PREFIX + mark.op, place, context=context)
    return location.name(mark.name, kind, context=context)


def put_mark(mark: Mark, op: Any) -> None:
    """On the op and on all that it holds."""
    location = location_of(mark, op)
    for each in all_ops(op):
        each.location = location


def mark_of(location: Any) -> Mark | None:
    kind = getattr(location, "child_loc", None)
    if kind is None or not getattr(kind, "name_str", "").startswith(_PREFIX):
        return None
    return Mark(location.name_str, kind.name_str.removeprefix(_PREFIX), *place_of(kind))


def place_of(location: Any) -> tuple[str, int]:
    """The file and line of the innermost frame, or an empty name."""
    while not hasattr(location, "filename"):
        if hasattr(location, "callee"):
            location = location.callee
        elif hasattr(location, "child_loc"):
            location = location.child_loc
        elif getattr(location, "locations", ()):
            location = location.locations[0]
        else:
            return "", 0
    return location.filename, location.start_line
