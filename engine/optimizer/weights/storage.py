"""The forms in which compressed weights are stored. It loads no library."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Storage:
    """An `element` holds `packed` weights, the first in its lowest bits. Floats are their bits.

    Whole numbers are signed, and each group of them has a scale in bf16. So many `steps` of depth
    take 4 bytes.
    """

    element: str
    steps: int
    packed: int = 1
    has_scales: bool = False


STORAGE = {
    "f16": Storage("i16", 2),
    "bf16": Storage("i16", 2),
    "int8": Storage("i8", 4, has_scales=True),
    "int4": Storage("i32", 8, packed=8, has_scales=True),
}
