"""A model's source as a graph: its layers, or the ops of an MLIR function."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from passbench.engine.model.weights import Weight


@dataclass(frozen=True)
class Node:
    """`inputs` and `outputs` name values. A body's use of an outer value counts as an input.

    `file` and `line` are where the model's source code calls it, if the model tells. A node that
    `is_constant` only holds a weight. Each of the `attributes` is a name and its value as text.
    `weights` are its constant operands.
    """

    name: str
    op: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    type: str = ""
    file: str = ""
    line: int = 0
    is_constant: bool = False
    attributes: tuple[tuple[str, str], ...] = ()
    weights: tuple[Weight, ...] = ()

    @property
    def place(self) -> str:
        """Without the folder, which may be one of any system."""
        name = re.split(r"[/\\]", self.file)[-1]
        return f"{name}:{self.line}" if name else ""


class UniqueNames:
    """Tells nodes of one name apart: `relu`, `relu #2` and so on."""

    def __init__(self) -> None:
        self._uses = Counter[str]()

    def take(self, name: str) -> str:
        unique = name = printable(name)
        while self._uses[unique]:
            self._uses[name] += 1
            unique = f"{name} #{self._uses[name]}"
        self._uses[unique] = 1
        return unique


def first_few(names: Sequence[str], most: int) -> str:
    """Such as `a, b and 3 more`."""
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def printable(text: str) -> str:
    """A name from a model must not break a line, or steer a terminal."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


@dataclass(frozen=True)
class SourceGraph:
    """The nodes come in an order in which they can run. Weights are values without a node."""

    nodes: tuple[Node, ...]
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]

    def producers(self) -> dict[str, int]:
        return {value: n for n, node in enumerate(self.nodes) for value in node.outputs}

    def ancestors(self, index: int) -> list[int]:
        """The node and all that it depends on, in order."""
        producers, found = self.producers(), {index}
        for n in range(index, -1, -1):
            if n in found:
                found |= {producers[x] for x in self.nodes[n].inputs if x in producers}
        return sorted(found)

    def varying(self) -> set[str]:
        """The values that depend on an input."""
        found = set(self.inputs)
        for node in self.nodes:
            if found.intersection(node.inputs):
                found.update(node.outputs)
        return found

    def results(self, kept: list[int], shared: bool) -> list[str]:
        """What a model of only these nodes gives: the values that none of them uses.

        With `shared`, also those that the rest of the graph uses too.
        """
        chosen = set(kept)
        inside = {x for n in kept for x in self.nodes[n].inputs}
        outside = {x for n, node in enumerate(self.nodes) if n not in chosen for x in node.inputs}
        needed = set(self.outputs) | (outside if shared else outside - inside)
        results: list[str] = []
        for outputs in (self.nodes[n].outputs for n in kept):
            if wanted := [x for x in outputs if x in needed]:
                results += wanted
            elif inside.isdisjoint(outputs):
                # Nothing uses this node, so it would be removed unless it gave a result.
                results += outputs[:1]
        return results
