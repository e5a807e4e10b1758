"""The graph of one function after a step, as plain values."""

import enum
from collections import Counter
from dataclasses import dataclass
from typing import Any

from passbench.engine.ir.graph.ops import Function, Role


class Change(enum.StrEnum):
    """An op is FUSED if it now does the work of several, and a dispatch if it has taken ops in."""

    FUSED = enum.auto()
    ADDED = enum.auto()
    REMOVED = enum.auto()
    CHANGED = enum.auto()


@dataclass(frozen=True, slots=True)
class Part:
    """An op in a dispatch, or one of those that were fused into another op."""

    name: str
    detail: str
    type: str
    is_new: bool = False

    def __str__(self) -> str:
        return label_of(self.name, self.detail)


@dataclass(frozen=True, slots=True)
class GraphOp:
    """It stands from `line` to `last`, counted from 0: in the old text, if it was removed.

    `sources` are the positions of the earlier ops whose results it reads. `text` is its first
    line, and `was` that line before the step, if the op has changed. `callee` is a function of the
    same text.
    """

    name: str
    detail: str
    type: str
    role: Role
    line: int
    last: int
    text: str
    sources: tuple[int, ...]
    change: Change | None = None
    parts: tuple[Part, ...] = ()
    was: str = ""
    callee: str = ""
    is_in_loop: bool = False

    @property
    def summary(self) -> str:
        """Such as `dispatch: matmul + generic(addf, tanh)`."""
        parts = " + ".join(map(str, self.parts))
        if self.role is Role.DISPATCH:
            return f"dispatch: {parts or self.detail or self.name}"
        return parts or label_of(self.name, self.detail if self.name == "linalg.generic" else "")


@dataclass(frozen=True)
class Group:
    """The ops, by position, that have had the same change and have the same summary."""

    change: Change
    summary: str
    ops: tuple[int, ...]


@dataclass(frozen=True)
class StepGraph:
    """It is of one `function` among the text's `functions`, and names those that have `changed`.

    `hidden` counts the constants, sizes and the like that are left out, and `hidden_changes` those
    that the step has added, removed or changed.
    """

    functions: tuple[Function, ...] = ()
    function: str = ""
    changed: frozenset[str] = frozenset()
    ops: tuple[GraphOp, ...] = ()
    hidden: int = 0
    hidden_changes: int = 0

    def op_at(self, line: int) -> int | None:
        """The position of the innermost op that has this line of the new text."""
        kept = ((n, op) for n, op in enumerate(self.ops) if op.change is not Change.REMOVED)
        return next((n for n, op in kept if op.line <= line <= op.last), None)

    def function_at(self, line: int) -> str:
        return next((each.name for each in self.functions if each.line <= line <= each.last), "")

    def counts(self) -> dict[Change, int]:
        found = Counter(op.change for op in self.ops)
        return {change: found[change] for change in Change}

    def groups(self) -> list[Group]:
        """By change, and then in the order of the graph."""
        found: dict[tuple[Change, str], list[int]] = {}
        for position, op in enumerate(self.ops):
            if op.change:
                found.setdefault((op.change, op.summary), []).append(position)
        groups = [Group(*key, tuple(positions)) for key, positions in found.items()]
        return sorted(groups, key=lambda group: list(Change).index(group.change))

    def changes_as_data(self) -> dict[str, list[dict[str, Any]]]:
        data: dict[str, list[dict[str, Any]]] = {change.value: [] for change in Change}
        for group in self.groups():
            data[group.change].append({"what": group.summary, "count": len(group.ops)})
        return data


def label_of(name: str, detail: str) -> str:
    """An op in a few words. Everyone knows Linalg's ops without their dialect."""
    short = name.removeprefix("linalg.").removeprefix("iree_linalg_ext.")
    return f"{short}({detail})" if detail else short
