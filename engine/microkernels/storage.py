"""The forms in which compressed weights are stored. It loads no library."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Storage:
    """An `element` holds `packed` weights, the first in its lowest bits. Floats are their bits.

    Whole numbers are signed, and each group of them has a scale in bf16.
    """

    element: str
    packed: int = 1
    has_scales: bool = False


STORAGE = {
    "f16": Storage("i16"),
    "bf16": Storage("i16"),
    "int8": Storage("i8", has_scales=True),
    "int4": Storage("i32", packed=8, has_scales=True),
}
