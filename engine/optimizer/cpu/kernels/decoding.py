"""Attention for one new token, which reads each key and value of the cache once.

The keys are shared out in parts. For each part and head, the first kernel gives the weighted sum of
its values, then a vector of its greatest score, and then one that adds up to its weights.
"""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from passbench.engine.optimizer.cpu.kernels.rotary import rotated
from passbench.engine.optimizer.cpu.kernels.vectors import (
    VectorKernel,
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
from passbench.engine.optimizer.emit.kernel import Grid, Tiles, shape_name
from passbench.engine.optimizer.emit.types import Vector

# Part of the arithmetic, and so no tile size.
PARTS = 8
_CACHE_LINE_FLOATS = 16
_LOWEST = float(np.finfo(np.float32).min)


@dataclass(frozen=True, kw_only=True)
class PartsOfAttention(VectorKernel):
    """It takes the token's queries, keys, values and position, and the caches that it adds them to.

    With cosines and sines after those, it turns the queries and keys first.
    """

    scale: float
    softcap: float
    window: int

    def title(self) -> str:
        return f"cached_attention_{shape_name((*self.operands[0][2:], self.operands[4][1]))}"

    def grid(self, tiles: Tiles) -> Grid:
        return PARTS, 1, 1

    def write(
        self, code: Code, inputs: Sequence[Buffer], output: Buffer, at: Grid, tiles: Tiles
    ) -> None:
        (heads, features), lanes = map(static, self.operands[0][2:]), self.lanes
        position = inputs[3].item(0).convert("arith.index_cast", "index")
        position = position.apply("arith.minui", static(self.operands[4][1]) - 1)
        first, end = self._keys_of(at[0], position)
        self._prefetch(inputs, first * self._stride, minimum_of(first + lanes, end) * self._stride)
        for holds_new in code.branch((position - first).below(end - first)):
            if holds_new:
                self._add_to_cache(inputs, position)
        queries = Buffer.on_stack(code, heads * features)
        for head in code.loop(0, heads):
            for n, each in enumerate(self._head(inputs, 0, head)):
                queries.store(head * features + n * lanes, each * self.scale)
            state = (at[0] * heads + head) * self.result[2]
            for n in range(0, features + 2 * lanes, lanes):
                start = _LOWEST if n == features else 0
                output.store(state + n, code.constant(start, Vector("f32", lanes)))
        share = math.ceil(lanes * self._stride / heads / _CACHE_LINE_FLOATS) * _CACHE_LINE_FLOATS
        for block in code.loop(first, end, lanes):
            for head in code.loop(0, heads):
                ahead = (block + lanes) * self._stride + head * share
                self._prefetch(inputs, ahead, minimum_of(ahead + share, end * self._stride))
                state = (at[0] * heads + head) * self.result[2]
                self._add_block(inputs, queries, head, (block, end), (output, state))

    @property
    def _stride(self) -> int:
        """The floats that a token has in each cache."""
        return math.prod(map(static, self.operands[1][2:]))

    def _keys_of(self, part: Index, position: Value) -> tuple[Value, Value]:
        """The first, and the one after the last."""
        end = position + 1
        start = (end - self.window).maximum(0) if self.window else end.like(0)
        each = ceil_div(end - start, PARTS * self.lanes) * self.lanes
        first = (start + part * each).minimum(end)
        return first, (first + each).minimum(end)

    def _head(self, inputs: Sequence[Buffer], number: int, head: Value) -> list[Value]:
        """Its vectors in the operand of that number."""
        x, features = inputs[number], static(self.operands[0][3])
        if number < 2 and len(inputs) > 6:
            return rotated(x, head * features, inputs[6:], 0, self.lanes)
        return [x.load(head * features + n, self.lanes) for n in range(0, features, self.lanes)]

    def _add_to_cache(self, inputs: Sequence[Buffer], position: Value) -> None:
        for head in position.code.loop(0, self.operands[1][2]):
            start = position * self._stride + head * self.operands[1][3]
            for number, cache in ((1, inputs[4]), (2, inputs[5])):
                for n, each in enumerate(self._head(inputs, number, head)):
                    cache.store(start + n * self.lanes, each)

    def _prefetch(self, inputs: Sequence[Buffer], start: Index, stop: Index) -> None:
        for place in inputs[0].memory.code.loop(start, stop, _CACHE_LINE_FLOATS):
            inputs[4].prefetch(place)
            inputs[5].prefetch(place)

    def _add_block(
        self,
        inputs: Sequence[Buffer],
        queries: Buffer,
        head: Value,
        keys: tuple[Value, Value],
        state: tuple[Buffer, Index],
    ) -> None:
        """A key for each lane, from the first of `keys`. Those from the second on do not count."""
        (first, end), (output, at), lanes, code = keys, state, self.lanes, head.code
        heads, features = map(static, self.operands[0][2:])
        within = head // (heads // static(self.operands[1][2])) * features
        starts = [(first + n).minimum(end - 1) * self._stride + within for n in range(lanes)]
        zeros = [code.constant(0, Vector("f32", lanes))] * lanes

        def add_products(feature: Value, sums: list[Value]) -> list[Value]:
            query = queries.load(head * features + feature, lanes)
            keys = (inputs[4].load(start + feature, lanes) for start in starts)
            return [query.fma(*pair) for pair in zip(keys, sums, strict=True)]

        scores = _totals(code.fold(features, zeros, add_products, lanes))
        scores = capped(scores, self.softcap)
        flags = Vector("i1", lanes)
        is_real = code.op(f"vector.create_mask {end - first} : {flags}", flags)
        scores = is_real.select(scores, -math.inf)
        old_maximum = output.load(at + features, lanes)
        maximum = old_maximum.at_least(scores.reduce("maxnumf").broadcast(lanes))
        weights, rescale = exp_up_to_zero(scores - maximum), exp_up_to_zero(old_maximum - maximum)
        output.store(at + features, maximum)
        total = at + (features + lanes)
        output.store(total, output.load(total, lanes).fma(rescale, weights))
        each_weight = [weights.shuffle([n] * lanes) for n in range(lanes)]
        for feature in code.loop(0, features, lanes):
            sums = output.load(at + feature, lanes) * rescale
            for weight, start in zip(each_weight, starts, strict=True):
                sums = weight.fma(inputs[5].load(start + feature, lanes), sums)
            output.store(at + feature, sums)


class SumOfParts(VectorKernel):
    def title(self) -> str:
        return f"cached_attention_sum_{shape_name(self.result[2:])}"

    def grid(self, tiles: Tiles) -> Grid:
        return 1, 1, 1

    def write(
        self, code: Code, inputs: Sequence[Buffer], output: Buffer, at: Grid, tiles: Tiles
    ) -> None:
        (parts,), (heads, features), lanes = inputs, map(static, self.result[2:]), self.lanes
        for head in code.loop(0, heads):
            starts = [(part * heads + head) * parts.shape[2] for part in range(PARTS)]
            maxima = [parts.load(start + features, lanes) for start in starts]
            maximum = functools.reduce(Value.at_least, maxima)
            factors = [exp_up_to_zero(each - maximum) for each in maxima]

            total = _weighted(parts, starts, factors, features + lanes)
            total = total.reduce("add").broadcast(lanes)
            for feature in code.loop(0, features, lanes):
                sums = _weighted(parts, starts, factors, feature)
                output.store(head * features + feature, sums / total)


def _weighted(parts: Buffer, starts: Sequence[Index], factors: list[Value], offset: Index) -> Value:
    total = factors[0].like(0)
    for start, factor in zip(starts, factors, strict=True):
        total = factor.fma(parts.load(start + offset, factor.width), total)
    return total


def _totals(vectors: list[Value]) -> Value:
    """In each lane, the sum of the lanes of the vector with that number."""
    lanes = len(vectors)
    while len(vectors) > 1:
        pairs = zip(vectors[::2], vectors[1::2], strict=True)
        evens, odds = range(0, 2 * lanes, 2), range(1, 2 * lanes, 2)
        vectors = [a.shuffle(evens, b) + a.shuffle(odds, b) for a, b in pairs]
    return vectors[0]
