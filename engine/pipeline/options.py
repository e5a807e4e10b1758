"""Pass options in MLIR's textual form, `name{key=value other={a,b}}`."""

import re

from passbench.engine.errors import InputError
from passbench.engine.pipeline.steps import Options, Step

ON, OFF = ("true", "1"), ("false", "0")


def parse_options(text: str) -> Options:
    """Split what stands between a pass's braces."""
    return tuple(
        (word.partition("=")[0], word.partition("=")[2])
        for word in split_outside_brackets(text, " ")
    )


def parse_pipeline(text: str, anchors: tuple[str, ...] = ()) -> list[Step]:
    """The steps, without ids, of a textual pipeline that nests no deeper than functions."""
    steps = []
    for item in split_outside_brackets(text, ","):
        if nest := re.fullmatch(r"([\w.]+)\((.*)\)", item):
            steps += parse_pipeline(nest[2], () if nest[1] == "builtin.module" else (nest[1],))
        else:
            name, _, options = item.removesuffix("}").partition("{")
            steps.append(Step("", name, parse_options(options), anchors))
    return steps


def split_outside_brackets(text: str, separator: str) -> list[str]:
    words, depth = [""], 0
    for character in text:
        depth += (character in "{(") - (character in "})")
        if character == separator and depth == 0:
            words.append("")
        else:
            words[-1] += character
    return [word for word in words if word]


def format_pass(name: str, options: Options) -> str:
    words = [f"{key}={_as_one_word(key, value)}" for key, value in options]
    return f"{name}{{{' '.join(words)}}}" if words else name


def _as_one_word(key: str, value: str) -> str:
    depth = 0
    for character in value:
        depth += (character == "{") - (character == "}")
        if depth < 0:
            break
    if depth or not re.fullmatch(r"[\w.-]+", key):
        raise InputError(f"The option {key}={value} has a bad name or unbalanced braces.")
    return f"{{{value}}}" if " " in value and not value.startswith("{") else value


def option_text(value: object) -> str:
    """A value as MLIR's pass options spell it."""
    return str(value).lower() if isinstance(value, bool) else str(value)
