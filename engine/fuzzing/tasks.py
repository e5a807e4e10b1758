"""What the worker that has a format's framework does for a campaign."""

import functools
import importlib
from collections.abc import Sequence
from pathlib import Path

from passbench.engine.errors import ModelError, first_line
from passbench.engine.fuzzing import growing, shrinking
from passbench.engine.fuzzing.formats import FORMATS
from passbench.engine.fuzzing.generator import Generator
from passbench.engine.fuzzing.programs import Program
from passbench.engine.jobs.control import Listener
from passbench.engine.model.arrays import Array


@functools.cache
def generator_of(format: str) -> Generator:
    module = importlib.import_module(f"{__package__}.generators.{FORMATS[format].module}")
    generator: Generator = module.GENERATOR
    return generator


def ops(emit: Listener, format: str) -> list[str]:
    return list(generator_of(format).ops())


def grow(emit: Listener, format: str, seed: int) -> Program:
    return growing.grown(generator_of(format), seed)


def ballast(emit: Listener, format: str) -> Program:
    return growing.ballast(generator_of(format))


def write(emit: Listener, format: str, programs: Sequence[Program], path: Path) -> None:
    generator_of(format).write(programs, path)


def outputs(
    emit: Listener, format: str, programs: Sequence[Program], arrays: Sequence[Array]
) -> list[Array]:
    """Those of the model of these programs, for its inputs."""
    remaining, results = iter(arrays), []
    for program in programs:
        inputs = {name: next(remaining) for name in program.inputs}
        try:
            values = shrinking.values_of(generator_of(format), program, inputs)
        except Exception as error:
            raise ModelError(first_line(error)) from error
        results += [values[name] for name in program.outputs]
    return results


def single_nodes(emit: Listener, format: str, program: Program) -> list[Program]:
    return shrinking.single_nodes(generator_of(format), program)


def parts(emit: Listener, format: str, program: Program) -> list[Program]:
    return shrinking.parts(generator_of(format), program)


def with_smaller_tensors(emit: Listener, format: str, program: Program, run: int) -> list[Program]:
    return shrinking.with_smaller_tensors(generator_of(format), program, run)
