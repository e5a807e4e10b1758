"""Grows the program that a seed stands for."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from passbench.engine.fuzzing.blocks import Blocks
from passbench.engine.fuzzing.draft import MOST_NODES, Draft, Value
from passbench.engine.fuzzing.generator import Generator, Rejected
from passbench.engine.fuzzing.programs import RUNS, Program

_SHARE_OF_BLOCKS = 0.3
# A call is guessed this often, before another op gets its turn.
_TRIES = 60
_USUAL_NODES = 4
# So many light programs stay below the weights from which a model gets microkernels.
_MOST_LIGHT_BYTES = 8_000
_BALLAST_SIDE = 256


def grown(generator: Generator, seed: int) -> Program:
    """A draft that the framework does not export is followed by another."""
    for attempt in range(1000):
        draft = Draft(generator, seed * 1000 + attempt)
        is_block = draft.chance(_SHARE_OF_BLOCKS)
        if is_block:
            with suppress(Rejected):
                Blocks(draft).draw()
        count = 1 + int(draft.random.expovariate(1 / _USUAL_NODES))
        _add_ops(draft, draft.pick(0, 0, 1) if is_block else min(count, MOST_NODES))
        program = draft.program()
        if program.inputs and generator.can_write(program):
            weights = sum(array.nbytes for array in program.constants.values())
            is_heavy = weights > _MOST_LIGHT_BYTES or draft.chance(0.8 if is_block else 0.3)
            return replace(program, seed=seed, is_heavy=is_heavy)
    raise RuntimeError(f"No program grows from the seed {seed}.")


def ballast(generator: Generator) -> Program:
    """A product with the weights that a model needs to get microkernels."""
    draft = Draft(generator, 0)
    numbers = draft.numbers
    x = draft.given([numbers.random((1, _BALLAST_SIDE), np.float32) for _ in range(RUNS)])
    weights = draft.constant(numbers.random((_BALLAST_SIDE, _BALLAST_SIDE), np.float32))
    generator.layers(draft).matmul(x, weights)
    return draft.program()


def _add_ops(draft: Draft, count: int) -> None:
    ops = draft.generator.ops()
    goal = min(len(draft.nodes) + count, MOST_NODES)
    for _ in range(4 * count):
        if len(draft.nodes) < goal:
            _add_op(draft, draft.pick(*ops))


def _add_op(draft: Draft, op: str) -> None:
    """On the latest values at first. An op that takes none of them gets an input of its own."""
    for attempt in range(_TRIES):
        with suppress(Rejected):
            is_joined = draft.flowing and attempt < _TRIES // 3
            x = _recent_value(draft) if is_joined else _new_input(draft)
            draft.generator.draw(draft, op, x)
            return


def _recent_value(draft: Draft) -> Value:
    back = int(draft.random.expovariate(0.7))
    return draft.flowing[-1 - back % len(draft.flowing)]


def _new_input(draft: Draft) -> Value:
    shape = draft.shape(draft.pick(0, 1, 2, 2, 3, 3, 3, 4, 4, 4, 5))
    return draft.tensor(shape, draft.pick(*draft.generator.dtypes))
