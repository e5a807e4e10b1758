"""The sizes that a check gives to a model's dynamic dimensions."""

import math
from collections.abc import Iterator

from passbench.engine.model.model import Entry, TensorSpec
from passbench.engine.model.values import precision_of
from passbench.engine.runs.allowed_sizes import nearest_allowed
from passbench.engine.runs.generated_inputs import free_sizes
from passbench.engine.trace.results import Trace

Sizes = tuple[tuple[str, int], ...]

# For a batch and for other axes. The odd ones leave partial tiles; the rest are for models that
# take only multiples or large images.
_BASE = ((1, 32), (3, 21), (2, 64), (2, 224))
# No tile is longer.
LONGEST_TILE = 128
# One past that, then for a model that takes only multiples, then for one that ends at 128 or less.
_LONG = (129, 160, 65)
# At most this many dimensions get a case in which they alone are 1, or long.
_MOST_ALONE = 8
# A case is cheap up to so many elements of input, and so many bytes of weights times rows of input.
_CHEAP_ELEMENTS = 1 << 20
_CHEAP_WORK = 1 << 36


class SizeChooser:
    """Only a framework knows which dimensions must be equal, where IREE would read out of bounds.

    So they are told apart only if the reference `is_framework`.
    """

    def __init__(self, trace: Trace, entry: Entry, is_framework: bool) -> None:
        self._entry = entry
        self._is_framework = is_framework
        self._pinned = dict(trace.recipe.dims)
        self._model_bytes = sum(stamp[0] for _, stamp in trace.model.stamps if stamp)
        is_batch = free_sizes(entry, self._pinned, batch=True, other=False)
        self._batches = [name for name in is_batch if is_batch[name]]
        self._others = [name for name in is_batch if not is_batch[name]]

    def base(self) -> list[Sizes]:
        """To be tried in this order."""
        wanted = (free_sizes(self._entry, self._pinned, *each) for each in _BASE)
        choices = (nearest_allowed(self._entry, each) for each in wanted)
        return list(dict.fromkeys(tuple(each.items()) for each in choices))

    def last_resort(self) -> Sizes:
        """For a model that takes none of those, as one that squeezes a dynamic axis."""
        return self._with_size(self.base()[-1], self._others, 1)

    def with_ones(self, sizes: Sizes) -> Iterator[Sizes]:
        """A size of 1 broadcasts, and takes other paths through the code."""
        for names in (*self._alone([name for name, _ in sizes]), self._others):
            yield self._with_size(sizes, names, 1)

    def past_the_tiles(self, sizes: Sizes) -> Iterator[list[Sizes]]:
        """Each list makes some dimensions long. The first in it that the model takes is enough."""
        short = [name for name in self._others if dict(sizes)[name] <= LONGEST_TILE]
        single = self._with_size(sizes, self._batches, 1)
        fit_together = self._elements(self._with_size(single, short, _LONG[0])) <= _CHEAP_ELEMENTS
        for names in filter(None, [short] if fit_together else self._alone(short)):
            pair = self._with_size(self._with_size(sizes, self._batches, 2), names, _LONG[0])
            if self._is_cheap(pair):
                yield [self._with_size(pair, names, size) for size in _LONG]
            elif self._is_framework:
                yield [self._with_size(single, names, size) for size in _LONG]
        if self._batches:
            batches = (self._with_size(sizes, self._batches, size) for size in _LONG)
            yield [each for each in batches if self._is_cheap(each)]

    def _alone(self, names: list[str]) -> list[list[str]]:
        return [[name] for name in names[:_MOST_ALONE] if self._is_framework]

    def _is_cheap(self, sizes: Sizes) -> bool:
        rows = max(self._rows(tensor, sizes) for tensor in self._entry.inputs)
        return self._elements(sizes) <= _CHEAP_ELEMENTS and rows * self._model_bytes <= _CHEAP_WORK

    def _elements(self, sizes: Sizes) -> int:
        return sum(math.prod(self._shape(tensor, sizes)) for tensor in self._entry.inputs)

    def _rows(self, tensor: TensorSpec, sizes: Sizes) -> int:
        """About how often each weight is used: once for a token, or for a row of features."""
        shape = self._shape(tensor, sizes)
        return math.prod(shape[:-1] if precision_of(tensor.dtype) else shape)

    def _shape(self, tensor: TensorSpec, sizes: Sizes) -> list[int]:
        known = self._pinned | dict(sizes)
        return [known[size] if isinstance(size, str) else size for size in tensor.shape or ()]

    def _with_size(self, sizes: Sizes, names: list[str], size: int) -> Sizes:
        wanted = {name: size if name in names else old for name, old in sizes}
        return tuple(nearest_allowed(self._entry, wanted).items())
