"""Attention in one kernel. The scores of a block of keys go no further than workgroup memory.

The operands are [batch, position, head, feature]. A workgroup has some queries of one head. Its
threads stand in a grid: `down` the queries, and `across` first the keys and then the features.
"""

import functools
import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from passbench.engine.optimizer.emit.code import Index, Value, ceil_div, minimum_of, static
from passbench.engine.optimizer.emit.functions import capped
from passbench.engine.optimizer.emit.kernel import Tiles, shape_name, typical
from passbench.engine.optimizer.emit.types import QUAD
from passbench.engine.optimizer.gpu.kernels.layouts import Layout, Strided, views_of
from passbench.engine.optimizer.gpu.kernels.memory import FLOATS, QUAD_BYTES, GpuBuffer, as_floats
from passbench.engine.optimizer.gpu.kernels.results import Results
from passbench.engine.optimizer.gpu.kernels.threads import (
    MULTIPROCESSORS,
    GpuKernel,
    Thread,
    all_of,
    digits_of,
)

# The threads down and across, and each one's queries. The best come first.
_TILINGS = (
    (16, 8, 4),
    (16, 8, 2),
    (8, 8, 2),
    (8, 8, 1),
    (16, 4, 1),
    (8, 4, 1),
    (4, 4, 1),
    (4, 2, 1),
)
_MOST_SUMS = 32
_FLOAT = np.finfo(np.float32)


@dataclass(frozen=True, kw_only=True)
class BlockedAttention(GpuKernel):
    """The `layouts` are those of the queries, keys and values, and of any mask.

    That is [batch, head, query, key] or broadcast to it, and is added to the scores. A `causal`
    query sees no later key, and with a `window` only so many. `softcap` bounds the scores. Keys and
    values may have fewer heads, which the queries' then share.
    A query whose keys are all hidden gives NaN, or with `is_safe` zeros.
    """

    takes_epilogue = True

    layouts: tuple[Layout, ...]
    scale: float
    softcap: float = 0.0
    # A mask of f16 then swallows the scores of a query that sees no key, as the model's does.
    masks_halves: bool = False
    is_safe: bool = False
    causal: bool = False
    window: int = 0

    def title(self) -> str:
        return f"attention_{shape_name((*self.result, self.keys))}"

    def work(self) -> list[Index]:
        features = self.layouts[0].sizes[3].factor + static(self.result[3])
        return [2, *self.result[:3], self.keys, features]

    def lanes_of(self, tensor: int) -> int:
        is_view = tensor < len(self.layouts)
        return self.layouts[tensor].lanes if is_view else super().lanes_of(tensor)

    @property
    def keys(self) -> Index:
        return self.layouts[1].sizes[1].of(self.operands[1])

    @property
    def quads(self) -> tuple[int, int]:
        """Those of a key, and of a value."""
        key, value = (math.ceil(each.sizes[3].factor / QUAD) for each in self.layouts[1:3])
        return key, value

    def fitting_tiles(self) -> list[Tiles]:
        every = ({"threads": (down, across), "rows": (rows,)} for down, across, rows in _TILINGS)
        return [tiles for tiles in every if not self.misfit(tiles)]

    def default_tiles(self) -> Tiles:
        batch, queries, heads, _ = typical(self.result, has_batch=True)
        fitting = self.fitting_tiles()
        for tiles in fitting:
            height = _height_of(tiles)
            is_filled = batch * heads * math.ceil(queries / height) >= MULTIPROCESSORS
            if (is_filled and height < 2 * queries) or tiles["rows"] == (1,):
                return tiles
        return fitting[-1]

    def threads(self, tiles: Tiles) -> int:
        return math.prod(tiles["threads"])

    def shared_bytes(self, tiles: Tiles) -> int:
        exchanged = 2 * self.threads(tiles) * tiles["rows"][0] // QUAD
        return (sum(_quads_held(self, tiles).values()) + exchanged) * QUAD_BYTES

    def misfit(self, tiles: Tiles) -> str:
        if tiles["rows"][0] * math.ceil(self.quads[1] / tiles["threads"][1]) > _MOST_SUMS:
            return f"a thread has registers for {_MOST_SUMS} quads of sums"
        return super().misfit(tiles)

    def workgroups(self, tiles: Tiles) -> Index:
        batch, queries, heads, _ = self.result
        return batch * heads * ceil_div(queries, _height_of(tiles))

    def compute(self, thread: Thread, tensors: Sequence[GpuBuffer], tiles: Tiles) -> None:
        _Workgroup(self, thread, tensors, tiles).attend()


def _height_of(tiles: Tiles) -> int:
    """The queries of a workgroup."""
    return tiles["threads"][0] * tiles["rows"][0]


def _quads_held(kernel: BlockedAttention, tiles: Tiles) -> dict[str, int]:
    """In workgroup memory. A line has an odd number, which spreads the lines over all banks."""
    _, across = tiles["threads"]
    height = _height_of(tiles)
    key, value = kernel.quads
    return {
        "queries": height * (key | 1),
        "keys": across * QUAD * (key | 1),
        "values": across * QUAD * (value | 1),
        "weights": height * (across | 1),
    }


class _Workgroup:
    """A thread scores four keys of a block, which lie `across` apart, for each of its queries."""

    def __init__(
        self, kernel: BlockedAttention, thread: Thread, tensors: Sequence[GpuBuffer], tiles: Tiles
    ) -> None:
        self._kernel = kernel
        self._thread = thread
        self._code = thread.code
        self._tensors = tensors
        self._views = views_of(tensors, kernel.layouts)
        down, self._across = tiles["threads"]
        self._height = _height_of(tiles)
        _, length, heads, _ = kernel.result
        self._batch, self._head, block = digits_of(
            thread.workgroup, heads, ceil_div(length, self._height)
        )
        self._top = block * self._height
        self._column = thread.number % self._across
        self._rows = [thread.number // self._across + n * down for n in range(tiles["rows"][0])]
        self._held = {
            name: GpuBuffer.shared(self._code, count)
            for name, count in _quads_held(kernel, tiles).items()
        }
        self._maxima = GpuBuffer.shared(self._code, self._height * self._across, lanes=1)
        self._totals = GpuBuffer.shared(self._code, self._height * self._across, lanes=1)
        self._own_quads = math.ceil(kernel.quads[1] / self._across)

    def attend(self) -> None:
        kernel = self._kernel
        code = self._code
        count = len(self._rows)
        block = self._across * QUAD
        start: Index = 0
        end = kernel.keys
        if kernel.causal:
            end = minimum_of(end, self._top + self._height)
        if kernel.window:
            start = code.index(self._top + 1 - kernel.window).maximum(0) // block * block
        self._hold("queries", self._views[0], self._top, self._height, kernel.scale)

        def add_block(first: Value, carried: list[Value]) -> list[Value]:
            maxima = carried[:count]
            totals = carried[count : 2 * count]
            sums = carried[2 * count :]
            self._hold("keys", self._views[1], first, block)
            self._thread.barrier()
            self._hold("values", self._views[2], first, block)
            scores = self._scores(first)
            greatest = self._greatest(scores, maxima)
            factors = [(a - b).apply("math.exp") for a, b in zip(maxima, greatest, strict=True)]
            added = self._share_weights(scores, greatest)
            is_first = first.below(start + 1)
            totals = [
                is_first.select(new, old * factor + new)
                for old, factor, new in zip(totals, factors, added, strict=True)
            ]
            sums = [x * factors[n // self._own_quads].broadcast(QUAD) for n, x in enumerate(sums)]
            return [*greatest, *totals, *self._with_values(sums)]

        # A finite start, so that a block whose keys are all masked with -inf adds nothing.
        initial = [code.constant(float(_FLOAT.min), "f32")] * count
        # With no block at all, the sums of 0 are divided by these.
        initial += [code.constant(1, "f32")] * count
        initial += [code.constant(0, FLOATS)] * (count * self._own_quads)
        carried = code.fold(end, initial, add_block, block, start)
        self._store(carried[count : 2 * count], carried[2 * count :])

    def _hold(self, name: str, view: Strided, first: Index, lines: int, scale: float = 1) -> None:
        """Copies so many positions of the head. Those beyond the last are zeros."""
        quads = math.ceil(static(view.size(3)) / QUAD)
        head = self._head // (static(self._kernel.result[2]) // static(view.size(2)))
        for line, quad, exists in self._thread.share_of(lines, quads):
            start = view.start(self._batch, first + line, head)
            is_real = all_of(exists, (first + line).below(view.size(1)))
            values = as_floats(view.quad(start, quad * QUAD, is_real)) * scale
            with self._code.when(exists):
                self._held[name].put(line * (quads | 1) + quad, values)

    def _scores(self, first: Value) -> list[Value]:
        """A quad for each of its queries."""
        quads = self._kernel.quads[0]
        keys = [self._column + n * self._across for n in range(QUAD)]

        def add_features(quad: Value, sums: list[Value]) -> list[Value]:
            theirs = [self._held["keys"].item(key * (quads | 1) + quad) for key in keys]
            by_feature = [self._code.vector([x.lane(n) for x in theirs]) for n in range(QUAD)]
            scores = []
            for row, total in zip(self._rows, sums, strict=True):
                query = self._held["queries"].item(row * (quads | 1) + quad)
                for n, each in enumerate(by_feature):
                    total = query.lane(n).broadcast(QUAD).fma(each, total)
                scores.append(total)
            return scores

        zeros = [self._code.constant(0, FLOATS)] * len(self._rows)
        scores = []
        for row, each in zip(self._rows, self._code.fold(quads, zeros, add_features), strict=True):
            bounded = capped(each, self._kernel.softcap)
            query = self._top + row
            items = [self._masked(bounded.lane(n), query, first + keys[n]) for n in range(QUAD)]
            scores.append(self._code.vector(items))
        return scores

    def _masked(self, score: Value, query: Value, key: Value) -> Value:
        kernel = self._kernel
        is_seen = key.below(kernel.keys)
        if kernel.causal:
            # Without a sign, a later key is older than any window.
            is_seen &= (query - key).below(kernel.window or 1 << 30)
        if len(self._views) > 3:
            mask = self._views[3]
            last = (query.minimum(kernel.result[1] - 1), key.minimum(kernel.keys - 1))
            indices = zip((self._batch, self._head, *last), mask.layout.sizes, strict=True)
            own = (0 if size.factor == 1 and not size.axes else index for index, size in indices)
            score += as_floats(mask.buffer.item(mask.start(*own)))
            if kernel.masks_halves:
                score = as_floats(score.convert("arith.truncf", "f16"))
        return is_seen.select(score, -math.inf)

    def _greatest(self, scores: list[Value], before: list[Value]) -> list[Value]:
        """Each query's so far. A NaN is left out here, and reaches the result as a weight."""
        own = [
            functools.reduce(Value.at_least, map(x.lane, range(QUAD)), a)
            for x, a in zip(scores, before, strict=True)
        ]
        return [functools.reduce(Value.at_least, row) for row in self._exchanged(self._maxima, own)]

    def _exchanged(self, table: GpuBuffer, own: list[Value]) -> list[list[Value]]:
        """For each query, what all the threads across have for it."""
        for row, value in zip(self._rows, own, strict=True):
            table.put(self._column * self._height + row, value)
        self._thread.barrier()
        columns = range(0, self._across * self._height, self._height)
        return [[table.item(row + column) for column in columns] for row in self._rows]

    def _share_weights(self, scores: list[Value], greatest: list[Value]) -> list[Value]:
        """Gives the sum of its own for each query."""
        totals = []
        for row, each, maximum in zip(self._rows, scores, greatest, strict=True):
            weights = (each - maximum.broadcast(QUAD)).apply("math.exp")
            self._held["weights"].put(row * (self._across | 1) + self._column, weights)
            totals.append(functools.reduce(operator.add, map(weights.lane, range(QUAD))))
        self._thread.barrier()
        return totals

    def _with_values(self, sums: list[Value]) -> list[Value]:
        quads = self._kernel.quads[1]
        own = [(self._column + n * self._across).minimum(quads - 1) for n in range(self._own_quads)]

        def add_keys(column: Value, sums: list[Value]) -> list[Value]:
            pitch = self._across | 1
            weights = [self._held["weights"].item(row * pitch + column) for row in self._rows]
            for lane in range(QUAD):
                line = (column + lane * self._across) * (quads | 1)
                values = [self._held["values"].item(line + quad) for quad in own]
                factors = [each.lane(lane).broadcast(QUAD) for each in weights]
                before = iter(sums)
                sums = [factor.fma(each, next(before)) for factor in factors for each in values]
            return sums

        return self._code.fold(self._across, sums, add_keys)

    def _store(self, own_totals: list[Value], sums: list[Value]) -> None:
        kernel = self._kernel
        _, length, heads, _ = kernel.result
        results = Results(self._tensors, (kernel.epilogue,))
        quads = iter(sums)
        for row, parts in zip(self._rows, self._exchanged(self._totals, own_totals), strict=True):
            total = functools.reduce(operator.add, parts)
            if kernel.is_safe:
                total = total.maximum(float(_FLOAT.tiny))
            query = self._top + row
            line = (self._batch * length + query) * heads + self._head
            for n in range(self._own_quads):
                feature = (self._column + n * self._across) * QUAD
                result = next(quads) / total.broadcast(QUAD)
                results.store(line, feature, result, query.below(length))
