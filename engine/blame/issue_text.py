"""A bug report in Markdown, to paste into an issue. It never has the user's weights or inputs."""

import platform
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from importlib.metadata import PackageNotFoundError

from passbench.engine.blame.reduction import Reduction
from passbench.engine.blame.reproduction import PASS_INPUT, Command, Reproduction
from passbench.engine.ir.private_text import without_weights
from passbench.engine.model.graph import printable
from passbench.engine.pipeline import pass_files
from passbench.engine.storage import toolchains

_PACKAGES = (
    "iree-base-compiler",
    "iree-base-runtime",
    "onnx",
    "onnxruntime",
    "torch",
    "torch-mlir",
    "jaxlib",
    "ai-edge-litert",
    "passbench",
)
_FAULTS = {"mismatch": "Wrong numbers", "error": "Error", "crash": "Crash", "hang": "Hang"}
_OWNERS = {"passbench": "Passbench's own step", pass_files.RUNNER: "a pass of the reporter's"}
# GitHub takes 65,536 characters, and the inputs and the compiler's messages need room too.
_MOST_MLIR = 30_000
_MOST_MLIR_AGAIN = 8_000
_MOST_MESSAGES = 4_000
# All but a few sizes or axes, and an attribute that lists floats.
_LONG_TENSOR = re.compile(r"(?<=dense<)[^>]{80,}")
_FLOAT_LIST = re.compile(r"(?<=\[)[^\[\]]* : b?f\d+, [^\[\]]* : b?f\d+(?=\])")
_RESOURCES = "{-#"


def issue_text(reduction: Reduction, found: Reproduction) -> str:
    """The caller takes out the user's paths."""
    # With `own`, it is what the model with the user's data gave, and may quote that.
    fault = without_weights(reduction.fault.message)[:_MOST_MESSAGES]
    parts = [f"# {_title(reduction, found)}", _block(fault), "\n".join(_facts(reduction, found))]
    if reduction.node_text:
        parts += ["## The op and its attributes", _block(reduction.node_text)]
    reproducer = ["## To reproduce", *_reproducer(reduction, found)]
    pass_input = ["## The pass's input", *_pass_input(reduction, found)]
    parts += reproducer + pass_input if _shows_start(found) else pass_input + reproducer
    said = "\n".join(each.detail or each.message for each in found.diagnostics[:3])
    if said:
        parts += ["## What the compiler says", _block(_without_tensors(said)[:_MOST_MESSAGES])]
    parts += ["## Versions", "\n".join(_versions(reduction))]
    return "\n\n".join(parts) + "\n"


def _title(reduction: Reduction, found: Reproduction) -> str:
    title = f"{_FAULTS[reduction.fault.kind]} for {_code(reduction.op)}"
    steps = found.suspects
    return f"{title} in {_code(steps[0].name)}" if len(steps) == 1 else title


def _facts(reduction: Reduction, found: Reproduction) -> Iterator[str]:
    others = len(reduction.nodes) - 1
    company = f", among {others + 1} nodes that the fault needs" if others else ""
    yield f"- **Op:** {_code(reduction.op)}{company}."
    steps = found.suspects
    if len(steps) == 1:
        owner = _OWNERS.get(steps[0].runner)
        remark = f" That is {owner}, and no part of IREE." if owner else ""
        yield f"- **Pass:** {_code(steps[0].name)}, as the step {_code(steps[0].id)}.{remark}"
    elif steps:
        ends = f"from {_code(steps[0].id)} to {_code(steps[-1].id)}"
        yield f"- **Pass:** one of {len(steps)}, {ends}."
    else:
        yield "- **Pass:** not known."
    if reduction.reference:
        yield f"- **Reference:** {reduction.reference}."
    if reduction.blame and reduction.blame.choices:
        choices = ", ".join(_code(str(choice)) for choice in reduction.blame.choices)
        yield f"- **Needs, in Passbench's pipeline:** {choices}."
    yield f"- **Data:** {reduction.privacy}"


def _reproducer(reduction: Reduction, found: Reproduction) -> Iterator[str]:
    shows_mlir = _shows_start(found)
    if found.too_late_after:
        yield (
            f"{_code(found.mlir_name)} is the IR after {_code(found.too_late_after)}, as IREE's "
            "tools did not show the fault from any earlier IR that was tried. So the commands do "
            f"not run {_code(found.suspects[0].name)}, but compile what has come out of it."
        )
    if shows_mlir:
        yield from _listing(found.mlir_name, found.mlir, reduction, _MOST_MLIR)
    if shows_mlir and _is_whole(found.mlir, reduction, _MOST_MLIR) and found.from_text:
        yield "These commands were run, and show it. They need only that file."
        yield _script(found.from_text)
        return
    if found.confirmed:
        yield "These commands were run, and show it. They need the files of the report's archive."
    else:
        needed = "the data that is left out" if reduction.own else "Passbench and pipeline.toml"
        yield f"These commands were run, and do not show it. It takes {needed}."
    yield _script(found.commands)


def _shows_start(found: Reproduction) -> bool:
    """The pass's input takes the place of IR that has the fault in it already."""
    return bool(found.mlir) and not (found.too_late_after and found.pass_input.mlir)


def _pass_input(reduction: Reduction, found: Reproduction) -> Iterator[str]:
    given = found.pass_input
    if not given.mlir:
        yield f"There is none to show. {given.obstacle}"
        return
    first = found.suspects[0]
    which = ", the first of those passes" if len(found.suspects) > 1 else ""
    yield f"{_code(PASS_INPUT)} is the IR that goes into {_code(first.name)}{which}."
    if _shows_start(found) and given.mlir.strip() == found.mlir.strip():
        yield f"It is the same as {_code(found.mlir_name)}."
    else:
        room = _MOST_MLIR_AGAIN if _shows_start(found) else _MOST_MLIR
        yield from _listing(PASS_INPUT, given.mlir, reduction, room)
    if given.command:
        yield "This command runs the pass alone."
        yield _script([list(given.command)])


def _is_whole(mlir: str, reduction: Reduction, room: int) -> bool:
    return not reduction.held and len(mlir) <= room


def _listing(name: str, mlir: str, reduction: Reduction, room: int) -> Iterator[str]:
    if _is_whole(mlir, reduction, room):
        yield f"{_code(name)}:"
        yield _block(mlir, "mlir")
        return
    shown = _without_tensors(mlir)
    end = ", as far as it fits" if len(shown) > room else ""
    yield f"{_code(name)}, without its weights{end}:"
    yield _block(shown[:room], "mlir")


def _versions(reduction: Reduction) -> Iterator[str]:
    for name in _PACKAGES:
        with suppress(PackageNotFoundError):
            yield f"- {name} {toolchains.version_of(reduction.recipe.compiler, name)}"
    yield f"- Python {platform.python_version()} on {platform.platform()}"


def _without_tensors(mlir: str) -> str:
    text = _LONG_TENSOR.sub("...", mlir.partition(_RESOURCES)[0])
    return "\n".join(map(without_weights, _FLOAT_LIST.sub("...", text).split("\n")))


def _script(commands: list[Command]) -> str:
    """Each flag starts a line."""
    lines = []
    for program, *words in commands:
        line = program
        for word in words:
            line += " \\\n  " if word.startswith("-") else " "
            line += shlex.quote(word)
        lines.append(line)
    return _block("\n".join(lines), "sh")


def _block(text: str, language: str = "") -> str:
    fence = _backticks_around(text, least=3)
    return f"{fence}{language}\n{text.strip()}\n{fence}"


def _code(text: str) -> str:
    ticks = _backticks_around(text, least=1)
    space = " " if len(ticks) > 1 else ""
    return f"{ticks}{space}{printable(text)}{space}{ticks}"


def _backticks_around(text: str, least: int) -> str:
    """More than it has in a row, so that a name from a model stays text."""
    longest = max(map(len, re.findall("`+", text)), default=0)
    return "`" * max(longest + 1, least)
