"""Attention in one kernel, which never stores the scores of more than a block of keys.

The operands are [batch, position, head, feature]. A vector's lanes are queries, so the softmax
needs no sum across lanes, and the keys and values are read where they lie.
"""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from passbench.engine.optimizer.cpu.kernels.vectors import (
    VectorKernel,
    accumulate,
    channel_vectors,
    rows_for,
)
from passbench.engine.optimizer.emit.code import (
    Buffer,
    Code,
    Index,
    Value,
    ceil_div,
    minimum_of,
    static,
)
from passbench.engine.optimizer.emit.functions import capped, exp_up_to_zero
from passbench.engine.optimizer.emit.kernel import Grid, Tiles, assumed, shape_name
from passbench.engine.optimizer.emit.types import Vector

# Part of the arithmetic, and so no tile size.
_KEY_BLOCK = 128


@dataclass(frozen=True, kw_only=True)
class AttentionKernel(VectorKernel):
    """A fourth operand, [batch, head, query, key] or broadcast to that, is added to the scores.

    With `keys_first` it is [batch, head, key, query], with queries for whole vectors. A `causal`
    query sees no later key, and with a `window` only so many. `softcap` bounds the scores. Keys and
    values may have fewer heads, which the queries' then share.
    A query whose keys are all hidden gives NaN, or with `is_safe` zeros.
    """

    scale: float
    softcap: float = 0.0
    is_safe: bool = False
    causal: bool = False
    window: int = 0
    keys_first: bool = False

    def title(self) -> str:
        return f"attention_{shape_name((*self.result, self.operands[1][1]))}"

    def work(self) -> list[Index]:
        features = static(self.operands[0][3]) + static(self.result[3])
        return [2, *self.result[:3], self.operands[1][1], features]

    def default_tiles(self) -> Tiles:
        most = 12 if self.registers > 16 else 6
        keys = min(assumed(self.operands[1][1]), _KEY_BLOCK)
        features = static(self.result[3])
        return {"rows": (rows_for(keys, most), rows_for(features, most)), "unroll": (4,)}

    def grid(self, tiles: Tiles) -> Grid:
        batch, queries, heads, _ = self.result
        return ceil_div(queries, 2 * self.lanes), heads, batch

    def write(
        self, code: Code, inputs: Sequence[Buffer], output: Buffer, at: Grid, tiles: Tiles
    ) -> None:
        width = 2 * self.lanes
        work = _Workgroup(code, inputs, at, width, tiles, self)
        depth, features = static(self.operands[0][3]), static(self.result[3])
        queries = Buffer.on_stack(code, depth * width)
        scores = Buffer.on_stack(code, (_KEY_BLOCK + tiles["rows"][0]) * width)
        totals = Buffer.on_stack(code, features * width)
        work.gather_queries(queries, self.lanes)
        keys = self.operands[1][1]
        if self.causal:
            keys = minimum_of(keys, (at[0] + 1) * width)
        for n in code.loop(0, features):
            totals.store(n * width, work.filled(0))

        def add_block(first: Value, carried: list[Value]) -> list[Value]:
            count = minimum_of(keys - first, _KEY_BLOCK)
            work.score(queries, scores, first, count)
            maximum, weight, rescale = work.exponentiate(scores, first, count, *carried)
            work.add_values(scores, totals, first, count, rescale)
            return [maximum, weight]

        # A finite start, so that a block whose keys are all masked with -inf adds nothing.
        initial = [work.filled(float(np.finfo(np.float32).min)), work.filled(0)]
        _, weight = code.fold(keys, initial, add_block, _KEY_BLOCK)
        if self.is_safe:
            weight = weight.at_least(float(np.finfo(np.float32).tiny))
        scale = 1 / weight
        if isinstance(keys, Value):
            # A sum over no keys is 0.
            scale = keys.below(1).select(work.filled(0), scale)
        for n in code.loop(0, features):
            totals.store(n * width, totals.load(n * width, width) * scale)
        work.scatter_results(totals, output, self.lanes)


@dataclass(frozen=True)
class _Workgroup:
    code: Code
    inputs: Sequence[Buffer]
    at: Grid
    width: int
    tiles: Tiles
    kernel: AttentionKernel

    def gather_queries(self, queries: Buffer, lanes: int) -> None:
        """Scaled, and with a query in each lane."""
        x, side = self.inputs[0], _side_for(self.inputs[0].shape[3], lanes)
        for lane in self.code.loop(0, self.width, side):
            starts = [self.start_of(x, self.query(lane + n)) for n in range(side)]
            for feature in channel_vectors(self.code, x.shape[3], side):
                block = _transposed([x.load(start + feature, side) for start in starts])
                for n, each in enumerate(block):
                    queries.store((feature + n) * self.width + lane, each * self.kernel.scale)

    def scatter_results(self, totals: Buffer, output: Buffer, lanes: int) -> None:
        """Lanes past the last query store in its place, and are then overwritten."""
        side = _side_for(output.shape[3], lanes)
        count = minimum_of(output.shape[1] - self.at[0] * self.width, self.width)
        for lane in self.code.loop(0, count, side):
            starts = [self.start_of(output, self.query(lane + n)) for n in range(side)]
            for feature in channel_vectors(self.code, output.shape[3], side):
                block = [totals.load((feature + n) * self.width + lane, side) for n in range(side)]
                # The last comes first, so that what stays is from the query's own lane.
                for start, each in reversed(list(zip(starts, _transposed(block), strict=True))):
                    output.store(start + feature, each)

    def filled(self, number: float) -> Value:
        return self.code.constant(number, Vector("f32", self.width))

    def query(self, lane: Index) -> Index:
        return minimum_of(self.at[0] * self.width + lane, self.inputs[0].shape[1] - 1)

    def start_of(self, buffer: Buffer, position: Index) -> Index:
        _, length, heads, features = buffer.shape
        head = self.at[1] // (static(self.inputs[0].shape[2]) // static(heads))
        return ((self.at[2] * length + position) * heads + head) * features

    def score(self, queries: Buffer, scores: Buffer, first: Value, count: Index) -> None:
        keys, rows, width = self.inputs[1], self.tiles["rows"][0], self.width

        def row_at(start: Index, step: Index) -> Value:
            return keys.item(start + step).broadcast(width)

        for top in self.code.loop(0, count, rows):
            starts = (
                self.start_of(keys, first + minimum_of(top + n, count - 1)) for n in range(rows)
            )
            sums = accumulate(
                self.code,
                [self.filled(0)] * rows,
                keys.shape[3],
                lambda step: [queries.load(step * width, width)],
                [functools.partial(row_at, start) for start in starts],
                self.tiles["unroll"][0],
            )
            for n, each in enumerate(sums):
                scores.store((top + n) * width, each)

    def exponentiate(
        self, scores: Buffer, first: Value, count: Index, old_maximum: Value, old_weight: Value
    ) -> tuple[Value, Value, Value]:
        """The greatest score so far, the sum of the weights, and the factor for earlier sums."""
        width = self.width

        def masked(key: Value, maximum: list[Value]) -> list[Value]:
            score = capped(scores.load(key * width, width), self.kernel.softcap)
            if len(self.inputs) > 3:
                score += self._mask(first + key)
            if self.kernel.causal:
                score = self._sees(first + key).select(score, -math.inf)
            scores.store(key * width, score)
            return [maximum[0].at_least(score)]

        (maximum,) = self.code.fold(count, [old_maximum], masked)

        def exponentiated(key: Value, total: list[Value]) -> list[Value]:
            weight = exp_up_to_zero(scores.load(key * width, width) - maximum)
            scores.store(key * width, weight)
            return [total[0] + weight]

        rescale = exp_up_to_zero(old_maximum - maximum)
        return maximum, self.code.fold(count, [old_weight * rescale], exponentiated)[0], rescale

    def _sees(self, key: Index) -> Value:
        type = Vector("i32", self.width)
        lanes = self.code.op(f"arith.constant dense<{list(range(self.width))}> : {type}", type)
        ahead = self.code.index(key - self.at[0] * self.width).convert("arith.index_cast", "i32")
        # Without a sign, a later key is older than any window.
        age = lanes - ahead.broadcast(self.width)
        window = self.kernel.window or 1 << 30
        text = f"arith.cmpi ult, {age}, {age.like(window)} : {type}"
        return self.code.op(text, Vector("i1", self.width))

    def _mask(self, key: Index) -> Value:
        mask = self.inputs[3]
        if self.kernel.keys_first:
            line: Index = 0
            for size, index in zip(mask.shape, (self.at[2], self.at[1], key), strict=False):
                line = line if size == 1 else line * size + index
            return mask.load(line * mask.shape[3] + self.at[0] * self.width, self.width)

        def item(query: Index) -> Value:
            start: Index = 0
            for size, index in zip(mask.shape, (self.at[2], self.at[1], query, key), strict=True):
                if size != 1:
                    start = start * size + index
            return mask.item(start)

        if mask.shape[2] == 1:
            return item(0).broadcast(self.width)
        return self.code.vector([item(self.query(lane)) for lane in range(self.width)])

    def add_values(
        self, weights: Buffer, totals: Buffer, first: Value, count: Index, rescale: Value
    ) -> None:
        values, rows, width = self.inputs[2], self.tiles["rows"][1], self.width

        def row_at(feature: Index, key: Index) -> Value:
            return values.item(self.start_of(values, first + key) + feature).broadcast(width)

        for top in self.code.loop(0, values.shape[3], rows):
            features = [minimum_of(top + n, values.shape[3] - 1) for n in range(rows)]
            sums = accumulate(
                self.code,
                [totals.load(feature * width, width) * rescale for feature in features],
                count,
                lambda key: [weights.load(key * width, width)],
                [functools.partial(row_at, feature) for feature in features],
            )
            for feature, each in zip(features, sums, strict=True):
                totals.store(feature * width, each)


def _side_for(features: Index, lanes: int) -> int:
    """That of the square blocks in which queries and results are transposed."""
    return min(lanes, 8, 1 << (static(features).bit_length() - 1))


def _transposed(rows: list[Value]) -> list[Value]:
    """A square block, by interleaving its halves again and again."""
    side = len(rows)
    zipped = [lane for n in range(side) for lane in (n, side + n)]
    for _ in range(side.bit_length() - 1):
        pairs = zip(rows[: side // 2], rows[side // 2 :], strict=True)
        rows = [a.shuffle(half, b) for a, b in pairs for half in (zipped[:side], zipped[side:])]
    return rows
