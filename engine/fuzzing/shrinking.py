"""Smaller programs that may have the same fault: with fewer nodes, or with smaller tensors."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from passbench.engine.fuzzing.draft import Draft
from passbench.engine.fuzzing.generator import Generator, Rejected
from passbench.engine.fuzzing.programs import RUNS, Program, Size, fixed, is_dynamic, shape_of
from passbench.engine.fuzzing.tensors import by_run
from passbench.engine.model.arrays import Array

_DEPTHS = (0, 1, 2, 4, 8)
_MOST_PARTS = 40


def values_of(
    generator: Generator, program: Program, inputs: Mapping[str, Array]
) -> dict[str, Array]:
    return program.compute(inputs, lambda number, node, values: generator.evaluate(node, values))


def single_nodes(generator: Generator, program: Program) -> list[Program]:
    return _parts(generator, program, ({number} for number in range(len(program.nodes))))


def parts(generator: Generator, program: Program) -> list[Program]:
    """Each node with those that lead to it up to some depth, and all nodes but one."""
    numbers = range(len(program.nodes))
    cones = [_cone(program, number, depth) for depth in _DEPTHS for number in numbers]
    others = [set(numbers) - {number} for number in numbers]
    smaller = [each for each in (*cones, *others) if 1 < len(each) < len(numbers)]
    return _parts(generator, program, _spaced(sorted({*map(frozenset, smaller)}, key=_order)))


def with_smaller_tensors(generator: Generator, program: Program, run: int) -> list[Program]:
    """`run` is the one that shows the fault. With its sizes in each run, a program is static."""
    shapes = map(shape_of, (*program.inputs.values(), *_spread_constants(program).values()))
    sizes = list(dict.fromkeys(size for shape in shapes for size in shape))
    changes = [{size: _at_most(size, most) for size in sizes} for most in (2, 3, 8)]
    changes += [{size: _at_most(size, most)} for size in sizes for most in (2, max(size) // 2 + 1)]
    candidates = [_resized(program, change) for change in changes]
    if any(map(is_dynamic, sizes)):
        inputs = {name: (arrays[run],) * RUNS for name, arrays in program.inputs.items()}
        candidates.append(replace(program, inputs=inputs))
    smaller = {each.elements: each for each in candidates if each.elements < program.elements}
    return list(_sound(generator, (smaller[count] for count in sorted(smaller))))


def _parts(generator: Generator, program: Program, kept: Iterable[Iterable[int]]) -> list[Program]:
    runs = [values_of(generator, program, program.inputs_of(run)) for run in range(RUNS)]
    return list(_sound(generator, (_part(program, sorted(each), runs) for each in kept)))


def _part(program: Program, kept: list[int], runs: Sequence[Mapping[str, Array]]) -> Program:
    """What the other nodes have computed becomes an input."""
    nodes = tuple(program.nodes[number] for number in kept)
    made = [name for node in nodes for name in node.results]
    used = dict.fromkeys(name for node in nodes for name in node.operands)
    outer = [name for name in used if name not in made]
    return replace(
        program,
        inputs={
            name: tuple(values[name] for values in runs)
            for name in outer
            if name not in program.constants
        },
        constants={name: program.constants[name] for name in outer if name in program.constants},
        nodes=nodes,
        outputs=tuple(name for name in made if name not in used or name in program.outputs),
    )


def _cone(program: Program, last: int, depth: int) -> set[int]:
    makers = {name: n for n, node in enumerate(program.nodes) for name in node.results}
    cone = {last}
    for _ in range(depth):
        cone |= {makers[x] for n in cone for x in program.nodes[n].operands if x in makers}
    return cone


def _order(numbers: frozenset[int]) -> tuple[int, list[int]]:
    return len(numbers), sorted(numbers)


def _spaced(items: list[frozenset[int]]) -> list[frozenset[int]]:
    return items[:: -(-len(items) // _MOST_PARTS) or 1]


def _spread_constants(program: Program) -> dict[str, tuple[Array, ...]]:
    """Those of int64 hold shapes and axes, and stay as they are."""
    constants = program.constants.items()
    return {name: (array,) * RUNS for name, array in constants if array.dtype.name != "int64"}


def _at_most(size: Size, most: int) -> Size:
    """A dynamic size stays dynamic."""
    if not is_dynamic(size):
        return fixed(min(size[0], most))
    return tuple(min(length, max(most, size[0] + 1)) for length in size)


def _resized(program: Program, sizes: Mapping[Size, Size]) -> Program:
    def cut(arrays: tuple[Array, ...]) -> tuple[Array, ...]:
        shapes = by_run(tuple(sizes.get(size, size) for size in shape_of(arrays)))
        pairs = zip(arrays, shapes, strict=True)
        return tuple(np.array(array[tuple(map(slice, lengths))]) for array, lengths in pairs)

    constants = {name: cut(arrays)[0] for name, arrays in _spread_constants(program).items()}
    inputs = {name: cut(arrays) for name, arrays in program.inputs.items()}
    return replace(program, inputs=inputs, constants={**program.constants, **constants})


def _sound(generator: Generator, programs: Iterable[Program]) -> Iterator[Program]:
    """Those that are as valid and as well-conditioned as a grown one."""
    for program in programs:
        with suppress(Rejected):
            draft = Draft(generator, program.seed)
            draft.start_from(program)
            for node in program.nodes:
                draft.replay(node)
            if program.inputs and generator.can_write(program):
                yield program
