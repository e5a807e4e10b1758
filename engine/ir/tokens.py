"""Splits a line of MLIR, ONNX text, LLVM IR or assembly into the parts that get a colour."""

import re
from collections.abc import Iterator

_TOKEN = re.compile(
    r"""(?P<comment>//.*|(?:^|(?<=\s\s))[;\#]\ .*)
    |(?P<string>"(?:[^"\\]|\\.)*"?)
    |(?P<value>[%^][\w$.-]+(?:\#\d+)?)
    |(?P<symbol>@[\w$.-]+)
    |(?P<attribute>\#[\w$.-]+)
    |(?P<type>![\w$.]+|(?:tensor|memref|vector|tuple|complex)(?=<)
        |(?:[su]?i\d+|b?f\d+\w*|index|float\d*|double|u?int\d+|bool)\b(?!\.))
    |(?P<number>-?\d[\d.]*(?:[eE][-+]?\d+|x[\w?]*)?|\?x[\w?]*)
    |(?P<op>(?<=^\t)[a-z][\w.]*|[a-z_]\w*(?:\.\w+)+|(?:module|return)\b|(?<==\ )[A-Z]\w*(?=\ [(<]))
    |[A-Za-z_]\w*""",
    re.VERBOSE,
)


def tokens(line: str) -> Iterator[tuple[int, int, str]]:
    """Start, end and kind of pieces that cover the line. Plain text has the kind "plain"."""
    done = 0
    for match in _TOKEN.finditer(line):
        if match.lastgroup:
            if match.start() > done:
                yield done, match.start(), "plain"
            yield match.start(), match.end(), match.lastgroup
            done = match.end()
    if done < len(line):
        yield done, len(line), "plain"
