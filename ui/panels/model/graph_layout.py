"""Places a graph's nodes in columns, from the inputs on the left to the outputs on the right."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from passbench.engine.model.graph import SourceGraph


@dataclass(frozen=True)
class Layout:
    """`cells` has each node's column and row, and `edges` the two nodes of each edge."""

    cells: NDArray[np.int64]
    edges: NDArray[np.int64]


def layout_of(graph: SourceGraph) -> Layout:
    producers, varying = graph.producers(), graph.varying()
    before = [sorted({producers[x] for x in node.inputs if x in producers}) for node in graph.nodes]
    edges = [(source, node) for node, sources in enumerate(before) for source in sources]
    columns = [0] * len(before)
    for source, node in edges:
        columns[node] = max(columns[node], columns[source] + 1)
    # A constant stands beside its first user, and not in one tall column at the start.
    fixed = [not varying.intersection(node.outputs) for node in graph.nodes]
    latest: dict[int, int] = {}
    for source, node in reversed(edges):
        if fixed[source]:
            columns[source] = latest[source] = min(
                columns[node] - 1, latest.get(source, columns[node])
            )
    members, rows = defaultdict(list), [0] * len(before)
    for node, column in enumerate(columns):
        members[column].append(node)
    for column in sorted(members):
        wishes = {
            n: min((rows[s] for s in before[n] if not fixed[s]), default=0) for n in members[column]
        }
        row = -1
        for node in sorted(members[column], key=lambda n: (fixed[n], wishes[n])):
            rows[node] = row = max(row + 1, wishes[node])
    cells = np.array([columns, rows], np.int64).T
    return Layout(cells, np.array(edges, np.int64).reshape(-1, 2))
