"""A list of passes of the user's own, as `mlir-opt` and its relatives take one."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from passbench.engine.errors import InputError
from passbench.engine.pipeline import harmless
from passbench.engine.pipeline.options import parse_options, split_outside_brackets
from passbench.engine.pipeline.recipe import Recipe
from passbench.engine.pipeline.steps import Step

PHASE = "passes"
_MODULE = "builtin.module"
_NEST = re.compile(r"([\w.]+)\s*\((.*)\)", re.DOTALL)
_PASS = re.compile(r"([\w.-]+)\s*(?:\{(.*)\})?", re.DOTALL)
# These steer the program's input and output, which Passbench handles itself.
_OF_THE_TOOL = re.compile(
    r"mlir-.*|split-input-file|verify-.*|allow-unregistered-dialect|no-implicit-module|o|debug.*"
    r"|emit-bytecode.*|output-split-marker|dump-pass-pipeline"
)


@dataclass(frozen=True)
class PassList:
    """`passes` is a textual pipeline."""

    passes: str
    flags: tuple[str, ...] = ()

    def in_recipe(self, recipe: Recipe) -> Recipe:
        """The edits go, since they were made to other steps."""
        return replace(recipe.unedited(), passes=self.passes, flags=self.flags, route="torch")


def parse_pass_list(text: str) -> PassList:
    """From a textual pipeline, or from a command line or a part of one. Nothing is run."""
    text = text.strip()
    if not re.match(r"(\S*opt(\.exe)?\s.*)?-", text, re.DOTALL):
        own_steps(text := text.strip("'\""))
        return PassList(text)
    try:
        return from_arguments(shlex.split(re.sub(r"\\\r?\n", " ", text)))
    except ValueError as error:
        raise InputError(f"This is no valid command line: {error}.") from error


def from_arguments(words: Sequence[str]) -> PassList:
    """Words that are no options, such as the program and its input, are left out."""
    passes, flags = [], []
    for word, following in zip(words, [*words[1:], ""], strict=True):
        name, equals, value = word.lstrip("-").partition("=")
        if not word.startswith("-") or not name or _OF_THE_TOOL.fullmatch(name):
            continue
        if name in ("pass-pipeline", "p"):
            passes.append(value if equals else following)
        elif _is_flag(name, value):
            flags.append(f"--{name}{equals}{value}")
        else:
            passes.append(f"{name}{{{value}}}" if value else name)
    own_steps(text := ",".join(passes))
    return PassList(text, tuple(flags))


def own_steps(text: str) -> list[Step]:
    """The steps, without ids. A pass outside any op's brackets runs wherever it can."""
    return list(_steps_in(text, None))


def _is_flag(name: str, value: str) -> bool:
    if name in harmless.PASSES:
        return False
    # A pass's options have names.
    has_plain_value = bool(value) and "=" not in value
    if name.endswith(("-configuration-pipeline", "-lowering-pipeline")):
        return False
    return f"--{name}" in harmless.FLAGS or (name.startswith("iree-") and has_plain_value)


def _steps_in(text: str, path: tuple[str, ...] | None) -> Iterator[Step]:
    for item in filter(None, map(str.strip, split_outside_brackets(text, ","))):
        if nest := _NEST.fullmatch(item):
            is_top = path is None and nest[1] in (_MODULE, "any")
            yield from _steps_in(nest[2], () if is_top else (*(path or ()), nest[1]))
        elif found := _PASS.fullmatch(item):
            options = parse_options(" ".join((found[2] or "").split()))
            # An option with no value is a switch.
            options = tuple((key, value.strip("'\"") or "true") for key, value in options)
            anchors = None if path is None else ("/".join(path),) if path else ()
            yield Step("", found[1], options, anchors)
        else:
            raise InputError(f"'{item[:80]}' is neither a pass nor an op with passes in brackets.")
