"""What a build assumes: sizes of dimensions, and inputs that decide a shape or an axis."""

import math
from contextlib import suppress

from passbench.engine.errors import InputError
from passbench.engine.model.model import Model, TensorSpec
from passbench.engine.pipeline.recipe import Numbers, Recipe

FOLLOWS_PINS = "It follows the pinned dimensions."
_MOST_ELEMENTS = 1 << 42


def parse_numbers(text: str) -> Numbers:
    """Numbers between commas or spaces, with or without brackets."""
    return tuple(_number(word) for word in text.strip().strip("[]").replace(",", " ").split())


def _number(word: str) -> int | float:
    for kind in (int, float):
        with suppress(ValueError):
            return kind(word)
    raise InputError(f"'{word}' is not a number.")


def format_numbers(numbers: Numbers) -> str:
    return f"[{','.join(map(str, numbers))}]"


def check_numbers(tensor: TensorSpec, numbers: Numbers) -> None:
    shape = tensor.shape or ()
    count = math.prod(size if isinstance(size, int) else len(numbers) for size in shape)
    whole = "float" in tensor.dtype or all(isinstance(n, int) and abs(n) < 2**63 for n in numbers)
    if len(numbers) != count or not whole:
        raise InputError(f"The input {tensor.name} is {tensor}, not {format_numbers(numbers)}.")


def check_dimensions(model: Model, recipe: Recipe) -> None:
    """Raises InputError for pinned sizes that no input could have."""
    dims = dict(recipe.dims)
    for tensor in (tensor for entry in model.entries for tensor in entry.inputs):
        pinned = {size: dims[size] for size in tensor.shape or () if size in dims}
        sizes = [
            dims.get(size, 1) if isinstance(size, str) else size for size in tensor.shape or ()
        ]
        listed = ", ".join(f"{name}={size}" for name, size in pinned.items())
        if any(size < 1 for size in pinned.values()):
            raise InputError(f"A pinned size must be at least 1, unlike {listed}.")
        if pinned and math.prod(sizes) > _MOST_ELEMENTS:
            raise InputError(
                f"With {listed}, the input {tensor.name} would not fit any machine's memory."
            )


def pinned_values(model: Model, recipe: Recipe) -> dict[str, Numbers]:
    """Those of the recipe's values that the build uses."""
    given = {} if recipe.stock else dict(recipe.values)
    pinned = [tensor for tensor in model.shape_inputs if tensor.name in given]
    for tensor in pinned:
        check_numbers(tensor, given[tensor.name])
    return {tensor.name: given[tensor.name] for tensor in pinned}


def pin_notes(model: Model, recipe: Recipe) -> list[str]:
    pins, decides = pinned_values(model, recipe), {t.name: t.decides for t in model.shape_inputs}
    notes = [
        f"Specialised on {name} = {format_numbers(numbers)}, which decides {decides[name]}. "
        "A run with another value is refused."
        for name, numbers in pins.items()
    ]
    idle = [name for name, _ in recipe.values if name not in pins]
    return notes + [
        f"This build needs no value for '{name}', so it is not pinned." for name in idle
    ]
