"""Takes folders, source code and weights out of text that is handed on to other people."""

import functools
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

# A name in ONNX, such as /encoder/layer.0/Add, looks like a path. So one counts as a path only if
# it starts in a folder that machines have, or ends as a file's name does.
_ROOTS = "home Users root tmp var private mnt media Volumes opt srv usr content workspace"
_FILE = r"\.(?:py|pyc|ipynb|mlir|mlirbc|pdl|onnx|pt2|tflite|irpa|toml|txt|o|so|bc|cc|cpp|h)\b"
_IN_A_WORD = r"""[^\s"'<>{}()\[\],:;=|]"""
_SEPARATORS = re.compile(r"[/\\]")
# A frame of a Python traceback is followed by its line of code, and by marks under that.
_QUOTED_CODE = re.compile(r'(?m)^( *)(File ".*", line \d+.*)(?:\n\1 +(?!File ")\S.*)+')
_ONNX_STRING = r'"(?:[^"\\]|\\.)*"'
_ONNX_NOTES = re.compile(
    rf'(?s)\b(doc_string: ){_ONNX_STRING}|\b(metadata_props: )\[(?:{_ONNX_STRING}|[^\]"])*\]'
)
# The IR of a trace still has tensors of up to 16 elements. Those of i64 are sizes and axes.
_WEIGHTS = re.compile(
    r'(?<=dense<)(?:[\[("][^>]*+)(?=>(?! : (?:tensor|vector)<[\dx]*(?:s?i64|index)>))'
    r"|(?<=[\w\]] = \{)[^{}]*[.,][^{}]*(?=\})|(?<=[\w\]] =  \{)[^{}]*[.,][^{}]*(?=\})"
    r"|(?<=floats = \[)[^\]]*"
)
_SIZES_IN_ONNX = re.compile(r"int64\[\d*\] \S* ?= +\{$")


class Redactor:
    """It leaves only the last name of each path, after `prefix`.

    The `folders` are known even where they are relative, or have spaces and no quotes.
    """

    def __init__(self, folders: Iterable[str | Path] = (), prefix: str = "") -> None:
        self._prefix = prefix
        named = {str(each) for each in (*folders, Path.home(), Path.cwd()) if Path(each).name}
        start = rf"(?:{_rooted()}|[A-Za-z]:[/\\]|~/|\.\./)"
        unquoted = (
            *map(_in_folder, sorted(named, key=len, reverse=True)),
            rf"{start}{_IN_A_WORD}+",
            rf"/{_IN_A_WORD}*/{_IN_A_WORD}*{_FILE}",
        )
        self._path = re.compile(
            rf"""(?<=")(?:{start}[^"\n]+|/[^"\n]*/[^"\n]*{_FILE})(?=")"""
            rf"|(?<![\w./\\%-])(?:{'|'.join(unquoted)})"
        )

    def __call__(self, text: str) -> str:
        if not _SEPARATORS.search(text):
            return text
        return self._path.sub(self._last_name, _QUOTED_CODE.sub(r"\1\2", text))

    def _last_name(self, path: re.Match[str]) -> str:
        whole = path[0].rstrip("/\\")
        # The name of a home folder is its user's.
        is_home = whole == str(Path.home()) or re.fullmatch(r"/(?:home|Users)/[^/]+", whole)
        return self._prefix + ("home" if is_home else _SEPARATORS.split(whole)[-1])


def without_onnx_notes(text: str) -> str:
    """ONNX's text without doc strings and metadata, where exporters leave stack traces."""
    return _ONNX_NOTES.sub(lambda found: f"{found[1] or found[2]}...", text)


def lines_in_onnx_notes(text: str) -> set[int]:
    """Those that start inside a doc string or metadata, counted from 0."""
    inside: set[int] = set()
    line = position = 0
    for note in _ONNX_NOTES.finditer(text):
        line += text.count("\n", position, note.start())
        position = note.start()
        inside.update(range(line + 1, line + 1 + note[0].count("\n")))
    return inside


def without_weights(line: str) -> str:
    def blank(found: re.Match[str]) -> str:
        is_data = "dense<" in line[found.start() - 6 : found.start()] or _is_numbers(found[0])
        is_sizes = _SIZES_IN_ONNX.search(line, 0, found.start())
        return "..." if is_data and not is_sizes else found[0]

    return _WEIGHTS.sub(blank, line)


def _is_numbers(text: str) -> bool:
    return bool(re.fullmatch(r"(?:[-+\d.eE,\s]|inf|nan)*", text))


def _in_folder(folder: str) -> str:
    """A relative one may as well be a word, so it counts only with a file in it."""
    if Path(folder).is_absolute():
        return rf"{re.escape(folder)}(?:[/\\]{_IN_A_WORD}*|(?!{_IN_A_WORD}))"
    return rf"{re.escape(folder)}[/\\]{_IN_A_WORD}*\.\w+"


@functools.cache
def _rooted() -> str:
    names = set(_ROOTS.split())
    with suppress(OSError):
        names |= {each.name for each in Path("/").iterdir()} - {"dev"}
    return f"/(?:{'|'.join(map(re.escape, sorted(names)))})/"
