"""A bug report in Markdown, to paste into an issue. It never has the user's weights or inputs."""

import platform
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from importlib.metadata import PackageNotFoundError

from passbench.engine.blame.reduction import Reduction
from passbench.engine.blame.reproduction import Command, Reproduction
from passbench.engine.checks.faults import RUN
from passbench.engine.ir.private_text import without_weights
from passbench.engine.model.graph import printable
from passbench.engine.pipeline import pass_files
from passbench.engine.pipeline.steps import Step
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
    parts += ["## To reproduce", *_reproducer(reduction, found)]
    said = "\n".join(each.detail or each.message for each in found.diagnostics[:3])
    if said:
        parts += ["## What the compiler says", _block(_without_tensors(said)[:_MOST_MESSAGES])]
    parts += ["## Versions", "\n".join(_versions(reduction))]
    return "\n\n".join(parts) + "\n"


def _title(reduction: Reduction, found: Reproduction) -> str:
    title = f"{_FAULTS[reduction.fault.kind]} for {_code(reduction.op)}"
    steps = _suspects(reduction, found)
    return f"{title} in {_code(steps[0].name)}" if len(steps) == 1 else title


def _suspects(reduction: Reduction, found: Reproduction) -> list[Step]:
    if reduction.fault.stage != RUN:
        ids: tuple[str, ...] = (reduction.fault.stage,)
    else:
        ids = reduction.blame.steps.ids if reduction.blame and reduction.blame.steps else ()
    return [step for step in found.steps if step.id in ids]


def _facts(reduction: Reduction, found: Reproduction) -> Iterator[str]:
    others = len(reduction.nodes) - 1
    company = f", among {others + 1} nodes that the fault needs" if others else ""
    yield f"- **Op:** {_code(reduction.op)}{company}."
    steps = _suspects(reduction, found)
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
    is_whole = bool(found.mlir) and not reduction.held and len(found.mlir) <= _MOST_MLIR
    if is_whole:
        yield f"{_code(found.mlir_name)}:"
        yield _block(found.mlir, "mlir")
    elif found.mlir:
        shown = _without_tensors(found.mlir)
        end = ", as far as it fits" if len(shown) > _MOST_MLIR else ""
        yield f"{_code(found.mlir_name)}, without its weights{end}:"
        yield _block(shown[:_MOST_MLIR], "mlir")
    if is_whole and found.from_text:
        yield "These commands were run, and show it. They need only that file."
        yield _script(found.from_text)
        return
    if found.confirmed:
        yield "These commands were run, and show it. They need the files of the report's archive."
    else:
        needed = "the data that is left out" if reduction.own else "Passbench and pipeline.toml"
        yield f"These commands were run, and do not show it. It takes {needed}."
    yield _script(found.commands)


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
