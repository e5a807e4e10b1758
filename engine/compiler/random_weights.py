"""Counts the weights in MLIR text, and puts random numbers in their place.

The text shows them wherever they are, even inside other attributes, and with any type.
"""

import math
import re
from collections.abc import Iterator

import ml_dtypes
import numpy as np

from passbench.engine.compiler.random_arrays import MOST_PLAIN_NUMBERS, random_like

_CONSTANT = re.compile(
    r'(?:dense<(?P<data>"0x[0-9A-F]*"|\[[^>"]*\])>|dense_resource<(?P<name>"[^"]*"|[^>]*)>)'
    r" : (?:tensor|vector)<(?P<sizes>(?:\d+x)*)(?:complex<)?(?P<element>!?\w+)"
)
# Its data follows four bytes of alignment.
_RESOURCE = re.compile(r'(?m)^ *(?P<name>.+): "0x[0-9A-F]{8}(?P<data>[0-9A-F]*)"')
_NUMBER = re.compile(r"\b0x[0-9A-F]+|-?\d+(?:\.\d*)?(?:[eE][-+]?\d+)?")
_WHOLE_NUMBERS = re.compile(r"[su]?i(?:1|16|32|48|64)|index")
_FLOATS = {"f16": np.float16, "bf16": ml_dtypes.bfloat16, "f32": np.float32, "f64": np.float64}
_ELIDED = "__elided__"


def count_weights(text: str) -> int:
    return sum(_size_of(constant) for constant in _weights_in(text))


def with_random_weights(text: str) -> str:
    """Each keeps its range. Equal tensors stay equal."""
    changes: list[tuple[tuple[int, int], str]] = []
    elements: dict[str, str] = {}
    for constant in _weights_in(text):
        data, element = constant.group("data", "element")
        if constant["name"]:
            elements[constant["name"]] = element
        elif data.startswith('"'):
            changes.append((constant.span("data"), f'"0x{_random_hex(data[3:-1], element)}"'))
        else:
            changes.append((constant.span("data"), _random_list(data, element)))
    for blob in _RESOURCE.finditer(text, max(text.rfind("{-#"), 0)) if elements else ():
        if blob["name"] in elements:
            changes.append((blob.span("data"), _random_hex(blob["data"], elements[blob["name"]])))
    pieces = []
    done = 0
    for (start, end), new in changes:
        pieces += [text[done:start], new]
        done = end
    return "".join((*pieces, text[done:]))


def _weights_in(text: str) -> Iterator[re.Match[str]]:
    """Shapes, axes and single numbers say what a model does, and not what it has learned."""
    for constant in _CONSTANT.finditer(text):
        most_plain = MOST_PLAIN_NUMBERS if _WHOLE_NUMBERS.fullmatch(constant["element"]) else 1
        if constant["name"] != _ELIDED and _size_of(constant) > most_plain:
            yield constant


def _size_of(constant: re.Match[str]) -> int:
    return math.prod(map(int, constant["sizes"].split("x")[:-1]))


def _random_hex(digits: str, element: str) -> str:
    """Any type that is not of whole bytes, or that NumPy lacks, is taken as bytes."""
    dtype = np.dtype(_FLOATS.get(element, np.uint8))
    if integer := re.fullmatch(r"([su]?)i(8|16|32|64)", element):
        dtype = np.dtype(f"{'u' if integer[1] == 'u' else ''}int{integer[2]}")
    array = np.frombuffer(bytes.fromhex(digits), dtype)
    return random_like(array, digits[:256]).tobytes().hex().upper()


def _random_list(text: str, element: str) -> str:
    """An infinity or a NaN is written in hexadecimal, and stays."""
    if element == "i1":
        flips = iter(random_like(np.resize([True, False], len(text)), text[:256]))
        return re.sub("true|false", lambda _: str(next(flips)).lower(), text)
    words = [word for word in _NUMBER.findall(text) if not word.startswith("0x")]
    is_float = any("." in word for word in words)
    numbers = np.array(words, np.float64)
    drawn = iter(random_like(numbers if is_float else numbers.astype(np.int64), text[:256]))
    spelling = "{:.6e}" if is_float else "{}"

    def replaced(found: re.Match[str]) -> str:
        return found[0] if found[0].startswith("0x") else spelling.format(next(drawn))

    return _NUMBER.sub(replaced, text)
