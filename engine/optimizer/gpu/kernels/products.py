"""What the two kernels for products have in common: their factors and their results."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from passbench.engine.optimizer.emit.code import Index, Shape, Value, ceil_div, product, static
from passbench.engine.optimizer.emit.images import Border, Sliding
from passbench.engine.optimizer.emit.kernel import shape_name
from passbench.engine.optimizer.emit.types import QUAD
from passbench.engine.optimizer.gpu.kernels.factors import (
    PackedWeights,
    RowReader,
    Windows,
    row_of_matrix,
)
from passbench.engine.optimizer.gpu.kernels.layouts import Layout, views_of
from passbench.engine.optimizer.gpu.kernels.memory import GpuBuffer, lanes_for
from passbench.engine.optimizer.gpu.kernels.results import Results
from passbench.engine.optimizer.gpu.kernels.threads import GpuKernel, all_of


@dataclass(frozen=True, kw_only=True)
class ProductKernel(GpuKernel):
    """Its first operands are the `inputs`: one matrix, or with a `window` the parts of an image.

    The weights come next. They are `PackedWeights`, with their `storage` and `run`, unless they
    are read as a `matrix` of [group, depth, features], whose last two axes are swapped if it
    `is_turned`. With several `splits` of the depth, the result has a first axis for those.
    """

    takes_epilogue = True

    inputs: tuple[Layout, ...]
    matrix: Layout | None = None
    is_turned: bool = False
    storage: str = ""
    run: int = 0
    window: Sliding | None = None
    border: Border | None = None
    groups: int = 1
    splits: int = 1

    def title(self) -> str:
        shape = (*self._shape[:-1], self._features * self.groups)
        suffix = f"_{self.storage}" if self.storage else ""
        if self.window:
            channels = static(self._depth) // math.prod(self.window.size)
            return f"conv_{shape_name((*shape, *self.window.size, channels))}{suffix}"
        return f"matmul_{shape_name((*shape, self._depth))}{suffix}"

    def work(self) -> list[Index]:
        return [2, *self._shape[:-1], self._features * self.groups, self._depth]

    def takes_siblings(self) -> bool:
        # A dynamic image does not tell how much padding comes after it.
        sizes = self.inputs[0].sizes[1:]
        is_sure = not (self.border and any(size.axes for size in sizes))
        return self.groups == self.splits == 1 and is_sure

    def lanes_of(self, tensor: int) -> int:
        layouts = (*self.inputs, *filter(None, [self.matrix]))
        if tensor < len(layouts):
            return layouts[tensor].lanes
        is_weights = tensor < len(self.inputs) + 1 + bool(self.run)
        return super().lanes_of(tensor) if is_weights or lanes_for(self._features) > 1 else 1

    @property
    def _shape(self) -> Shape:
        """That of the layer."""
        return self.result[1:] if self.splits > 1 else self.result

    @property
    def _features(self) -> Index:
        """Those of one group, with the siblings'."""
        results = (*self.operands, self.result)[-1 - len(self.siblings) :]
        return sum(shape[-1] for shape in results) // self.groups

    @property
    def _quads(self) -> Index:
        return ceil_div(self._features, QUAD)

    @property
    def _depth(self) -> Index:
        pairs = zip(self.inputs, self.operands, strict=False)
        channels = sum(layout.sizes[-1].of(shape) for layout, shape in pairs)
        return channels // self.groups * math.prod(self.window.size) if self.window else channels

    @property
    def _is_batched(self) -> bool:
        """Whether each group has rows of its own. A convolution's share theirs."""
        return not self.window and self.inputs[0].sizes[0].of(self.operands[0]) != 1

    @property
    def _copies(self) -> Index:
        return self._shape[1] if self._is_batched else self.groups

    @property
    def _row_shape(self) -> Shape:
        return self._shape[2:-1] if self._is_batched else self._shape[:-1]

    @property
    def _rows(self) -> Index:
        return product(self._row_shape)

    def _row_reader(
        self, tensors: Sequence[GpuBuffer], group: Index, row: Index, exists: Value | None
    ) -> RowReader:
        views = views_of(tensors, self.inputs)
        if not self.window:
            return row_of_matrix(views[0], group, row, exists)
        windows = Windows(views, self.window, self.border, self._shape, self.groups)
        return windows.row(group, row, exists)

    def _packed(self, tensors: Sequence[GpuBuffer]) -> PackedWeights:
        words, scales, *_ = tensors[len(self.inputs) :]
        return PackedWeights(words, scales if self.run else None, self.storage, self.run)

    def _store(
        self,
        tensors: Sequence[GpuBuffer],
        copy: tuple[Index, Index],
        at: tuple[Value, Value],
        quad: Value,
    ) -> None:
        """`copy` is the split and the group. `at` is the row and the quad, which may be too far."""
        split, group = copy
        row, number = at
        feature = number * QUAD
        exists = row.below(self._rows)
        results = Results(tensors, (*self.siblings, self.epilogue))
        if self.groups == 1:
            line = (split * self._copies + group) * self._rows + row
            results.store(line, feature, quad, exists)
            return
        with row.code.when(all_of(exists, feature.below(self._features))):
            place = (row, group * self._features + feature)
            results.store_part(tensors[-1], self.epilogue, place, quad, self._features - feature)
