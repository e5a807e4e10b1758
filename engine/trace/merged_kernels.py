"""Gives a kernel back the nodes of the equal kernels that IREE has merged into it.

A merged kernel keeps the locations of the first, and a dispatch has only that of its main op. The
rest is known from the kernels as they were before the merge.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

from passbench.engine.compiler.diagnostics import Origins

_Names = tuple[str, ...]
# What is left of a kernel's name says what it computes.
_NUMBER = re.compile(r"^.*_dispatch_\d+")


def with_merged_nodes(origins: Origins, unmerged: Mapping[str, _Names]) -> Origins:
    """`unmerged` has each kernel's nodes in the order of its ops, so equal kernels line up."""
    by_kind_and_node: dict[tuple[str, str], list[_Names]] = defaultdict(list)
    for kernel, names in unmerged.items():
        for name in names:
            by_kind_and_node[_NUMBER.sub("", kernel), name].append(names)
    lines, kernels = dict(origins.lines), dict(origins.kernels)
    bindings = {}
    twins: dict[tuple[str, str], list[str]] = defaultdict(list)
    for line, kernel in origins.dispatching.items():
        first = unmerged.get(kernel, ())
        alike = by_kind_and_node.get((_NUMBER.sub("", kernel), lines[line][0]), [])
        equal = [first] if first in alike else [each for each in alike if len(each) == len(first)]
        renamed = {}
        if equal:
            own = equal[0]
            renamed = dict(zip(first, own, strict=True))
            lines[line] = _once_each((*lines[line], *own))
        for kept, merged in renamed.items():
            twins[kernel, kept].append(merged)
        bindings[line] = tuple(
            _once_each(renamed[name] for name in names if name in renamed)
            for names in origins.bindings.get(line, ())
        )
        kernels[kernel] = _once_each((*kernels.get(kernel, ()), *lines[line]))
    for line, kernel in origins.inside.items():
        more = (twin for name in lines[line] for twin in twins.get((kernel, name), ()))
        lines[line] = _once_each((*lines[line], *more))
    return replace(origins, lines=lines, kernels=kernels, bindings=bindings)


def _once_each(names: Iterable[str]) -> _Names:
    return tuple(dict.fromkeys(names))
