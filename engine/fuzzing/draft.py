"""A program that grows op by op. The framework computes each op as it is added."""

import math
import random
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from passbench.engine.fuzzing import conditioning, tensors
from passbench.engine.fuzzing.generator import Generator, Rejected
from passbench.engine.fuzzing.programs import RUNS, Node, Program, Ref, Shape, Size, shape_of
from passbench.engine.model.arrays import Array
from passbench.engine.model.values import precision_of

MOST_NODES = 30
_MOST_ELEMENTS = 300_000
_MOST_AXES = 6

T = TypeVar("T")


@dataclass(frozen=True)
class Value(Ref):
    """A tensor, with its array in each run.

    Each of its `shadows` has the same under other rounding errors. `floats` are the types that it
    has been computed in.
    """

    arrays: tuple[Array, ...]
    shadows: tuple[tuple[Array, ...], ...]
    floats: frozenset[str]
    is_constant: bool = False

    @property
    def shape(self) -> Shape:
        return shape_of(self.arrays)

    @property
    def rank(self) -> int:
        return self.arrays[0].ndim

    @property
    def dtype(self) -> str:
        return self.arrays[0].dtype.name


class Draft:
    """`flowing` has the values that further ops may take: inputs and results, the latest last."""

    def __init__(self, generator: Generator, seed: int) -> None:
        self.generator = generator
        self.random = random.Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.flowing: list[Value] = []
        self.nodes: list[Node] = []
        self._seed = seed
        self._values: dict[str, Value] = {}
        self._kept: set[str] = set()
        self._dynamic = tensors.dynamic_sizes(self.random, generator.least_size)

    def pick(self, *choices: T) -> T:
        return self.random.choice(choices)

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def size(self) -> Size:
        return self.shape(1)[0]

    def length(self) -> Size:
        """That of a batch or a sequence, which is mostly dynamic if any size is."""
        return self.pick(*self._dynamic) if self._dynamic and self.chance(0.7) else self.size()

    def shape(self, rank: int) -> Shape:
        return tensors.shape(self.random, rank, self._dynamic)

    def tensor(self, shape: Shape, dtype: str, *, constant: bool = False) -> Value:
        """With values at random. One with a dynamic size is an input in any case."""
        self._check_size(shape)
        spread = tensors.spread(self.random, dtype)
        arrays = [spread(self.numbers, lengths) for lengths in tensors.by_run(shape)]
        return self.given(arrays, constant=constant)

    def given(self, arrays: Sequence[Array], *, constant: bool = False) -> Value:
        """An input with an array for each run, or a constant with the first if they allow that."""
        if constant and len({array.shape for array in arrays}) == 1:
            return self.constant(arrays[0])
        return self._leaf(f"x{len(self._values)}", tuple(arrays), is_constant=False)

    def constant(self, array: Any, dtype: str | None = None) -> Value:
        arrays = (np.asarray(array, dtype),) * RUNS
        return self._leaf(f"w{len(self._values)}", arrays, is_constant=True)

    def keep(self, value: Value) -> None:
        """It becomes an output, even if an op takes it."""
        self._kept.add(value.name)

    def add(self, op: str, *arguments: Any, results: int = 1, **attributes: Any) -> list[Value]:
        """Raises Rejected unless the framework gives a well-defined result in every run.

        Only a format whose files declare them needs the number of `results`.
        """
        names = tuple(f"v{len(self._values) + number}" for number in range(results))
        return self.replay(Node(op, _plain(arguments), _plain(attributes), names), renames=True)

    def replay(self, node: Node, *, renames: bool = False) -> list[Value]:
        """As `add`, for a node whose operands the draft has."""
        if len(self.nodes) >= MOST_NODES:
            raise Rejected
        operands = [self._values[name] for name in node.operands]
        runs = [self._evaluated(node, {x.name: x.arrays[n] for x in operands}) for n in range(RUNS)]
        if renames:
            names = (f"v{len(self._values) + number}" for number in range(len(runs[0])))
            node = replace(node, results=tuple(names))
        if any(len(results) != len(node.results) for results in runs):
            raise Rejected
        shadows = [self._shadow(node, operands, number) for number in range(conditioning.SHADOWS)]
        floats = frozenset[str]().union(*(operand.floats for operand in operands))
        results = []
        for place, name in enumerate(node.results):
            arrays = tuple(results[place] for results in runs)
            if len({array.ndim for array in arrays}) > 1:
                raise Rejected
            own = floats | _float_types(arrays[0])
            moved = tuple(tuple(results[place] for results in shadow) for shadow in shadows)
            conditioning.require_stable(arrays, moved, own)
            results.append(Value(name, arrays, moved, own))
        self.nodes.append(node)
        self._values.update((value.name, value) for value in results)
        self.flowing += results
        return results

    def start_from(self, program: Program) -> None:
        """Takes its inputs and constants, under their names."""
        for name, arrays in program.inputs.items():
            self._leaf(name, arrays, is_constant=False)
        for name, array in program.constants.items():
            self._leaf(name, (array,) * RUNS, is_constant=True)

    def program(self) -> Program:
        """Without the inputs and constants of the calls that were rejected."""
        used = dict.fromkeys(name for node in self.nodes for name in node.operands)
        made = [name for node in self.nodes for name in node.results]
        leaves = [self._values[name] for name in used if name not in made]
        return Program(
            self._seed,
            inputs={each.name: each.arrays for each in leaves if not each.is_constant},
            constants={each.name: each.arrays[0] for each in leaves if each.is_constant},
            nodes=tuple(self.nodes),
            outputs=tuple(name for name in made if name not in used or name in self._kept),
        )

    def _leaf(self, name: str, arrays: tuple[Array, ...], *, is_constant: bool) -> Value:
        shadows = tuple(
            arrays if is_constant else tuple(conditioning.nudged(x, name, number) for x in arrays)
            for number in range(conditioning.SHADOWS)
        )
        self._values[name] = Value(name, arrays, shadows, _float_types(arrays[0]), is_constant)
        return self._values[name]

    def _evaluated(self, node: Node, operands: Mapping[str, Array]) -> list[Array]:
        conditioning.require_defined_operands(node, operands)
        try:
            results = self.generator.evaluate(node, operands)
        except Exception as error:
            raise Rejected from error
        for array in results:
            is_known = array.dtype.name in self.generator.dtypes
            if not is_known or array.size > _MOST_ELEMENTS or array.ndim > _MOST_AXES:
                raise Rejected
        conditioning.require_defined_results(operands.values(), results)
        return results

    def _shadow(self, node: Node, operands: list[Value], number: int) -> list[list[Array]]:
        """The node's results in each run, from that shadow of its operands."""
        runs = []
        for run in range(RUNS):
            results = self._evaluated(node, {x.name: x.shadows[number][run] for x in operands})
            if len(results) != len(node.results):
                raise Rejected
            are_exact = all(x.shadows[number][run] is x.arrays[run] for x in operands)
            pairs = zip(conditioning.blurred(node, results, number), node.results, strict=True)
            runs.append([conditioning.nudged(x, name, number, are_exact) for x, name in pairs])
        return runs

    @staticmethod
    def _check_size(shape: Shape) -> None:
        if any(math.prod(lengths) > _MOST_ELEMENTS for lengths in tensors.by_run(shape)):
            raise Rejected


def _float_types(array: Array) -> frozenset[str]:
    return frozenset(filter(precision_of, [array.dtype.name]))


def _plain(argument: Any) -> Any:
    """With a Ref in the place of each Value, which would carry its arrays along."""
    if isinstance(argument, Value):
        return Ref(argument.name)
    if isinstance(argument, list | tuple):
        return type(argument)(map(_plain, argument))
    if isinstance(argument, Mapping):
        return {key: _plain(each) for key, each in argument.items()}
    return argument


def values_like(values: Iterable[Value], shape: Shape, dtype: str) -> list[Value]:
    return [value for value in values if value.shape == shape and value.dtype == dtype]
