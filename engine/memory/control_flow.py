"""Follows the calls, loops and branches of a module's host code. For workers.

It knows the numbers that follow from the inputs' shapes, and nothing that a kernel computes.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from passbench.engine.memory.host_values import (
    Offset,
    Resource,
    Value,
    either,
    in_any_round,
    slices_in,
)
from passbench.engine.memory.ledger import Ledger
from passbench.engine.memory.plan import Bound
from passbench.engine.memory.scalars import evaluate, number_in

Handler = Callable[[Any, list[Value]], Sequence[Value]]

# Enough for a value that changes to make those unknown that depend on it.
_ROUNDS_TRIED = 3
# After this many ops, each loop is taken for one whose count is unknown.
_MOST_OPS = 100_000
_BRANCHES = "A branch depends on the data. The plan shows its sides one after the other."
_ONE_PATH = "A jump between blocks depends on the data. The plan follows one path."
_FREED_LATE = "The runtime may free what a loop carries a few rounds late."
_UNCOUNTED = "A loop's count of rounds depends on the data, or is too large to follow."


def line_of(op: Any) -> int:
    return int(getattr(op.location, "start_line", 0))


class Interpreter:
    """`handlers` gives the results of an op, by its name. Any other op's are unknown."""

    def __init__(self, functions: Mapping[str, Any], ledger: Ledger) -> None:
        self.handlers: dict[str, Handler] = {
            "arith.constant": lambda op, _: [number_in(op.attributes["value"])],
            "arith.addi": self._add,
            "arith.select": _select,
            "util.assume.int": lambda _, operands: operands,
            "util.call": self._call,
            "scf.for": self._for,
            "scf.while": self._while,
            "scf.if": self._if,
            "scf.index_switch": self._switch,
        }
        self._functions = functions
        self._ledger = ledger
        self._values: dict[Any, Value] = {}
        self._calls: list[Any] = []
        self._ops_run = 0

    def site_of(self, op: Any) -> tuple[int, ...]:
        return tuple(line_of(each) for each in (*self._calls, op))

    def run(self, region: Any, arguments: Sequence[Value] = ()) -> list[Value]:
        """The operands of the op that leaves the region."""
        block = region.blocks[0]
        visits = Counter[Any]()
        while True:
            visits[block] += 1
            self._bind(block.arguments, arguments)
            operands: list[Value] = []
            for view in block:
                op = view.operation
                operands = [self._values.get(each) for each in op.operands]
                self._bind(op.results, self._results_of(op, operands))
            if not len(op.successors):
                return operands
            jump = self._jump(op, operands, visits)
            if jump is None:
                return []
            block, arguments = jump

    def _bind(self, names: Any, values: Sequence[Value]) -> None:
        for number, name in enumerate(names):
            self._values[name] = values[number] if number < len(values) else None

    def _results_of(self, op: Any, operands: list[Value]) -> Sequence[Value]:
        self._ops_run += 1
        return self.handlers.get(op.name, self._other)(op, operands)

    def _other(self, op: Any, operands: list[Value]) -> Sequence[Value]:
        numbers = [each for each in operands if isinstance(each, int | float)]
        if any(str(type).startswith("!stream.resource") for type in op.results.types):
            self._not_followed(op.name)
        elif operands and len(numbers) == len(operands):
            return [evaluate(op, numbers)]
        return []

    def _not_followed(self, name: str) -> None:
        self._ledger.doubt(f"The plan does not know what {name} allocates.", Bound.AT_LEAST)

    def _add(self, op: Any, operands: list[Value]) -> Sequence[Value]:
        offsets = [each for each in operands if isinstance(each, Offset)]
        return offsets or self._other(op, operands)

    def _call(self, op: Any, operands: list[Value]) -> Sequence[Value]:
        name = op.attributes["callee"].value
        body = self._functions[name].regions[0]
        if not len(body.blocks) or op in self._calls:
            self._not_followed(f"a call of @{name}")
            return []
        self._calls.append(op)
        results = self.run(body, operands)
        self._calls.pop()
        return results

    def _for(self, op: Any, operands: list[Value]) -> Sequence[Value]:
        start, stop, step, *carried = operands

        def test(values: list[Value]) -> list[Value]:
            index = values[0]
            goes_on = index < stop if isinstance(index, int) and isinstance(stop, int) else None
            return [goes_on, *values]

        def body(values: list[Value]) -> list[Value]:
            index = values[0]
            following = index + step if isinstance(index, int) and isinstance(step, int) else None
            return [following, *self.run(op.regions[0], values)]

        return self._loop(test, body, [start, *carried])[1:]

    def _while(self, op: Any, operands: list[Value]) -> Sequence[Value]:
        before, after = op.regions
        return self._loop(
            lambda values: self.run(before, values),
            lambda values: self.run(after, values),
            operands,
        )

    def _loop(
        self,
        test: Callable[[list[Value]], list[Value]],
        body: Callable[[list[Value]], list[Value]],
        carried: list[Value],
    ) -> list[Value]:
        """`test` gives the condition, and then the values for the `body` or for after the loop."""
        start = self._ledger.now
        tried = 0
        while True:
            goes_on, *values = test(carried)
            if goes_on == 0 or tried == _ROUNDS_TRIED:
                break
            following = body(values)
            if tried or goes_on is None or self._ops_run > _MOST_OPS:
                tried += 1
                following = list(map(in_any_round, carried, following))
            if any(self._ledger.is_newer(each.block, start) for each in slices_in(*following)):
                self._ledger.doubt(_FREED_LATE, Bound.AT_LEAST)
            carried = following
        if tried:
            # A size that differs by round is unknown by now, so this alone leaves the peak exact.
            self._ledger.doubt(_UNCOUNTED, Bound.EXACT)
            self._ledger.lose_count_since(start)
        return values

    def _if(self, op: Any, operands: list[Value]) -> Sequence[Value]:
        if operands[0] is None:
            return self._any_of(list(op.regions))
        return self._side(op.regions[0 if operands[0] else 1])

    def _switch(self, op: Any, operands: list[Value]) -> Sequence[Value]:
        if operands[0] is None:
            return self._any_of(list(op.regions))
        default, *regions = op.regions
        by_case = dict(zip(op.attributes["cases"], regions, strict=True))
        return self._side(by_case.get(operands[0], default))

    def _side(self, region: Any) -> list[Value]:
        return self.run(region) if len(region.blocks) else []

    def _any_of(self, regions: list[Any]) -> list[Value]:
        start = self._ledger.now
        results = self._side(regions[0])
        for region in regions[1:]:
            pairs = zip(results, self._side(region), strict=False)
            results = [self._without_twins(either(*pair), start) for pair in pairs]
        if self._ledger.now > start:
            self._ledger.doubt(_BRANCHES, Bound.AT_MOST)
        return results

    def _without_twins(self, result: Value, start: int) -> Value:
        """Only one side runs, so of the buffers that they make for a result, the largest counts."""
        if not isinstance(result, Resource):
            return result
        made = [each for each in slices_in(result) if self._ledger.is_newer(each.block, start)]
        made.sort(key=lambda each: (each.block.size is None, each.block.size))
        return replace(result, slices=tuple(s for s in result.slices if s not in made[:-1]))

    def _jump(
        self, op: Any, operands: list[Value], visits: Counter[Any]
    ) -> tuple[Any, list[Value]] | None:
        """The next block with its arguments, or None if the path cannot be followed further."""
        if op.name == "cf.br":
            choices = [(op.successors[0], operands)]
        elif op.name == "cf.cond_br":
            condition, *passed = operands
            count = len(op.successors[0].arguments)
            choices = [(op.successors[0], passed[:count]), (op.successors[1], passed[count:])]
            if condition is not None:
                choices = [choices[0 if condition else 1]]
        else:
            choices = [(block, []) for block in op.successors]
        block, arguments = min(choices, key=lambda choice: visits[choice[0]])
        is_endless = self._ops_run > _MOST_OPS and visits[block] >= _ROUNDS_TRIED
        if len(choices) > 1 or is_endless:
            self._ledger.doubt(_ONE_PATH, Bound.WORST_AT_LEAST)
        return None if is_endless else (block, arguments)


def _select(op: Any, operands: list[Value]) -> Sequence[Value]:
    condition, if_true, if_false = operands
    if condition is None:
        return [either(if_true, if_false)]
    return [if_true if condition else if_false]
