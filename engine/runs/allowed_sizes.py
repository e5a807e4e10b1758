"""Keeps the sizes of generated inputs to those for which a model was exported."""

from collections.abc import Mapping

from passbench.engine.model.model import Entry


def nearest_allowed(entry: Entry, sizes: Mapping[str, int]) -> dict[str, int]:
    """By the name of the dimension."""
    allowed = dict(sizes)
    for tensor in entry.inputs:
        for axis, exported in tensor.ranges:
            name = (tensor.shape or ())[axis]
            if isinstance(name, str) and name in allowed:
                allowed[name] = exported.nearest(allowed[name])
    return allowed
