"""Takes a build's pinned values from a run's inputs, and holds later runs to them."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from passbench.engine.errors import InputError
from passbench.engine.jobs.control import Control, Listener
from passbench.engine.model.arrays import Array
from passbench.engine.model.model import Entry, Model
from passbench.engine.pipeline.pins import format_numbers, pinned_values
from passbench.engine.pipeline.recipe import Numbers, Recipe
from passbench.engine.runs.generated_inputs import generate_inputs
from passbench.engine.runs.inputs import match_inputs


def with_values_from(model: Model, recipe: Recipe, inputs: Mapping[str, Array]) -> Recipe:
    """The recipe, with each shape input that it does not pin yet pinned to its given value."""
    if recipe.stock or not model.shape_inputs:
        return recipe
    entry = model.entry()
    arrays = arguments_for(model, recipe, entry, inputs, Control().emit)
    found = {t.name: _numbers(a) for t, a in zip(entry.inputs, arrays, strict=True) if t.decides}
    return replace(recipe, values=tuple((found | dict(recipe.values)).items()))


def arguments_for(
    model: Model, recipe: Recipe, entry: Entry, inputs: Mapping[str, Array] | None, emit: Listener
) -> list[Array]:
    """An array for each input of `entry`. A pinned one may be left out, but may not differ."""
    pins, dims = pinned_values(model, recipe), dict(recipe.dims)
    entry = with_pinned_values(model, recipe, entry)
    if inputs is None:
        return generate_inputs(entry, dims, emit)
    arrays = match_inputs(entry, inputs, dims, emit)
    for tensor, array in zip(entry.inputs, arrays, strict=True):
        if tensor.name in pins and array.tobytes() != tensor.initial:
            pinned, given = map(format_numbers, (pins[tensor.name], _numbers(array)))
            raise InputError(
                f"This build is specialised on {tensor.name} = {pinned}, and the inputs have "
                f"{given}. Pin that value and compile again."
            )
    return arrays


def with_pinned_values(model: Model, recipe: Recipe, entry: Entry) -> Entry:
    """Each pinned input has its value as its initial one."""
    pins = pinned_values(model, recipe)
    inputs = (
        replace(t, initial=np.array(pins[t.name], t.dtype).tobytes()) if t.name in pins else t
        for t in entry.inputs
    )
    return replace(entry, inputs=tuple(inputs))


def _numbers(array: Array) -> Numbers:
    return tuple(array.astype(float if "float" in array.dtype.name else int).ravel().tolist())
