"""Attention in one kernel, which never stores the scores of more than a block of keys.

The operands are [batch, position, head, feature]. A vector's lanes are queries, so the softmax
needs no sum across lanes, and the keys and values are read where they lie.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from passbench.engine.microkernels.code import (
    Buffer,
    Code,
    Index,
    Value,
    ceil_div,
    minimum_of,
    static,
    vector_of,
)
from passbench.engine.microkernels.kernel import Grid, Kernel, Tiles, accumulate, shape_name

# Part of the arithmetic, and so no tile size.
_KEY_BLOCK = 128


class Attention(Kernel):
    """A fourth operand, [batch, head, query, key] or broadcast to that, is added to the scores."""

    def title(self) -> str:
        return f"attention_{shape_name((*self.result, self.operands[1][1]))}"

    def work(self) -> list[Index]:
        features = static(self.operands[0][3]) + static(self.result[3])
        return [2, *self.result[:3], self.operands[1][1], features]

    def default_tiles(self) -> Tiles:
        return {"rows": (6, 6 if static(self.result[3]) > 32 else 4), "unroll": (4,)}

    def grid(self, tiles: Tiles) -> Grid:
        batch, queries, heads, _ = self.result
        return ceil_div(queries, 2 * self.lanes), heads, batch

    def write(
        self, code: Code, inputs: Sequence[Buffer], output: Buffer, at: Grid, tiles: Tiles
    ) -> None:
        width = 2 * self.lanes
        work = _Workgroup(code, inputs, at, width, tiles)
        depth, features = static(self.operands[0][3]), static(self.result[3])
        queries = Buffer.on_stack(code, depth * width)
        scores = Buffer.on_stack(code, (_KEY_BLOCK + tiles["rows"][0]) * width)
        totals = Buffer.on_stack(code, features * width)
        for lane in code.loop(0, width):
            start = work.start_of(inputs[0], work.query(lane))
            for n in code.loop(0, depth):
                queries.store(
                    n * width + lane, inputs[0].item(start + n) * self.attributes["scale"]
                )
        for n in code.loop(0, features):
            totals.store(n * width, work.filled(0))

        def add_block(first: Value, carried: list[Value]) -> list[Value]:
            count = minimum_of(self.operands[1][1] - first, _KEY_BLOCK)
            work.score(queries, scores, first, count)
            maximum, weight, rescale = work.exponentiate(scores, first, count, *carried)
            work.add_values(scores, totals, first, count, rescale)
            return [maximum, weight]

        # A finite start, so that a block whose keys are all masked with -inf adds nothing.
        initial = [work.filled(float(np.finfo(np.float32).min)), work.filled(0)]
        _, weight = code.fold(self.operands[1][1], initial, add_block, _KEY_BLOCK)
        for n in code.loop(0, features):
            totals.store(n * width, totals.load(n * width, width) / weight)
        for lane in code.loop(0, minimum_of(self.result[1] - at[0] * width, width)):
            start = work.start_of(output, at[0] * width + lane)
            for n in code.loop(0, features):
                output.store(start + n, totals.item(n * width + lane))


@dataclass(frozen=True)
class _Workgroup:
    code: Code
    inputs: Sequence[Buffer]
    at: Grid
    width: int
    tiles: Tiles

    def filled(self, number: float) -> Value:
        return self.code.constant(number, vector_of("f32", self.width))

    def query(self, lane: Index) -> Index:
        return minimum_of(self.at[0] * self.width + lane, self.inputs[0].shape[1] - 1)

    def start_of(self, buffer: Buffer, position: Index) -> Index:
        _, length, heads, features = buffer.shape
        return ((self.at[2] * length + position) * heads + self.at[1]) * features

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
            score = scores.load(key * width, width)
            if len(self.inputs) > 3:
                score += self._mask(first + key)
                scores.store(key * width, score)
            return [maximum[0].at_least(score)]

        (maximum,) = self.code.fold(count, [old_maximum], masked)

        def exponentiated(key: Value, total: list[Value]) -> list[Value]:
            weight = (scores.load(key * width, width) - maximum).apply("math.exp")
            scores.store(key * width, weight)
            return [total[0] + weight]

        rescale = (old_maximum - maximum).apply("math.exp")
        return maximum, self.code.fold(count, [old_weight * rescale], exponentiated)[0], rescale

    def _mask(self, key: Index) -> Value:
        mask = self.inputs[3]

        def item(query: Index) -> Value:
            start: Index = 0
            for size, index in zip(mask.shape, (self.at[2], self.at[1], query, key), strict=True):
                if size != 1:
                    start = start * size + index
            return mask.item(start)

        if mask.shape[2] == 1:
            return item(0).broadcast(self.width)
        items = ", ".join(str(item(self.query(lane))) for lane in range(self.width))
        type = vector_of("f32", self.width)
        return self.code.op(f"vector.from_elements {items} : {type}", type)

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
