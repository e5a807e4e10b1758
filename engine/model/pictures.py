"""How a picture becomes the input of a model that has no processor of its own."""

from dataclasses import dataclass

from passbench.engine.errors import InputError
from passbench.engine.model.model import Entry, TensorSpec

LAYOUTS = ("nchw", "nhwc")
# By name: what is taken from a pixel's channels, from 0 to 255, and what they are then divided by.
NORMALIZATIONS: dict[str, tuple[tuple[float, ...], tuple[float, ...]]] = {
    "imagenet": ((123.675, 116.28, 103.53), (58.395, 57.12, 57.375)),
    "0..1": ((0,), (255,)),
    "-1..1": ((127.5,), (127.5,)),
    "0..255": ((0,), (1,)),
    "-128..127": ((128,), (1,)),
}
_USUAL_SIDE, LONGEST_SIDE = 224, 16_384
_CHANNELS = (1, 3)


@dataclass(frozen=True)
class PictureForm:
    """A picture is scaled to cover this size, and its middle is cut out."""

    width: int
    height: int
    layout: str
    normalization: str

    def __post_init__(self) -> None:
        if not all(0 < side <= LONGEST_SIDE for side in (self.width, self.height)):
            raise InputError(f"A picture's sides must be from 1 to {LONGEST_SIDE:,}.")
        for name, choices in ((self.layout, LAYOUTS), (self.normalization, NORMALIZATIONS)):
            if name not in choices:
                raise InputError(f"'{name}' is not one of {', '.join(choices)}.")

    @staticmethod
    def guessed_for(tensor: TensorSpec, dims: dict[str, int]) -> "PictureForm":
        _, *shape = (dims.get(n, n) if isinstance(n, str) else n for n in tensor.shape or ())
        is_last = shape[2] in _CHANNELS and shape[0] not in _CHANNELS
        sides = shape[:2] if is_last else shape[1:]
        height, width = (side if isinstance(side, int) else _USUAL_SIDE for side in sides)
        usual = "imagenet" if shape[0] == 3 else "0..1"
        normalization = {"uint8": "0..255", "int8": "-128..127"}.get(tensor.dtype, usual)
        return PictureForm(width, height, LAYOUTS[is_last], normalization)

    def __str__(self) -> str:
        return f"{self.width}x{self.height}, {self.layout}, {self.normalization}"


def picture_input(entry: Entry) -> TensorSpec:
    """Raises InputError unless that is all that the function takes."""
    inputs = [tensor for tensor in entry.inputs if tensor.initial is None]
    shape = inputs[0].shape if len(inputs) == 1 else None
    if not shape or len(shape) != 4 or not (shape[1] in _CHANNELS or shape[3] in _CHANNELS):
        taken = ", ".join(f"{tensor.name} as {tensor}" for tensor in inputs) or "nothing"
        raise InputError(
            f"A picture needs a model with one input, of four axes and 1 or 3 channels. This one "
            f"takes {taken}."
        )
    return inputs[0]
