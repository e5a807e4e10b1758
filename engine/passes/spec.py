"""The value that describes one of Passbench's own passes."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Protocol

from passbench.engine.compiler.program import Program
from passbench.engine.errors import InputError
from passbench.engine.jobs.tasks import unloaded_modules
from passbench.engine.passes.info import OptionInfo, PassInfo
from passbench.engine.pipeline.options import OFF, ON, option_text
from passbench.engine.pipeline.steps import Step

# The last argument is the worker's Compiler. It raises StepFailed to fail.
Run = Callable[[Step, Program, Any], Program]


class Loop(Protocol):
    """One run of a step that has a body."""

    round: int

    def next_round(self, program: Program) -> bool: ...

    def running(self, step: Step, program: Program) -> AbstractContextManager[Step]:
        """One pass of the body runs in this block, as the step that it gives."""


@dataclass(frozen=True)
class Option:
    """A switch if its default is a bool, and otherwise a whole number or one of `words`."""

    name: str
    default: int
    description: str
    least: int = 0
    choices: tuple[int, ...] = ()
    words: tuple[str, ...] = ()

    @property
    def is_switch(self) -> bool:
        return isinstance(self.default, bool)

    def parse(self, text: str) -> int:
        if self.is_switch:
            if text not in (*ON, *OFF):
                raise InputError(f"{self.name} must be true or false, not '{text}'.")
            return text in ON
        if self.words:
            if text not in self.words:
                raise InputError(
                    f"{self.name} must be one of {', '.join(self.words)}, not '{text}'."
                )
            return self.words.index(text)
        if not text.isdecimal() or int(text) < self.least:
            what = "a positive whole number" if self.least else "a whole number"
            raise InputError(f"{self.name} must be {what}, not '{text}'.")
        if self.choices and int(text) not in self.choices:
            listed = ", ".join(map(str, self.choices))
            raise InputError(f"{self.name} must be one of {listed}, not {text}.")
        return int(text)


@dataclass(frozen=True)
class PassSpec:
    """A pass has `run`, and a step with a body has `loop`.

    With no `options`, the planner fills in a step's options, and they are not checked. Those in
    `from_loop` are handed down by the loop round the pass. An `addable` pass is in the library.
    The planner may add options whose names start with `added_options`, which the pass reads itself.
    """

    name: str
    summary: str
    run: Run | None = None
    options: tuple[Option, ...] | None = None
    from_loop: tuple[Option, ...] = ()
    addable: bool = False
    loop: Callable[[Step, Any], Loop] | None = None
    added_options: tuple[str, ...] = ()

    @property
    def info(self) -> PassInfo:
        options = (
            OptionInfo(
                each.name,
                "value" if each.words else "bool" if each.is_switch else "int",
                each.description,
                each.words,
            )
            for each in self.options or ()
        )
        return PassInfo(self.name, self.summary, tuple(options))

    def step(self, options: Mapping[str, object] | None = None, locked: str = "") -> Step:
        """With the default of each option that is not given."""
        values = {each.name: each.default for each in self.options or ()} | dict(options or {})
        spelled = tuple((name, option_text(value)) for name, value in values.items())
        return Step("", self.name, spelled, runner="passbench", locked=locked)

    def settings(self, step: Step) -> dict[str, int]:
        """The value of each option. Raises InputError for one that is unknown or out of range."""
        declared = {each.name: each for each in (*(self.options or ()), *self.from_loop)}
        settings = {name: option.default for name, option in declared.items()}
        for name, text in step.options:
            if name.startswith(self.added_options):
                continue
            if name not in declared:
                has = f"It has: {', '.join(declared)}." if declared else "It has none."
                raise InputError(f"{step.name} has no option '{name}'. {has}")
            settings[name] = declared[name].parse(text)
        return settings


def specs_among(names: Mapping[str, object]) -> tuple[PassSpec, ...]:
    """Those that a module defines, from its `globals()`."""
    return tuple(value for value in names.values() if isinstance(value, PassSpec))


def passes_in(package: str) -> Callable[..., PassSpec]:
    """Gives what makes the spec of a pass of that package, from PassSpec's fields but `run`.

    Its code is `run` in the file of the pass's name, with _ for -. Only a worker imports that file.
    """

    def spec_of(name: str, summary: str, **fields: Any) -> PassSpec:
        module: Any = unloaded_modules(package)(name.replace("-", "_"))
        return PassSpec(name, summary, module.run, **fields)

    return spec_of
