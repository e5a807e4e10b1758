"""Picks the lines that it takes to read some of a text's ops."""

import re
from collections.abc import Container
from dataclasses import dataclass, field

from passbench.engine.ir.pairing import op_of
from passbench.engine.ir.structure import opens_region
from passbench.engine.ir.text import IrText

# These hold the whole model: a module, a function at its top, or an ONNX graph.
_HOLDS_ALL = re.compile(r"\s*(?:builtin\.)?module\b| {0,2}\w+\.(?:func|initializer)\b|[^\s%]")


@dataclass
class _Region:
    """`frame` has the lines that open and close it, and its labels."""

    is_picked: bool
    is_indivisible: bool
    holds_all: bool = False
    holds_picked: bool = False
    frame: list[int] = field(default_factory=list)


def excerpt(text: IrText, own: Container[int], foreign: Container[int]) -> list[int]:
    """The ops at the `own` lines, and the frames of the ops around them, such as a dispatch.

    An op comes with its regions, except for the `foreign` ops in them. Linalg's are kept whole.
    """
    picked = []
    header: list[int] = []
    regions = [_Region(is_picked=False, is_indivisible=False)]
    for number, line in enumerate(text.lines()):
        around = regions[-1]
        start = line.lstrip()[:1]
        if start in ("}", "^") and len(regions) > 1:
            around.frame.append(number)
            if start == "}" and not opens_region(line):
                picked += _closed(regions)
            continue
        header.append(number)
        # The arguments of a `flow.dispatch.workgroups` are on a line of their own.
        if line.endswith(" ="):
            continue
        first = header[0]
        is_inherited = around.is_picked and (around.is_indivisible or first not in foreign)
        is_picked = is_inherited or any(each in own for each in header)
        if opens_region(line):
            is_linalg = op_of(line).startswith("linalg.")
            holds_all = bool(_HOLDS_ALL.match(line))
            regions.append(_Region(is_picked, is_picked and is_linalg, holds_all, frame=header))
        elif is_picked:
            picked += header
            around.holds_picked = True
        header = []
    while len(regions) > 1:
        picked += _closed(regions)
    return sorted(picked)


def _closed(regions: list[_Region]) -> list[int]:
    """Takes the innermost off, and gives what is picked of its frame."""
    region = regions.pop()
    regions[-1].holds_picked |= region.is_picked or region.holds_picked
    is_context = region.holds_picked and not region.holds_all
    return region.frame if region.is_picked or is_context else []
