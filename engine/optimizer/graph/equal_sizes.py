"""Knows which dynamic sizes are equal: only those that an op of the function needs to be so."""

from collections.abc import Iterable

from passbench.engine.optimizer.graph.tensors import Shape, Size, is_static, same


class EqualSizes:
    def __init__(self) -> None:
        # Each leads to another of its class, and at last to the one that stands for the class.
        self._parents: dict[Size, Size] = {}

    def join(self, sizes: Iterable[Size]) -> None:
        roots = {self._root_of(size) for size in sizes if not is_static(size)}
        if roots:
            chosen = roots.pop()
            self._parents |= dict.fromkeys(roots, chosen)

    def are_equal(self, first: Shape, second: Shape) -> bool:
        pairs = zip(first, second, strict=True)
        return all(same(self._root_of(a), self._root_of(b)) for a, b in pairs)

    def _root_of(self, size: Size) -> Size:
        root = size
        while not is_static(root) and root in self._parents:
            root = self._parents[root]
        if root is not size:
            self._parents[size] = root
        return root
