"""The names by which a recipe knows a model's layers."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from typing import Any

from passbench.engine.compiler.mlir.locations import NodeTable
from passbench.engine.passes.op_sources import OpSources


class LayerNames:
    def __init__(self, module: Any, nodes: NodeTable) -> None:
        self._nodes = nodes
        self._sources = OpSources(module)

    def of(self, *ops: Any) -> list[str]:
        """Those of their source nodes, or else one from the first op's location."""
        own = [name for op in ops for name in self._nodes.names_at(str(op.location))]
        return own or [self._sources.of(ops[0]).name]


def matching(patterns: Iterable[str], names: Sequence[str]) -> list[str]:
    """A pattern is a name, or has wildcards."""
    return [p for p in patterns if any(name == p or fnmatchcase(name, p) for name in names)]
