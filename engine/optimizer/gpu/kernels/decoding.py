"""Attention for one new token, on the cache in place.

Each head's earlier keys are shared out in parts. The token itself is one more, whose workgroup also
adds it to the cache, where no other reads it. For each part, the first kernel gives the weighted
sum of its values, and then its greatest score and the sum of its weights.
"""

import functools
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from passbench.engine.optimizer.emit.code import Index, Value, ceil_div, product, static
from passbench.engine.optimizer.emit.epilogue import Place
from passbench.engine.optimizer.emit.functions import capped
from passbench.engine.optimizer.emit.kernel import Tiles, shape_name
from passbench.engine.optimizer.emit.types import QUAD, Vector
from passbench.engine.optimizer.gpu.kernels.flat import FlatKernel
from passbench.engine.optimizer.gpu.kernels.memory import GpuBuffer, lanes_for
from passbench.engine.optimizer.gpu.kernels.rotary import turned
from passbench.engine.optimizer.gpu.kernels.threads import (
    MULTIPROCESSORS,
    GpuKernel,
    Thread,
    power_of_two_from,
)

# The floats after a part's values. Two are used.
STATISTICS = QUAD
_THREADS = 128
_MOST_KEYS_IN_A_PART = 1024
_LOWEST = float(np.finfo(np.float32).min)


def parts_for(heads: int, context: int) -> int:
    """Those of each head, with the token's own."""
    return max(math.ceil(MULTIPROCESSORS / heads), math.ceil(context / _MOST_KEYS_IN_A_PART)) + 1


@dataclass(frozen=True, kw_only=True)
class PartsOfCache(GpuKernel):
    """It takes the token's queries, keys, values and position, and the caches that it adds them to.

    With cosines and sines after those, it turns the queries and keys first. Its result is
    [heads, parts, features and statistics].
    """

    scale: float
    softcap: float
    window: int

    def title(self) -> str:
        return f"cached_attention_{shape_name((*self.operands[0][2:], self.operands[4][1]))}"

    def lanes_of(self, tensor: int) -> int:
        return 1 if tensor == 3 else self._lanes

    def threads(self, tiles: Tiles) -> int:
        return min(_THREADS, self.limits.threads)

    def workgroups(self, tiles: Tiles) -> Index:
        return self.result[0] * self.result[1]

    def compute(self, thread: Thread, tensors: Sequence[GpuBuffer], tiles: Tiles) -> None:
        code = thread.code
        parts = static(self.result[1])
        head = thread.workgroup // parts
        part = thread.workgroup % parts
        position = tensors[3].item(0).convert("arith.index_cast", "index")
        position = position.apply("arith.minui", static(self.operands[4][1]) - 1)
        query = GpuBuffer.shared(code, self._features // self._lanes, self._lanes)
        work = _Part(self, thread, tensors, query, head // self._sharing * self._features)
        for feature in work.own_features():
            query.store(feature, work.of_token(0, head * self._features, feature) * self.scale)
        thread.barrier()
        for is_old in code.branch(part.below(parts - 1)):
            if is_old:
                work.attend(*self._keys_of(part, position))
            else:
                work.add_token(position, (head % self._sharing).below(1))

    @property
    def _features(self) -> int:
        return static(self.operands[0][3])

    @property
    def _lanes(self) -> int:
        return lanes_for(self._features // 2) if self._features % 2 == 0 else 1

    @property
    def _sharing(self) -> int:
        """The heads of queries for each of keys."""
        return static(self.operands[0][2]) // static(self.operands[1][2])

    @property
    def most_keys(self) -> int:
        return static(ceil_div(self.operands[4][1], static(self.result[1]) - 1))

    def _keys_of(self, part: Value, position: Value) -> tuple[Value, Value]:
        """The first, and how many."""
        start = (position + 1 - self.window).maximum(0) if self.window else position.like(0)
        each = ceil_div(position - start, static(self.result[1]) - 1)
        first = (start + part * each).minimum(position)
        return first, (position - first).minimum(each)


@dataclass(frozen=True)
class _Part:
    """Its head's keys and values start `within` each token's."""

    kernel: PartsOfCache
    thread: Thread
    tensors: Sequence[GpuBuffer]
    query: GpuBuffer
    within: Value

    def own_features(self) -> Iterator[Value]:
        """A loop over the thread's share of a head."""
        lanes = self.query.lanes
        first = self.thread.number * lanes
        return self.thread.code.loop(first, self._features, self.thread.count * lanes)

    def of_token(self, tensor: int, head: Index, feature: Value) -> Value:
        """From its queries, its keys or its values."""
        x = self.tensors[tensor]
        tables = self.tensors[6:-1]
        if tables and tensor < 2:
            return turned(x, head, tables, 0, feature, self.query.lanes)
        return x.load(head + feature, self.query.lanes)

    def add_token(self, position: Value, stores: Value) -> None:
        """Only one of the heads that share its keys `stores` them."""
        code = self.thread.code
        for feature in self.own_features():
            values = self.of_token(2, self.within, feature)
            self.tensors[-1].store(self._start + feature, values)
            with code.when(stores):
                place = self._cached(position) + feature
                self.tensors[4].store(place, self.of_token(1, self.within, feature))
                self.tensors[5].store(place, values)
        with code.when(self.thread.number.below(1)):
            score = self._score(lambda feature: self.of_token(1, self.within, feature))
            self._store_statistics(score, score.like(1))

    def attend(self, first: Value, count: Value) -> None:
        thread = self.thread
        code = thread.code
        lanes = self.query.lanes
        weights = GpuBuffer.shared(code, self.kernel.most_keys, lanes=1)

        def add_score(key: Value, greatest: list[Value]) -> list[Value]:
            start = self._cached(first + key)
            score = self._score(lambda feature: self.tensors[4].load(start + feature, lanes))
            weights.put(key, score)
            return [greatest[0].at_least(score)]

        lowest = [code.constant(_LOWEST, "f32")]
        (greatest,) = code.fold(count, lowest, add_score, thread.count, thread.number)
        greatest = thread.total(greatest, thread.count, Value.at_least)

        def add_weight(key: Value, total: list[Value]) -> list[Value]:
            weight = (weights.item(key) - greatest).apply("math.exp")
            weights.put(key, weight)
            return [total[0] + weight]

        zero = [code.constant(0, "f32")]
        (total,) = code.fold(count, zero, add_weight, thread.count, thread.number)
        # Behind its barrier, all weights can be read too.
        total = thread.total(total, thread.count, operator.add)
        with code.when(thread.number.below(1)):
            self._store_statistics(greatest, total)
        self._store_values(weights, first, count)

    @property
    def _features(self) -> int:
        return static(self.query.shape[0])

    @property
    def _start(self) -> Index:
        """That of its result."""
        return self.thread.workgroup * self.tensors[-1].shape[2]

    def _cached(self, position: Value) -> Value:
        return position * product(self.tensors[4].shape[2:]) + self.within

    def _score(self, key_at: Callable[[Value], Value]) -> Value:
        code = self.thread.code
        lanes = self.query.lanes

        def add(feature: Value, sums: list[Value]) -> list[Value]:
            return [self.query.load(feature, lanes).fma(key_at(feature), sums[0])]

        (sums,) = code.fold(self._features, [code.constant(0, Vector("f32", lanes))], add, lanes)
        score = functools.reduce(operator.add, map(sums.lane, range(lanes)))
        return capped(score, self.kernel.softcap)

    def _store_statistics(self, greatest: Value, total: Value) -> None:
        both = self.thread.code.vector([greatest, total, total, total])
        self.tensors[-1].store(self._start + self._features, both)

    def _store_values(self, weights: GpuBuffer, first: Value, count: Value) -> None:
        """The threads stand across the features, and in slices along the keys."""
        thread = self.thread
        code = thread.code
        lanes = self.query.lanes
        across = min(power_of_two_from(self._features // lanes), thread.count)
        slices = thread.count // across
        sums = GpuBuffer.shared(code, slices * self._features // lanes, lanes)
        part = thread.number // across
        for feature in code.loop(thread.number % across * lanes, self._features, across * lanes):

            def add(key: Value, before: list[Value], feature: Value = feature) -> list[Value]:
                values = self.tensors[5].load(self._cached(first + key) + feature, lanes)
                return [weights.item(key).broadcast(lanes).fma(values, before[0])]

            (own,) = code.fold(count, [code.constant(0, Vector("f32", lanes))], add, slices, part)
            sums.store(part * self._features + feature, own)
        thread.barrier()
        for feature in self.own_features():
            parts = (sums.load(feature + n * self._features, lanes) for n in range(slices))
            self.tensors[-1].store(self._start + feature, functools.reduce(operator.add, parts))


class MergedParts(FlatKernel):
    def title(self) -> str:
        return f"cached_attention_sum_{shape_name(self.result[2:])}"

    def lanes_of(self, tensor: int) -> int:
        return super().lanes_of(tensor) if tensor else 1

    def compute_at(self, tensors: Sequence[GpuBuffer], place: Place, tiles: Tiles) -> None:
        parts, output = tensors
        code = parts.memory.code
        _, count, length = parts.shape
        features = place.features
        first = place.position // features * count * length

        def add_score(part: Value, greatest: list[Value]) -> list[Value]:
            return [greatest[0].at_least(parts.item(first + part * length + features))]

        (greatest,) = code.fold(count, [code.constant(_LOWEST, "f32")], add_score)

        def add_part(part: Value, before: list[Value]) -> list[Value]:
            start = first + part * length
            factor = (parts.item(start + features) - greatest).apply("math.exp")
            values = parts.load(start + place.channel, self._lanes)
            total = factor * parts.item(start + features + 1) + before[1]
            return [factor.broadcast(self._lanes).fma(values, before[0]), total]

        zeros = [code.constant(0, Vector("f32", self._lanes)), code.constant(0, "f32")]
        sums, total = code.fold(count, zeros, add_part)
        output.store(place.position, sums / total.broadcast(self._lanes))
